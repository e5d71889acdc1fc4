"""LoadAware, against a real Prometheus."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.e2e.plugging import scores
from tests.lab.authority import Authority
from tests.lab.extender import send
from tests.lab.objects import node, pod, with_uid
from tests.lab.placement import per_node, wait_bound
from tests.lab.prometheus import Prometheus
from tests.lab.wait import wait_for

FAILURES = "berth_plugin_input_failures_total"
# One exporter is known by its node's name, and the other by its address.
B_IS_IDLE = {"a:9100": 0.55, "10.0.0.2:9100": 0.1}


@pytest.fixture
def prometheus(sandbox, api):
    addressed = node("b", cpu="10")
    addressed["status"]["addresses"] = [{"type": "InternalIP", "address": "10.0.0.2"}]
    api.create_all([node("a", cpu="10"), addressed])
    prometheus = Prometheus(sandbox)
    prometheus.start(B_IS_IDLE)
    return prometheus


def config(prometheus, args=None, **settings):
    plugin = {"name": "LoadAware", "weight": 100, "args": args or {}}
    return json.dumps(
        {
            "prometheus": {"url": prometheus.url, "interval": "200ms", **settings},
            "profiles": [{"extends": "berth", "plugins": [plugin]}],
        }
    )


def choice(berth):
    """Without samples the nodes tie, which gives a."""
    web = with_uid(pod("web", cpu="1m"))
    ranks = berth.extender.prioritize(web, ["a", "b"])
    return max("ab", key=lambda name: ranks.get(name, 0))


def test_a_burst_goes_to_the_idle_node_until_it_has_caught_up(sandbox, api, schedule, prometheus):
    api.create_all(pod(f"p{i}", cpu="1") for i in range(8))
    only_cpu = {"resources": [{"name": "cpu"}]}
    berth = schedule("decide", "--config", sandbox.write("c.yaml", config(prometheus, only_cpu)))
    assert per_node(wait_bound(api, 8)) == {"a": 2, "b": 6}
    assert berth.metric(FAILURES) == berth.metric("berth_plugin_failures_total") == 0


def test_a_snapshot_gives_the_live_answers_without_prometheus(cli, cluster, api, prometheus):
    api.create_all(pod(name, cpu="3") for name in ("web", "web2", "web3"))
    flags = "--config", cli.write("c.yaml", config(prometheus))
    live = "--kubeconfig", cluster.kubeconfig, *flags
    saved = "-f", cli.write("saved.json", cli.text("snapshot", *live)), *flags
    explained, simulated = cli.explain("web", *live, status=0), cli.simulate(*live)
    assert scores(explained, "LoadAware") == {"a": 3000, "b": 7500}
    assert o.nodes_used(simulated) == ["b", "b", "b"]

    prometheus.process.kill()
    assert cli.explain("web", *saved, status=0) == explained
    assert cli.simulate(*saved) == simulated
    again = "-f", cli.write("again.json", cli.text("snapshot", *saved)), *flags
    assert cli.explain("web", *again, status=0) == explained
    assert "no samples" not in cli.run("explain", "web", *saved, status=0).stderr
    assert "plugin LoadAware failed" in cli.run("explain", "web", *live, status=0).stderr
    assert "lacks an input of a plugin" in cli.run("snapshot", *live, status=0).stderr
    assert "10.0.0.2" not in cli.text("snapshot", "--kubeconfig", cluster.kubeconfig)


def test_scheduling_goes_on_while_prometheus_hangs_or_is_down(sandbox, cluster, prometheus):
    path = sandbox.write("c.yaml", config(prometheus, timeout="1s", maxAge="1h"))
    berth = cluster.start_berth("--config", path)
    wait_for(lambda: choice(berth) == "b", "the samples")

    with prometheus.process.frozen():
        wait_for(lambda: berth.metric(FAILURES, source="prometheus"), "a poll to time out")
        assert prometheus.url in berth.wait_event("a plugin's input failed")["error"]
        assert choice(berth) == "b"
    berth.wait_event("a plugin's input works again")

    path.write_text(config(prometheus, maxAge="400ms"))
    berth.wait_event("reloaded the configuration")
    prometheus.process.kill()
    wait_for(lambda: choice(berth) == "a", "the samples to go stale")
    assert "no recent samples" in berth.wait_event("plugin failed")["error"]
    assert berth.ready() and berth.extender.passing(with_uid(pod("db")), ["b"]) == ["b"]

    prometheus.start(B_IS_IDLE)
    wait_for(lambda: choice(berth) == "b", "new samples")


def test_a_reload_starts_a_query_and_ends_a_bad_one(sandbox, cluster, prometheus):
    bad = {"resources": [{"name": "cpu", "query": "rate(node_cpu_seconds_total"}]}
    path = sandbox.write("c.yaml", config(prometheus, bad))
    berth = cluster.start_berth("--config", path)
    failed = berth.wait_event("a plugin's input failed")
    assert failed["query"] == "rate(node_cpu_seconds_total"
    assert "answered 400" in failed["error"] and "parse error" in failed["error"]
    assert choice(berth) == "a"

    path.write_text(config(prometheus))
    berth.wait_event("reloaded the configuration")
    assert choice(berth) == "b"
    failures = berth.metric(FAILURES)
    polls = prometheus.queries_answered()
    wait_for(lambda: prometheus.queries_answered() > polls + 4, "some more polls")
    assert berth.metric(FAILURES) == failures


@pytest.fixture
def guarded(sandbox, prometheus):
    """A proxy that demands TLS and a token, as kube-rbac-proxy does. Gives its URL and CA."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers["Authorization"] == "Bearer open-sesame"
            path = self.path.removeprefix("/behind")
            reply = send(prometheus.url.removeprefix("http://"), "GET", path)
            self.send_response(reply.status if allowed else 403)
            self.end_headers()
            self.wfile.write(reply.body if allowed else b"Forbidden")

    authority = Authority(sandbox)
    identity = authority.issue("prometheus")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(identity.certificate, identity.key)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"https://127.0.0.1:{server.server_port}/behind", str(authority.certificate)
        server.shutdown()


def test_it_logs_in_with_a_token_over_tls(cli, cluster, api, prometheus, guarded):
    api.create(pod("web"))
    url, authority = guarded
    (cli.dir / "etc").mkdir()
    cli.write("etc/token", "open-sesame\n")

    def warning(**settings):
        path = cli.write("etc/c.yaml", config(prometheus, url=url, **settings))
        live = "--kubeconfig", cluster.kubeconfig, "--config", path
        return cli.run("explain", "web", *live, status=0).stderr

    assert warning(caFile=authority, bearerTokenFile="token") == ""
    assert "answered 403" in warning(caFile=authority)
    assert "certificate" in warning(bearerTokenFile="token")
    assert "etc/absent: No such file" in warning(caFile=authority, bearerTokenFile="absent")
