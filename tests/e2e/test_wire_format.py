"""What kube-scheduler sends, and what it can read."""

import http.client
import json
from contextlib import closing

import pytest

from tests.lab.extender import bind_args, filter_args
from tests.lab.objects import gpu_node, node, pod, with_uid

NODES = [node("idle", cpu="8"), node("busy", cpu="8"), node("full", cpu="8"), node("tiny", cpu="1")]
NAMES = [n["metadata"]["name"] for n in NODES]
CLUSTER = [*NODES, pod("half", cpu="4", nodeName="busy"), pod("all", cpu="8", nodeName="full")]
WEB = with_uid(pod("web", cpu="2"))
PASSING = {"decide": ["idle"], "advise": ["idle", "busy"]}


def embedded(obj):
    """kube-scheduler's objects carry no kind."""
    return {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}


def test_filter_with_names(serve, mode):
    extender = serve(CLUSTER, "--mode", mode).extender
    result = extender.filter(embedded(WEB), NAMES)
    assert (result["NodeNames"], result.get("Nodes"), result["Error"]) == (PASSING[mode], None, "")


def test_filter_with_whole_nodes_returns_them_intact(serve, mode):
    nodes = {n["metadata"]["name"]: embedded(n) for n in NODES}
    nodes["idle"]["fieldOfALaterRelease"] = {"text": 'é "quoted"', "list": [1, None]}
    result = serve(CLUSTER, "--mode", mode).extender.filter(embedded(WEB), list(nodes.values()))
    assert result["Nodes"]["items"] == [nodes[name] for name in PASSING[mode]]
    assert (result.get("NodeNames"), result["Error"]) == (None, "")


@pytest.mark.parametrize("nodes", [NAMES[2:], NODES[2:]], ids=["names", "whole nodes"])
def test_when_no_node_passes_each_has_a_reason(serve, mode, nodes):
    result = serve(CLUSTER, "--mode", mode).extender.filter(WEB, nodes)
    assert not result.get("NodeNames")
    assert not (result.get("Nodes") or {}).get("items")
    assert result["Error"] == ""
    reason = "Berth NodeResourcesFit: insufficient cpu"
    assert result["FailedNodes"] == {"full": reason}
    assert result["FailedAndUnresolvableNodes"] == {"tiny": reason}


@pytest.mark.parametrize("nodes", [NAMES[:2], NODES[:2]], ids=["names", "whole nodes"])
def test_prioritize_is_a_bare_list_of_whole_scores_up_to_10(serve, nodes):
    entries = serve(CLUSTER, "--mode", "advise").extender.call(
        "prioritize", filter_args(WEB, nodes)
    )
    assert isinstance(entries, list)
    for entry in entries:
        assert entry.keys() == {"Host", "Score"}
        assert entry["Host"] in NAMES[:2]
        assert type(entry["Score"]) is int
        assert 0 <= entry["Score"] <= 10


def test_prioritize_prefers_the_better_gpu_link(serve):
    nodes = [gpu_node("pcie", 2, island=1), gpu_node("mesh", 2, island=2)]
    train = with_uid(pod("train", scheduler="berth-gpu", gpus=2))
    scores = serve(nodes, "--mode", "advise").extender.prioritize(train, ["pcie", "mesh"])
    assert 10 >= scores["mesh"] > scores.get("pcie", 0)


def test_a_dump_is_bound_in_memory(serve, mode):
    listed = with_uid(pod("listed", cpu="4"))
    seen, late = (with_uid(pod(name, cpu="4")) for name in ("seen", "late"))
    extender = serve([*CLUSTER, listed], "--mode", mode).extender

    assert extender.call("bind", bind_args(listed, "idle")) == {"Error": ""}
    assert extender.passing(seen, ["idle"]) == ["idle"]
    assert extender.bind(seen, "idle") == ""
    assert extender.passing(late, ["idle"]) == []


def test_a_pods_next_filter_replaces_its_booking(serve):
    berth = serve(CLUSTER)
    big, other = (with_uid(pod(name, cpu="8")) for name in ("big", "other"))
    for _ in range(2):
        assert berth.extender.passing(big, NAMES) == ["idle"]
    assert berth.metric("berth_bookings") == 1
    assert berth.extender.passing(other, NAMES) == []


def test_a_pod_that_comes_back_avoids_its_last_winner(serve):
    extender = serve(CLUSTER).extender
    assert [extender.passing(WEB, NAMES) for _ in range(2)] == [["idle"], ["busy"]]


def test_keys_are_read_in_any_case(serve):
    result = serve(CLUSTER).extender.call("filter", {"pod": WEB, "nodenames": NAMES})
    assert result["NodeNames"] == ["idle"]


def test_a_pod_of_an_unknown_scheduler_passes_every_node_and_gets_no_score(serve):
    extender = serve(CLUSTER).extender
    stranger = with_uid(pod("stranger", scheduler="other", cpu="2"))
    assert extender.passing(stranger, NAMES) == NAMES
    assert not any(extender.prioritize(stranger, NAMES).values())
    assert extender.bind(stranger, "idle") == ""


def test_one_connection_serves_many_plain_replies_of_known_length(serve):
    body = json.dumps(filter_args(WEB, NAMES))
    headers = {"Content-Type": "application/json", "Accept-Encoding": "gzip"}
    with closing(http.client.HTTPConnection(serve(CLUSTER).addresses["http"], timeout=30)) as link:
        for _ in range(200):
            link.request("POST", "/filter", body.encode(), headers)
            response = link.getresponse()
            assert not response.will_close
            assert response.getheader("Content-Encoding") is None
            assert int(response.getheader("Content-Length")) == len(response.read())
