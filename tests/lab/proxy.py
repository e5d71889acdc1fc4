"""A proxy in front of the lab's API server that delays requests and breaks watches."""

import http.client
import json
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.lab.api import Api
from tests.lab.control_plane import write_kubeconfig
from tests.lab.sandbox import Sandbox
from tests.lab.wait import wait_for
from tests.lab.watch import interrupt

_GONE = {
    "type": "ERROR",
    "object": {
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "reason": "Expired",
        "message": "too old resource version",
        "code": 410,
    },
}


@dataclass
class Hold:
    pattern: str
    skip: int
    drop: bool
    caught: list[str] = field(default_factory=list)
    released: threading.Event = field(default_factory=threading.Event)

    def wait_caught(self) -> str:
        """Returns the path of the first request held."""
        return wait_for(lambda: self.caught, f"a request for {self.pattern}")[0]


class Proxy(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, sandbox: Sandbox, api: Api) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.api = api
        self.kubeconfig = write_kubeconfig(
            sandbox, {"server": f"http://127.0.0.1:{self.server_port}"}, {}
        )
        self._lock = threading.Lock()
        self._holds: list[Hold] = []
        # Each open watch, with the ends of the outages that it has met.
        self._watches: dict[http.client.HTTPConnection, list[threading.Event]] = {}
        self._outages: list[threading.Event] = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        with self._lock:
            for upstream in self._watches:
                interrupt(upstream)

    @contextmanager
    def hold(self, pattern: str, *, skip: int = 0, drop: bool = False) -> Iterator[Hold]:
        """Holds requests whose path matches, but for the first `skip`, until the block ends.

        They are then passed on, or with `drop` lost.
        """
        hold = Hold(pattern, skip, drop)
        with self._lock:
            self._holds.append(hold)
        try:
            yield hold
        finally:
            with self._lock:
                self._holds.remove(hold)
            hold.released.set()

    @contextmanager
    def dead_watches(self) -> Iterator[None]:
        """Watches stay open but silent until the block ends, and then end with 410 Gone."""
        over = threading.Event()
        with self._lock:
            self._outages.append(over)
            for upstream, outages in self._watches.items():
                outages.append(over)
                interrupt(upstream)
        try:
            yield
        finally:
            with self._lock:
                self._outages.remove(over)
            over.set()

    def admit(self, path: str) -> bool:
        with self._lock:
            hold = next((h for h in self._holds if re.search(h.pattern, path)), None)
            if hold is None:
                return True
            if hold.skip > 0:
                hold.skip -= 1
                return True
            hold.caught.append(path)
        hold.released.wait()
        return not hold.drop

    def relay_watch(
        self, upstream: http.client.HTTPConnection, response: http.client.HTTPResponse
    ) -> Iterator[bytes]:
        with self._lock:
            outages = self._watches[upstream] = list(self._outages)
        try:
            with suppress(OSError, http.client.HTTPException):
                while not outages and (line := response.readline()).endswith(b"\n"):
                    yield line
            if outages:
                outages[0].wait()
                yield json.dumps(_GONE).encode() + b"\n"
        finally:
            with self._lock:
                del self._watches[upstream]


class _Handler(BaseHTTPRequestHandler):
    """Speaks HTTP/1.0, so a reply ends with its connection and needs no framing."""

    server: Proxy
    disable_nagle_algorithm = True

    def _forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.server.admit(self.path):
            return
        api = self.server.api
        headers = {**api.authorization, "Content-Type": self.headers.get_content_type()}
        # Tests kill clients in mid-request.
        with suppress(OSError), closing(api.connect(timeout=None)) as upstream:
            upstream.request(self.command, self.path, body, headers)
            response = upstream.getresponse()
            self.send_response(response.status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            if "watch=" in self.path and response.status == 200:
                for line in self.server.relay_watch(upstream, response):
                    self.wfile.write(line)
            else:
                self.wfile.write(response.read())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _forward

    def log_message(self, format: str, *args: object) -> None:
        pass
