"""How Berth reaches an API server: kubeconfigs, and the one connection that its watches share."""

import json
import socket
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import yaml

from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab.control_plane import write_kubeconfig
from tests.lab.objects import node, pod
from tests.lab.wait import wait_for


def parts_of(cluster):
    config = json.loads(cluster.kubeconfig.read_text())
    return config["clusters"][0]["cluster"], config["users"][0]["user"]


class Relay:
    """Passes TCP on to the API server, and can make the connections so far drop all that comes."""

    def __init__(self, cluster):
        server, user = parts_of(cluster)
        self.port = urlsplit(server["server"]).port
        self.listener = socket.create_server(("127.0.0.1", 0))
        address = f"https://127.0.0.1:{self.listener.getsockname()[1]}"
        self.kubeconfig = write_kubeconfig(cluster.sandbox, server | {"server": address}, user)
        self.connections = []
        self.dead = set()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                near, _ = self.listener.accept()
                far = socket.create_connection(("127.0.0.1", self.port))
                self.connections.append((near, far))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self.copy, args=[near, *ends], daemon=True).start()

    def copy(self, near, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if near not in self.dead:
                    sink.sendall(data)

    def lose_connections(self):
        self.dead |= {near for near, _ in self.connections}

    def close(self):
        for each in (self.listener, *(end for ends in self.connections for end in ends)):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


def test_the_watches_share_a_connection_and_replace_it_when_it_goes_silent(cluster):
    with closing(Relay(cluster)) as relay:
        berth = cluster.start_berth("--max-cache-age=4s", kubeconfig=relay.kubeconfig)
        assert len(relay.connections) == 1
        relay.lose_connections()
        cluster.api.create(pod("late", scheduler="berth"))
        wait_for(lambda: not berth.ready(), "Berth to notice the silence")
        berth.wait_ready()
        wait_for(lambda: berth.metric("berth_pending_pods") == 1, "Berth to see the pod")
        assert len(relay.connections) == 2


@contextmanager
def identity_provider(id_token):
    class Handler(BaseHTTPRequestHandler):
        def reply(self, **body):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def do_GET(self):
            self.reply(token_endpoint=f"{url}/token")

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.reply(access_token="unused", id_token=id_token, refresh_token="second")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield url
        server.shutdown()


def test_an_oidc_login_is_refreshed_and_its_new_tokens_are_kept(cluster, cli):
    cluster.api.create(node("only"))
    with identity_provider(cluster.shipped.token) as url:
        login = {"client-id": "kubectl", "idp-issuer-url": url, "refresh-token": "first"}
        user = {"auth-provider": {"name": "oidc", "config": login}}
        kubeconfig = write_kubeconfig(cluster.sandbox, parts_of(cluster)[0], user)
        assert '"only"' in cli.text("snapshot", f"--kubeconfig={kubeconfig}")
    (stored,) = yaml.safe_load(kubeconfig.read_text())["users"]
    assert stored["user"]["auth-provider"]["config"]["refresh-token"] == "second"
    assert '"only"' in cli.text("snapshot", f"--kubeconfig={kubeconfig}")


def test_the_environments_proxy_is_not_used_for_loopback(cluster, cli):
    cluster.api.create(node("only"))
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        cli.env = {"HTTPS_PROXY": f"http://127.0.0.1:{refusing.getsockname()[1]}"}
        assert '"only"' in cli.text("snapshot", f"--kubeconfig={cluster.kubeconfig}")
