"""Stand-ins for the servers behind an API server: metrics-server, and a kubelet's logs."""

import json
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.lab import Json
from tests.lab.member import Member
from tests.lab.site import run

_METRICS = "metrics.k8s.io/v1beta1"


@contextmanager
def _serving(member: Member, answer: Callable[[str], str | None]) -> Iterator[int]:
    """Answers GET over TLS on loopback, with 404 for None. Gives the port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = answer(self.path)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write((body or "").encode())

        def log_message(self, *_: object) -> None:
            pass

    pem = member.sandbox.write("stand-in.pem", "")
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", str(pem)]
    run("openssl", "req", "-x509", "-subj", "/CN=stand-in", *key, "-out", pem)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextmanager
def metrics_server(member: Member, millicores: Callable[[], int]) -> Iterator[None]:
    """Each pod of the member's namespace uses that much CPU."""

    def usage_of(pod: Json) -> Json:
        usage = {"cpu": f"{millicores()}m"}
        return {
            "metadata": {key: pod["metadata"][key] for key in ("name", "namespace", "labels")},
            "timestamp": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "window": "0s",
            "containers": [{"name": c["name"], "usage": usage} for c in pod["spec"]["containers"]],
        }

    def answer(path: str) -> str | None:
        if path.partition("?")[0] == f"/apis/{_METRICS}":
            return json.dumps(
                {"kind": "APIResourceList", "groupVersion": _METRICS, "resources": []}
            )
        if "/pods" not in path:
            return None
        items = [usage_of(pod) for pod in member.items("Pod")]
        return json.dumps({"apiVersion": _METRICS, "kind": "PodMetricsList", "items": items})

    with _serving(member, answer) as port:
        address = {"type": "ExternalName", "externalName": "localhost"}
        service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "metrics"}}
        member.create(service | {"spec": address})
        spec = {
            "group": "metrics.k8s.io",
            "version": "v1beta1",
            "service": {"namespace": member.namespace, "name": "metrics", "port": port},
            "insecureSkipTLSVerify": True,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        }
        kind = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}
        made = member.api.create(
            kind | {"metadata": {"name": "v1beta1.metrics.k8s.io"}, "spec": spec}
        )
        try:
            yield
        finally:
            member.api.delete(made)


@contextmanager
def container_logs(member: Member, text: str) -> Iterator[None]:
    """Every container's log is the request for it, and then `text`."""
    with _serving(member, lambda path: f"{path}\n{text}\n") as port:
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        }
        for node in member.api.items("Node"):
            member.api.patch(node, {"status": status}, "status")
        yield
