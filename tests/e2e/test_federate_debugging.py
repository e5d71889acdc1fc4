"""Looking into the members from the hub."""

import json

import pytest

from tests.e2e import hub as h
from tests.e2e.federating import POLICY, config_map, configured, wait_problem, wait_settled
from tests.lab.objects import node
from tests.lab.stand_ins import container_logs
from tests.lab.wait import wait_for


@pytest.fixture
def berth(federation):
    def run(*arguments, status=0):
        return federation.berth(*arguments, "-n", federation.namespace, status=status)

    return run


def test_get_events_and_logs_reach_the_members(federation, berth):
    federation.start()
    federation.hub.create(config_map(a="1"), configured(), h.policy(replicas=3))
    wait_settled(federation, kind=POLICY)
    rows = [line.split()[:3] for line in berth("get", "deploy").splitlines()[1:]]
    assert rows == [[name, "web", "1/1"] for name in "abc"]
    (found,) = json.loads(berth("get", "cm/settings", "--cluster=b", "-ojson"))["objects"]
    assert (found["cluster"], found["object"]["data"]) == ("b", {"a": "1"})
    assert "is not clusters, orphans or a kind" in berth("get", "nosuch", status=2)
    assert "forbidden" in berth("get", "secrets", "--cluster=a", status=1)
    events = json.loads(berth("events", "--for=deployment/web", "--cluster=c", "-ojson"))["events"]
    assert {(e["cluster"], e["reason"]) for e in events} == {("c", "ScalingReplicaSet")}
    with container_logs(federation.a, "\x1b[2Jready"):
        request, line = berth("logs", "deployment/web", "--cluster=a", "--tail=5").splitlines()
    assert "/containerLogs/" in request and "tailLines=5" in request
    assert line.endswith("ready") and "\x1b" not in line


def test_explain_covers_every_member(federation, berth):
    federation.patch_cluster("a", {"metadata": {"annotations": {"berth.dev/estimate": "false"}}})
    for name in "bc":
        federation.members[name].set_nodes(node(f"{name}-0", labels={"disk": "ssd"}))
    federation.start()
    bad = [{"component": "Tag", "operator": "replace", "value": "bad"}]
    federation.hub.create(h.override({"clusterNames": ["c"]}, imageOverrider=bad))
    federation.hub.create(h.app(replicas=3, nodeSelector={"disk": "ssd"}), h.policy())
    wait_problem(federation, "ImagePullBackOff", kind=POLICY)
    said = berth("explain", "deployment/web", status=1)
    assert "In a:" in said and "disk=ssd" in said and "In c:" in said and "In b:" not in said
    answer = json.loads(berth("explain", "deployment/web", "-ojson", status=1))
    assert [pod["cluster"] for pod in answer["pods"]] == ["a", "c"]
    assert "disk=ssd" in berth("explain", "--cluster=a", status=1)
    assert "unknown" in berth("explain", "--cluster=d", status=2)


def test_plan_previews_the_controller(federation, berth, tmp_path):
    federation.a.set_nodes(node("a-0", cpu="100m"))
    federation.start()
    federation.hub.create(h.app(replicas=7, scheduler="volcano"), h.policy())
    assert "volcano" in wait_problem(federation, "UnknownScheduler", kind=POLICY)["message"]

    def plan(*flags):
        (only,) = json.loads(berth("plan", "-ojson", *flags))["plans"]
        return {c["name"]: (c["current"], c["replicas"]) for c in only["clusters"]}

    wait_for(lambda: plan() == {"a": (1, 1), "b": (3, 3), "c": (3, 3)}, "the copies")
    assert plan("--lose-cluster=b") == {"a": (1, 1), "b": (3, 0), "c": (3, 6)}
    edited = tmp_path / "policy.json"
    edited.write_text(json.dumps(h.policy(replicas=11)))
    assert plan("-f", edited) == {"a": (1, 1), "b": (3, 5), "c": (3, 5)}
