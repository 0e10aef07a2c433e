"""An MCP stdio server for tests: `mcp_server.py [healthy|modern|banner|dying|hanging|refusing]`."""

import json
import sys
import time

mode = sys.argv[1] if len(sys.argv) > 1 else "healthy"
if mode == "dying":
    raise KeyError("DATABASE_URL")
if mode == "banner":
    print("Weather server v2 listening on stdio", flush=True)
if mode == "hanging":
    time.sleep(600)

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    method, params = request["method"], request.get("params") or {}
    if method == "initialize" and mode == "refusing":
        answer = {"error": {"code": -32602, "message": "Unsupported protocol version"}}
    elif method == "initialize" or (method == "server/discover" and mode == "modern"):
        version = params.get("protocolVersion", "2025-06-18")
        about = {"name": "weather", "version": "2"}
        answer = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}}
    elif method == "tools/list":
        answer = {"result": {"tools": [{"name": "echo", "description": "Echo", "inputSchema": {"type": "object"}}]}}
    elif method == "tools/call":
        answer = {"result": {"content": [{"type": "text", "text": "echo " + json.dumps(params["arguments"])}]}}
    else:
        answer = {"error": {"code": -32601, "message": "Method not found"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
