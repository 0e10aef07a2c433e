"""Carry an `McpClient`'s messages over Streamable HTTP, or over the older transport with server-sent events."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import urljoin

import httpx

from hookwhy.agents.common.mcp_protocol import McpProtocol, certificate_issue, http_issue, public_url
from hookwhy.agents.configured import McpServer
from hookwhy.model.hooks import Json
from hookwhy.model.startup import StartupIssue, StartupIssueKind
from hookwhy.runner.attempt import PAUSE_SECONDS
from hookwhy.runner.mcp import messages_in
from hookwhy.runner.mcp_client import McpClient
from hookwhy.runner.mcp_exchange import request_id
from hookwhy.runner.watch import Watch

_EVENTS = "text/event-stream"
_LARGEST = 32 << 20
_LOOK_SECONDS = 2


def probe_http(watch: Watch, server: McpServer, protocol: McpProtocol, cancel: threading.Event) -> None:
    watch.launching({})
    watch.save()
    connection = _Connection(watch, server, protocol)
    connection.in_background(connection.open)
    while not connection.client.exchange.is_settled and not cancel.wait(PAUSE_SECONDS):
        if watch.is_overdue:
            connection.explain_wait()
            watch.timed_out()
            break
    watch.ended(None, stopped=True)
    watch.freeze()
    connection.close()


class _Connection:
    def __init__(self, watch: Watch, server: McpServer, protocol: McpProtocol) -> None:
        self.client = McpClient(watch, protocol, self._send)
        self._watch, self._server, self._url = watch, server, server.url or ""
        self._protocol, self._transports = protocol, list(server.transports)
        self._session: dict[str, str] = {}
        self._http: httpx.Client | None = None
        self._redirect: str | None = None  # where the latest response pointed
        self._awaits_endpoint = False

    def in_background(self, work: Callable[[], None]) -> None:
        threading.Thread(target=self._guarded, args=(work,), daemon=True).start()

    def open(self) -> None:
        timeout = (self._watch.facts.timeout_seconds or 0) + 1
        self._http = self._http or httpx.Client(
            headers=dict(self._server.headers),
            timeout=timeout,
            follow_redirects=True,
            event_hooks={"response": [self._note_redirect]},
        )
        if self._transports[0] == "http":
            return self.client.open()
        with self._http.stream("GET", self._url, headers={"Accept": _EVENTS}) as response:
            if not response.is_success or _EVENTS not in response.headers.get("content-type", ""):
                return self._unusable(response)
            self._awaits_endpoint = self._server.transports[0] == "sse"
            for name, data in _events(response):
                if name == "endpoint":
                    self._awaits_endpoint = False
                    if httpx.URL(target := urljoin(self._url, data)).netloc != response.url.netloc:
                        raise ValueError("it names an endpoint on another host")  # which must not get the headers
                    self._url = target
                    self.client.open()
                for message in messages_in(data):
                    self.client.receive(message)
        raise ValueError("it closed its event stream")

    def explain_wait(self) -> None:
        if self._awaits_endpoint:
            message = "it is configured as SSE, and its event stream names no endpoint"
            fix = "It probably speaks Streamable HTTP: configure it as that. If not, a proxy may buffer the stream."
            self._fail(StartupIssue(StartupIssueKind.UNREACHABLE, message, fix))
        elif self._redirect:
            self._fail(self._redirected("nothing responded"))

    def _note_redirect(self, response: httpx.Response) -> None:
        target = response.headers["location"] if response.has_redirect_location else None
        has_worked = bool(self._watch.facts.handshakes)  # so the redirect is not at fault
        self._redirect = public_url(urljoin(str(response.url), target)) if target and not has_worked else None

    def _redirected(self, result: str) -> StartupIssue:
        fix = "Use the URL that needs no redirect, often with or without a final `/`, or correct the redirect."
        return StartupIssue(StartupIssueKind.UNREACHABLE, f"it redirects to {self._redirect}, where {result}", fix)

    def close(self) -> None:
        if self._http:
            with suppress(Exception):
                if self._session:
                    self._http.delete(self._url, headers=self._session, timeout=1)
            self._http.close()

    def _send(self, message: Json) -> None:
        if "method" in message and "id" in message:  # its response may be a stream that stays open
            self.in_background(lambda: self._post(message))
        else:
            self._post(message)

    def _post(self, message: Json) -> None:
        assert self._http
        headers = {"Accept": f"application/json, {_EVENTS}", **self._session}
        headers |= {"MCP-Protocol-Version": self.client.version} if self.client.version else {}
        headers |= {"Mcp-Method": message["method"]} if "_meta" in message.get("params", ()) else {}
        with self._http.stream("POST", self._url, json=message, headers=headers) as response:
            if session := response.headers.get("mcp-session-id"):
                self._session = {"Mcp-Session-Id": session}
            is_stream = _EVENTS in response.headers.get("content-type", "")
            if "method" not in message or (response.is_success and self._transports[0] == "sse"):
                return None
            whole = b"" if is_stream else _body(response)
            if "id" not in message:
                issue = self._protocol.check_notified(response.status_code, list(messages_in(whole)))
                return self._fail(issue) if issue else None
            for body in (data for _, data in _events(response)) if is_stream else [whole]:
                for received in messages_in(body):
                    is_response = request_id(received) == request_id(message) and "method" not in received
                    if response.is_success or (is_response and response.status_code == 400):
                        self.client.receive(received)
                        if is_response:
                            return None
            return self._unusable(response, whole)

    def _unusable(self, response: httpx.Response, body: bytes = b"") -> None:
        if self.client.give_up_discovering():
            return
        if self._transports[1:] and response.status_code not in (401, 403) and not self._watch.facts.handshakes:
            del self._transports[0]
            self.open()
            return
        if response.request.method == "POST" and response.status_code in (400, 404, 405) and self._serves_sse():
            self._fail(self._protocol.older_transport())
            return
        sent = [name for name in self._server.headers if any(word in name.lower() for word in ("auth", "key", "token"))]
        content_type = response.headers.get("content-type")
        self._fail(http_issue(response.status_code, next(iter(sent), None), content_type, body[:2000]))

    def _serves_sse(self) -> bool:
        """Whether a URL that refuses Streamable HTTP opens a stream of the older transport."""
        assert self._http
        if "sse" in self._server.transports or self._watch.facts.handshakes:
            return False
        request = self._http.stream("GET", self._url, headers={"Accept": _EVENTS}, timeout=_LOOK_SECONDS)
        with suppress(httpx.HTTPError, ValueError), request as response:
            is_stream = response.is_success and _EVENTS in response.headers.get("content-type", "")
            return is_stream and any(name == "endpoint" for name, _ in islice(_events(response), 3))
        return False

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except httpx.TimeoutException:
            pass  # the timeout is recorded by the waiting thread
        except Exception as error:
            if isinstance(error, httpx.InvalidURL | httpx.UnsupportedProtocol):
                message, fix = "its URL is not valid", "Start it with http:// or https://, and set any variable in it."
            elif isinstance(error, httpx.LocalProtocolError | UnicodeError):  # the message would quote the header
                message = "one of its headers is not valid"
                fix = "Remove line breaks and spaces at its ends, and set any variable in it."
            else:
                message = f"the connection failed: {str(error) or type(error).__name__}"
                fix = "Check that the server is running and listening at that address."
                if refused := certificate_issue(str(error)):
                    fix = refused.fix
                elif self._redirect:
                    return self._fail(self._redirected(message))
            self._fail(StartupIssue(StartupIssueKind.UNREACHABLE, message, fix))

    def _fail(self, issue: StartupIssue) -> None:
        if not self.client.exchange.is_settled:
            self._watch.set_issues([issue.kind], issue)


def _body(response: httpx.Response) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        if len(body) > _LARGEST:
            raise ValueError(f"its response is larger than {_LARGEST >> 20} MiB")
        body += chunk
    return bytes(body)


def _events(response: httpx.Response) -> Iterator[tuple[str, str]]:
    name, data, pending = "", list[str](), b""
    for chunk in response.iter_bytes():  # `iter_lines` would also split at U+2028, inside a JSON string
        if response.num_bytes_downloaded > _LARGEST:
            raise ValueError(f"its response is larger than {_LARGEST >> 20} MiB")
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            field, _, value = line.decode(errors="replace").removesuffix("\r").partition(":")
            if field == "event":
                name = value.strip()
            elif field == "data":
                data.append(value.removeprefix(" "))
            elif not line.strip():
                yield name, "\n".join(data)
                name, data = "", []
