"""An extender that agrees to everything, and notes what kube-scheduler offered it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.lab import Json


class Recorder:
    def __init__(self) -> None:
        # Both by pod UID.
        self.feasible: dict[str, list[str]] = {}
        self.candidates: dict[str, Json] = {}
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self) -> None:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                body = json.dumps(answer(self.path, request)).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def config(self) -> Json:
        return {
            "urlPrefix": f"http://127.0.0.1:{self._server.server_port}",
            "filterVerb": "filter",
            "preemptVerb": "preempt",
            "nodeCacheCapable": True,
            "httpTimeout": "60s",
        }

    def _answer(self, path: str, request: Json) -> Json:
        uid = request["Pod"]["metadata"]["uid"]
        if path == "/filter":
            self.feasible[uid] = request["NodeNames"]
            return {"NodeNames": request["NodeNames"]}
        self.candidates[uid] = request["NodeNameToMetaVictims"]
        return {"NodeNameToMetaVictims": request["NodeNameToMetaVictims"]}
