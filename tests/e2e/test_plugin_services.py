"""Plugins that are gRPC services."""

import itertools
import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e import plugging as p
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.e2e.plugging import (  # noqa: F401
    installed_berth_fixture,
    messages_fixture,
    prefix_fixture,
)
from tests.lab.objects import node, pod, with_uid
from tests.lab.placement import wait_node, wait_refusal
from tests.lab.wait import wait_for

BOTH = ["a", "b"]


class Service:
    """Prefers node b, until a test gives it other results or holds its answers back."""

    def __init__(self, messages, folder):
        self.address = f"unix:{folder}/plugin.sock"
        self.requests = []
        self.bindings = []
        self.results = lambda request: [{"score": 90 * (n.name == "b")} for n in request.nodes]
        self.awake = threading.Event()
        self.awake.set()
        self._messages = messages
        self.start()

    def start(self):
        method = grpc.unary_unary_rpc_method_handler(
            self._evaluate,
            self._messages.EvaluateRequest.FromString,
            self._messages.EvaluateResponse.SerializeToString,
        )
        bound = grpc.unary_unary_rpc_method_handler(
            self._bound, self._messages.BoundRequest.FromString
        )
        methods = {"Evaluate": method, "Bound": bound}
        handler = grpc.method_handlers_generic_handler("berth.v1.Plugin", methods)
        self._server = grpc.server(ThreadPoolExecutor(64), [handler])
        self._server.add_insecure_port(self.address)
        self._server.start()

    def stop(self):
        self.awake.set()
        self._server.stop(0).wait()

    def _evaluate(self, request, _context):
        self.requests.append(request)
        self.awake.wait()
        return self._messages.EvaluateResponse(results=self.results(request))

    def _bound(self, request, _context):
        self.bindings.append(request)
        self.awake.wait()
        return b""

    def plugin(self, timeout="10s", **more):
        return {"name": "Mine", "grpc": {"address": self.address, "timeout": timeout}, **more}


@pytest.fixture
def service(messages, sandbox):
    service = Service(messages, sandbox.dir)
    yield service
    service.stop()


@pytest.fixture
def served(sandbox, serve, service):
    def start(mode="decide", **plugin):
        config = sandbox.write("berth.yaml", p.config(service.plugin(**plugin), mode=mode))
        return serve(p.NODES, "--config", config)

    return start


def fresh(name):
    return with_uid(pod(name, cpu="1m"))


def test_the_python_example_serves_offline_and_live(
    cli, cluster, api, schedule, prefix, messages, monkeypatch
):
    example = prefix / "share/berth/examples/maintenance"
    address = f"unix:{cli.dir}/example.sock"
    monkeypatch.setitem(os.environ, "PYTHONPATH", str(Path(messages.__file__).parent))
    process = cluster.sandbox.spawn(sys.executable, example / "maintenance.py", address)
    process.wait_until(lambda: "listening" in process.log(), "to listen")
    text = (example / "berth.yaml").read_text().replace("127.0.0.1:9000", address)
    config = "--config", cli.dir / cli.write("berth.yaml", text.replace("1s", "10s"))
    due = node("a", annotations={"example.com/maintenance-at": "2020-01-01T00:00:00Z"})
    nodes = [due, node("b")]

    answer = cli.explain("web", [*nodes, p.WEB], *config, status=0)
    assert o.reasons(answer)["a"] == ["the node's maintenance would cut the pod short"]
    assert p.scores(answer, "Maintenance") == {"b": 100}
    assert o.placed(cli.simulate([*nodes, p.WEB], *config)) == {"web": "b"}
    hub = [h.app(scheduler="berth"), h.policy(replicas=2)]
    plan = h.plan(cli, hub, *h.dumps(cli, x=nodes[:1], y=nodes[1:]), *config)
    assert h.split(plan) == {"y": 2}

    api.create_all(nodes)
    berth = schedule("decide", *config)
    assert wait_node(api, api.create(pod("web"))) == "b"
    assert berth.metric("berth_refusals_total", plugin="Maintenance") == 1
    assert "was not told" not in berth.process.log()


def test_one_call_carries_the_pod_its_arguments_and_every_node(served, service):
    berth = served("advise", args={"level": 3.0, "tags": ["x"]})
    assert berth.extender.passing(p.WEB, BOTH) == BOTH
    assert berth.extender.prioritize(p.WEB, BOTH) == {"b": 9}
    assert berth.extender.bind(p.WEB, "b") == ""
    (request,) = service.requests
    assert (request.plugin, request.args["level"], list(request.args["tags"])) == ("Mine", 3, ["x"])
    assert (request.pod.name, request.pod.requests["cpu"]) == ("web", 2000)
    assert {n.name: n.allocatable["cpu"] for n in request.nodes} == {"a": 4000, "b": 16000}


def test_it_gets_the_whole_pod_the_feasible_nodes_and_word_of_the_winner(
    cluster, api, schedule, service
):
    spot = o.tainted(node("b", cpu="16"), "spot", "yes", "PreferNoSchedule")
    api.create_all([node("a", cpu="4"), spot, node("small", cpu="1"), node("no", tainted=True)])
    limited = {"requests": {"cpu": "1"}, "limits": {"cpu": "3"}}
    api.create(o.pod("old", resources=limited, nodeName="b"))
    config = cluster.sandbox.write("berth.yaml", p.config(service.plugin()))
    schedule("decide", "--config", config)
    web = pod("web", cpu="2", priorityClassName="system-cluster-critical", hostname="front")
    web = api.create(web)
    assert wait_node(api, web) == "b"

    (request,) = service.requests
    whole = json.loads(request.pod.json)
    assert (whole["kind"], whole["spec"]) == ("Pod", web["spec"])
    assert "managedFields" not in whole["metadata"]
    nodes = {each.name: each for each in request.nodes}
    assert sorted(nodes) == BOTH
    b = nodes["b"]
    assert [(t.key, t.value, t.effect) for t in b.taints] == [("spot", "yes", "PreferNoSchedule")]
    assert (b.capacity["cpu"], b.requested["cpu"], b.limits["cpu"]) == (16000, 1000, 3000)
    (bound,) = wait_for(lambda: service.bindings, "word of the binding")
    assert (bound.plugin, bound.pod.uid, bound.node) == ("Mine", web["metadata"]["uid"], "b")


def test_no_bind_waits_for_the_service_to_hear_of_the_one_before(served, service):
    berth = served(timeout="20s")
    pods = [fresh(name) for name in ("one", "two", "three")]
    for each in pods:
        assert berth.extender.passing(each, BOTH) == ["b"]
    service.awake.clear()
    assert [berth.extender.bind(each, "b") for each in pods] == [""] * 3
    assert len(wait_for(lambda: service.bindings, "word of the first")) == 1
    service.awake.set()
    wait_for(lambda: len(service.bindings) == 3, "word of the rest")
    assert [each.pod.name for each in service.bindings] == ["one", "two", "three"]


def test_offline_it_gets_whole_pods_and_feasible_nodes_and_hears_of_no_winner(cli, service):
    config = "--config", cli.write("c.yaml", p.config(service.plugin()))
    nodes = [*p.NODES, node("small", cpu="1")]
    cli.explain("web", [*nodes, p.WEB], *config, status=0)
    assert {each.name for request in service.requests for each in request.nodes} == set(BOTH)

    service.requests.clear()
    running = o.replicas_on(["a"], "old", scheduler="berth", hostname="evicted")
    new = o.workload("Deployment", o.pod("new", scheduler="berth", hostname="made"), 1)
    cli.simulate([*nodes, *running, new], "--drain", "a", *config)
    sent = [(request.pod.name, json.loads(request.pod.json)) for request in service.requests]
    assert {whole["spec"]["hostname"] for _, whole in sent} == {"evicted", "made"}
    assert all(whole["metadata"]["name"] == name for name, whole in sent)
    assert not any("nodeName" in whole["spec"] for _, whole in sent)
    assert service.bindings == []


def test_a_snapshot_keeps_what_a_service_reads(cli, service):
    applied = "kubectl.kubernetes.io/last-applied-configuration"
    annotations = {"example.com/tier": "gold", "other.org/note": "private", applied: "hunter2"}
    web = o.pod(annotations=annotations, serviceAccountName="shop", hostname="front")
    objects = [node("a", annotations=annotations), web, o.workload("Deployment", web, 1)]

    def saved(**entry):
        config = cli.write("c.yaml", p.config(service.plugin(**entry)))
        result = cli.run("snapshot", objects, "--config", config, status=0)
        a, bare, deployment = json.loads(result.stdout)["items"]
        return result.stderr, a, bare, deployment["spec"]["template"]

    warning, *items = saved()
    assert "Mine does not say what it reads" in warning
    for item in items:
        assert set(item["metadata"]["annotations"]) == {"example.com/tier", "other.org/note"}

    reads = {"annotations": ["example.com/*"], "podFields": ["spec.serviceAccountName"]}
    warning, *items = saved(reads=reads)
    assert warning == ""
    for item in items:
        assert item["metadata"]["annotations"] == {"example.com/tier": "gold"}
    for item in items[1:]:
        assert item["spec"]["serviceAccountName"] == "shop" and "hostname" not in item["spec"]


def test_no_lock_is_held_during_the_call_and_the_winner_is_checked_again(served, service):
    berth = served()
    service.awake.clear()
    with ThreadPoolExecutor() as pool:
        rivals = [with_uid(pod(name, cpu="10")) for name in ("one", "two")]
        answers = [pool.submit(berth.extender.passing, rival, BOTH) for rival in rivals]
        wait_for(lambda: len(service.requests) == 2, "both calls to be under way")
        service.awake.set()
        assert sorted(answer.result() for answer in answers) == [[], ["b"]]


def test_a_hung_service_costs_one_deadline_and_is_used_when_it_recovers(served, service):
    berth = served(timeout="1s")
    service.awake.clear()
    for i in range(20):
        assert berth.extender.passing(fresh(f"p{i}"), BOTH) == ["a"]
    assert berth.metric("berth_plugin_failures_total", plugin="Mine") == 20
    assert berth.metric("berth_plugin_seconds_bucket", plugin="Mine", le="0.3") == 19
    assert "did not answer within 1s" in berth.wait_event("plugin failed")["error"]

    service.awake.set()
    names = map(str, range(1000))
    wait_for(lambda: berth.extender.passing(fresh(next(names)), BOTH) == ["b"], "its scores")


def test_the_timeout_covers_sending_to_a_service_that_has_stopped_reading(
    sandbox, serve, prefix, messages, monkeypatch
):
    address = f"unix:{sandbox.dir}/example.sock"
    monkeypatch.setitem(os.environ, "PYTHONPATH", str(Path(messages.__file__).parent))
    example = prefix / "share/berth/examples/maintenance/maintenance.py"
    process = sandbox.spawn(sys.executable, example, address)
    process.wait_until(lambda: "listening" in process.log(), "to listen")
    # More than a socket's buffers hold.
    due = {"example.com/maintenance-at": "2020-01-01T00:00:00Z", "padding": "x" * 2000}
    names = [f"n{i}" for i in range(500)]
    config = p.config({"name": "Mine", "grpc": {"address": address, "timeout": "2s"}})
    nodes = [node(name, annotations=due) for name in names]
    berth = serve(nodes, "--config", sandbox.write("berth.yaml", config))
    serial = itertools.count()

    def is_heeded():
        return berth.extender.passing(fresh(f"p{next(serial)}"), names) == []

    # The first calls widen HTTP/2's window, so that only the socket holds a later one back.
    for _ in range(5):
        wait_for(is_heeded, "the service's refusals")
    with ThreadPoolExecutor() as pool, process.frozen():
        assert not pool.submit(is_heeded).result(timeout=20)
    assert "did not answer within 2s" in berth.wait_event("plugin failed")["error"]
    wait_for(is_heeded, "the service to be used again")

    with ThreadPoolExecutor() as pool, process.frozen():
        assert not pool.submit(is_heeded).result(timeout=20)
        berth.process.popen.terminate()
        assert berth.process.popen.wait(60) == 0


def test_a_pod_that_a_dead_service_refused_is_bound_when_it_returns(
    cluster, api, schedule, service
):
    api.create_all(p.NODES)
    service.stop()
    config = cluster.sandbox.write("berth.yaml", p.config(service.plugin(onFailure="refuse")))
    schedule("decide", "--config", config)
    web = api.create(pod("web"))
    assert "Berth Mine: the plugin failed" in wait_refusal(api, web)
    service.start()
    assert wait_node(api, web) == "b"


FAULTS = {
    "score 101 is not from 0 to 100": lambda request: [{"score": 0}, {"score": 101}],
    "score -1 is not": lambda request: [{"refusal": "no"}, {"score": -1}],
    "1 results for 2 nodes": lambda request: [{"refusal": "no"}],
    "answered with an error": lambda request: 1 / 0,
}


@pytest.mark.parametrize(("says", "results"), FAULTS.items(), ids=FAULTS)
def test_a_faulty_answer_counts_for_nothing(cli, service, says, results):
    service.results = results

    def explain(policy, status):
        config = cli.write("c.yaml", p.config(service.plugin(onFailure=policy)))
        return cli.run("explain", "web", [*p.NODES, p.WEB], "--config", config, status=status)

    assert says in explain("skip", 0).stderr
    assert says in " ".join(explain("refuse", 1).stdout.split())


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"grpc": {}}, "grpc.address: must be HOST:PORT"),
        ({"grpc": {"address": "http://localhost:1"}}, "grpc.address: must be HOST:PORT"),
        ({"grpc": {"address": "localhost:99999"}}, "grpc.address: must be HOST:PORT"),
        ({"grpc": {"address": "localhost:1", "timeout": "0s"}}, "grpc.timeout: must be above 0"),
        ({"grpc": {"address": "localhost:1"}, "library": "x.so"}, "not both"),
        ({"grpc": {"address": "localhost:1"}, "onFailure": "skipp"}, 'did you mean "skip"'),
    ],
)
def test_a_bad_service_entry_is_named(cli, fields, says):
    config = cli.write("c.yaml", p.config({"name": "Mine", **fields}))
    assert says in cli.error("plugins", "--config", config)


def test_a_failure_to_score_refuses_the_pod_like_any_other(cli, served, service):
    service.results = FAULTS["score 101 is not from 0 to 100"]
    fields = {"onFailure": "refuse", "filter": False}
    config = "--config", cli.write("c.yaml", p.config(service.plugin(**fields)))
    assert "score 101" in o.reasons(cli.explain("web", [*p.NODES, p.WEB], *config))["a"][0]
    assert o.placed(cli.simulate([*p.NODES, p.WEB], *config, status=1)) == {}
    assert served(**fields).extender.passing(p.WEB, BOTH) == []


def test_a_long_refusal_is_cut_between_characters(served, service):
    service.results = lambda request: [{"refusal": "x" + "é" * 200}] * 2
    refusals = served().extender.filter(p.WEB, BOTH)["FailedAndUnresolvableNodes"]
    assert refusals["a"].endswith("x" + "é" * 127)
