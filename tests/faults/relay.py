"""A proxy that interferes with chosen requests. It stands before Berth, and before the API server.

Unlike tests.lab.proxy it keeps connections alive and sends watches in chunks, as the real servers
do, and it makes up no event: a 410 that passes through it is the API server's own.
"""

import http.client
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.lab.wait import wait_for

_TOO_MANY = b'{"kind":"Status","status":"Failure","reason":"TooManyRequests","code":429}'


class Action(Enum):
    HOLD = auto()  # The request waits until the rule ends, and then meets the other rules.
    DROP = auto()  # The connection is closed, and the server hears nothing.
    THROTTLE = auto()  # The answer is 429, with Retry-After.
    LOSE_REPLY = auto()  # The server acts, and the connection is closed.
    STALL = auto()  # A watch's events wait until the rule ends.
    CUT = auto()  # A watch's connection is closed in the middle of an event.


@dataclass(frozen=True)
class Catch:
    relay: "Relay"
    request: str
    reply: bytes


@dataclass
class Rule:
    action: Action
    pattern: str
    caught: list[Catch] = field(default_factory=list)
    ended: threading.Event = field(default_factory=threading.Event)

    def wait_caught(self, count: int = 1) -> Catch:
        """Returns the first."""
        what = f"{self.action.name} to catch {count} of {self.pattern}"
        wait_for(lambda: len(self.caught) >= count, what, 120)
        return self.caught[0]


class Rules:
    """What some relays are to do. Shared, so that a fault strikes whichever replica leads."""

    def __init__(self) -> None:
        self._active: tuple[Rule, ...] = ()

    @contextmanager
    def apply(self, action: Action, pattern: str) -> Iterator[Rule]:
        """To each request in whose "METHOD path" the pattern is found, until the block ends."""
        rule = Rule(action, pattern)
        self._active += (rule,)
        try:
            yield rule
        finally:
            self._active = tuple(other for other in self._active if other is not rule)
            rule.ended.set()

    def find(self, action: Action, request: str) -> Rule | None:
        matching = (r for r in self._active if r.action is action and re.search(r.pattern, request))
        return next(matching, None)


class Relay(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(
        self,
        rules: Rules,
        connect: Callable[[], http.client.HTTPConnection],
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.rules, self.connect, self.added_headers = rules, connect, headers or {}
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    """Has one connection to the server. Whatever breaks it ends the client's too."""

    server: Relay
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._upstream = self.server.connect()
        with closing(self._upstream), suppress(OSError, http.client.HTTPException):
            super().handle()

    def _meet(self, action: Action, reply: bytes = b"") -> bool:
        request = f"{self.command} {self.path}"
        rule = self.server.rules.find(action, request)
        if rule is None:
            return False
        rule.caught.append(Catch(self.server, request, reply))
        if action in (Action.HOLD, Action.STALL):
            rule.ended.wait()
        return True

    def _forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self._meet(Action.HOLD)
        if self._meet(Action.DROP):
            raise ConnectionAbortedError
        if self._meet(Action.THROTTLE):
            self._begin(429, {"Retry-After": "1", "Content-Length": str(len(_TOO_MANY))})
            self.wfile.write(_TOO_MANY)
            return
        headers = {**self.server.added_headers, "Content-Type": self.headers.get_content_type()}
        self._upstream.request(self.command, self.path, body or None, headers)
        response = self._upstream.getresponse()
        if "watch=" in self.path and response.status == 200:
            self._stream(response)
            return
        reply = response.read()
        if self._meet(Action.LOSE_REPLY, reply):
            raise ConnectionAbortedError
        kept = {name: value for name, value in response.getheaders() if name == "Retry-After"}
        self._begin(response.status, {**kept, "Content-Length": str(len(reply))})
        self.wfile.write(reply)

    do_GET = do_POST = do_PATCH = _forward

    def _begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, response: http.client.HTTPResponse) -> None:
        self._begin(200, {"Transfer-Encoding": "chunked"})
        while True:
            # Unlike readline, it tells a broken stream from one that ended, which gives b"".
            data = response.read1()
            self._meet(Action.STALL, data)
            chunk = b"%x\r\n%b\r\n" % (len(data), data)
            if self._meet(Action.CUT, data):
                self.wfile.write(chunk[: len(chunk) // 2])
                raise ConnectionAbortedError
            self.wfile.write(chunk)
            if not data:
                return

    def log_message(self, format: str, *args: object) -> None:
        pass
