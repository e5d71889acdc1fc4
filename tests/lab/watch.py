"""Follows one kind of object on a thread."""

import http.client
import json
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress

from tests.lab import Json
from tests.lab.api import Api, ApiError, collection


def interrupt(connection: http.client.HTTPConnection) -> None:
    """Wakes a thread that is reading from the connection."""
    if (sock := connection.sock) is not None:
        with suppress(OSError):
            # SSLSocket.shutdown would take the TLS state away from under the reader.
            socket.socket.shutdown(sock, socket.SHUT_RDWR)


class Watch:
    """Calls `handle` with each object that exists or changes, perhaps more than once."""

    def __init__(self, api: Api, kind: str, handle: Callable[[Json], None]) -> None:
        self._api = api
        self._path = f"{collection(kind, None)}?watch=1&resourceVersion=0"
        self._handle = handle
        self._stopped = threading.Event()
        self._connection = api.connect(timeout=None)
        self._thread = threading.Thread(target=self._run, name=f"watch {kind}", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopped.set()
        while self._thread.is_alive():
            interrupt(self._connection)
            self._thread.join(0.05)

    def _run(self) -> None:
        # The server ends a watch that falls behind; the next one starts from the current state.
        while not self._stopped.wait(0.05):
            with suppress(OSError, http.client.HTTPException), closing(self._connection):
                self._connection.request("GET", self._path, headers=self._api.authorization)
                for line in self._connection.getresponse():
                    if self._stopped.is_set() or not line.endswith(b"\n"):
                        break
                    self._dispatch(json.loads(line))

    def _dispatch(self, event: Json) -> None:
        if event.get("type") not in ("ADDED", "MODIFIED"):
            return
        try:
            self._handle(event["object"])
        except ApiError as error:
            # The object has gone or changed, and in that case another event follows.
            if error.status not in (404, 409):
                raise
