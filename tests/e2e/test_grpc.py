"""The gRPC front end, through grpcurl and so with nothing but reflection."""

import json
import subprocess

import pytest

from tests.lab.berth import Berth
from tests.lab.objects import gpu_node, node, pod, with_uid
from tests.lab.placement import node_of
from tests.lab.wait import wait_for

HEALTH = "grpc.health.v1.Health/Check"
FIRST, SECOND = (with_uid(pod(name, cpu="3")) for name in ("first", "second"))


def grpcurl(berth, *arguments, request=None):
    data = [] if request is None else ["-d", json.dumps(request)]
    command = ["grpcurl", "-plaintext", *data, berth.addresses["grpc"], *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=30)


def call(berth, method, **request):
    name = method if "/" in method else f"berth.v1.Extender/{method}"
    result = grpcurl(berth, name, request=request)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def error(berth, method, **request):
    result = grpcurl(berth, f"berth.v1.Extender/{method}", request=request)
    assert result.returncode != 0, result.stdout
    return result.stderr


@pytest.fixture
def berth(serve):
    return serve([node("a", cpu="4"), node("tiny", cpu="1"), FIRST])


def test_reflection_lists_the_four_calls(berth):
    assert {"berth.v1.Extender", "grpc.health.v1.Health"} <= {
        *grpcurl(berth, "list").stdout.split()
    }
    assert grpcurl(berth, "list", "berth.v1.Extender").stdout.split() == [
        f"berth.v1.Extender.{name}" for name in ("Bind", "Filter", "Preempt", "Prioritize")
    ]


def test_health_follows_readiness(cluster, proxy):
    with proxy.hold("^/api/v1/nodes"):
        berth = Berth(cluster.sandbox, "--kubeconfig", proxy.kubeconfig)
        assert call(berth, HEALTH) == {"status": "NOT_SERVING"}
        assert "Unavailable" in error(berth, "Filter", pod=FIRST)
    wait_for(lambda: call(berth, HEALTH) == {"status": "SERVING"}, "health to follow")


def test_a_dry_run_books_nothing(berth):
    assert call(berth, "Filter", pod=FIRST, dry_run=True)["node_names"] == ["a"]
    assert (
        call(berth, "Bind", pod_name="first", pod_namespace="default", node="a", dry_run=True) == {}
    )
    assert berth.metric("berth_bookings") == 0
    assert berth.extender.passing(SECOND, ["a"]) == ["a"]


def test_bookings_are_shared_with_http(berth):
    assert call(berth, "Filter", pod=FIRST, node_names=["a"])["node_names"] == ["a"]
    assert berth.extender.passing(SECOND, ["a"]) == []

    reason = "Berth NodeResourcesFit: insufficient cpu"
    assert call(berth, "Filter", pod=SECOND) == {
        "failed_nodes": {"a": reason},
        "failed_and_unresolvable_nodes": {"tiny": reason},
    }
    assert berth.metric("berth_calls_total", verb="filter", transport="grpc") == 2


def test_whole_nodes_and_numbers_survive_the_trip(berth):
    numbered = with_uid(pod("numbered", priority=2_000_000_000))
    assert call(berth, "Filter", pod=numbered, nodes=[node("a", cpu="4")])["node_names"] == ["a"]


def test_prioritize(serve):
    berth = serve([gpu_node("pcie", 2, island=1), gpu_node("mesh", 2, island=2)])
    scores = call(berth, "Prioritize", pod=with_uid(pod("train", gpus=2)))["scores"]
    assert max(scores, key=lambda entry: entry.get("score", 0))["host"] == "mesh"
    assert berth.metric("berth_bookings") == 0


def test_preempt(berth):
    assert berth.extender.bind(FIRST, "a") == ""
    useful = {"a": {"pod_uids": ["uid-first"]}}
    reply = call(berth, "Preempt", pod=SECOND, victims_by_node=useful | {"tiny": {}})
    assert reply == {"victims_by_node": useful}


def test_bind_reaches_the_api_server_unless_it_is_a_dry_run(cluster, api):
    _, web = api.create_all([node("a"), pod("web")])
    berth = cluster.start_berth()
    for dry_run, expected in ((True, ""), (False, "a"), (False, "a")):
        call(berth, "Bind", pod_name="web", pod_namespace="default", node="a", dry_run=dry_run)
        assert node_of(api.get(web)) == expected


def test_a_bad_request_is_an_invalid_argument(berth):
    assert "InvalidArgument" in error(berth, "Filter", node_names=["a"])
    assert "InvalidArgument" in error(berth, "Filter", pod=pod("web", cpu="lots"))
    assert "InvalidArgument" in error(berth, "Bind")
