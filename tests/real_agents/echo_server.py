"""A stdio MCP server with one tool, which gives its input back in capitals."""

import json
import sys


def answer(request):
    if request["method"] == "initialize":
        about = {
            "protocolVersion": request["params"]["protocolVersion"],
            "serverInfo": {"name": "echo", "version": "1"},
        }
        return {"result": about | {"capabilities": {"tools": {}}}}
    if request["method"] == "tools/list":
        return {"result": {"tools": [{"name": "shout", "description": "Shout", "inputSchema": {"type": "object"}}]}}
    if request["method"] == "tools/call":
        return {"result": {"content": [{"type": "text", "text": request["params"]["arguments"]["text"].upper()}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(request)}), flush=True)
