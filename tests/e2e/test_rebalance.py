"""`compare` and `rebalance` on files. The planner's rules are in engine/rebalance's unit tests."""

import pytest

from tests.bench.gpu_trace.freeing import measure
from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture, pod  # noqa: F401
from tests.e2e.test_fragmentation import TRACE
from tests.lab.objects import ZONE, node


def skewed(**more):
    return [*map(o.zoned, "abc"), *o.replicas_on("aaa", **more)]


def test_the_plan_as_json(cli):
    report = cli.json("rebalance", "--goal", "spread", skewed(scheduler="berth"))
    assert [(m["pod"], m["from"], m["to"]) for m in report["moves"]] == [
        ("default/web-5d8f-0", "a", "b"),
        ("default/web-5d8f-1", "a", "c"),
    ]
    assert report["moves"][0]["reason"] == "Deployment default/web is skewed: zone a=3 b=0 c=0"
    assert report["freedNodes"] == report["notes"] == []


def test_before_any_pod_is_berths_the_plan_says_that_it_is_a_preview(cli):
    report = cli.json("rebalance", "--goal=spread", skewed())
    assert len(report["moves"]) == 2
    assert "as if Berth scheduled these pods" in report["notes"][0]
    mixed = [*skewed(), *o.replicas_on("b", "api", scheduler="berth")]
    report = cli.json("rebalance", "--goal=spread", mixed)
    assert report["moves"] == []
    assert report["staying"][0]["reason"] == "Berth would not schedule its replacement"


@pytest.mark.parametrize(
    ("more", "flags", "moves"),
    [
        ({}, ["-n", "other"], 0),
        ({}, ["--max-moves", "1"], 1),
        ({"volumes": [{"name": "tmp", "emptyDir": {}}]}, [], 0),
        ({"volumes": [{"name": "tmp", "emptyDir": {}}]}, ["--delete-emptydir-data"], 2),
        ({"volumes": [{"name": "v", "hostPath": {"path": "/v"}}]}, ["--delete-emptydir-data"], 0),
        ({"volumes": [{"name": "v", "csi": {"driver": "lvm"}}]}, [], 0),
        ({"volumes": [{"name": "v", "csi": {"driver": "secrets", "readOnly": True}}]}, [], 2),
        ({"annotations": {"descheduler.alpha.kubernetes.io/prefer-no-eviction": "true"}}, [], 0),
    ],
)
def test_a_snapshot_gives_the_same_plan(cli, more, flags, moves):
    objects = skewed(**more)
    cli.write("snapshot.json", cli.text("snapshot", objects))
    for source in (objects, "--filename=snapshot.json"):
        assert len(cli.json("rebalance", "--goal=spread", *flags, source)["moves"]) == moves


def test_no_room_is_a_no(cli):
    objects = [*skewed(), pod("big", cpu="5")]
    assert "Found no moves" in cli.text("rebalance", "--goal=room-for=big", objects, status=1)


def test_it_says_why_a_goal_is_out_of_reach(cli):
    full = [o.zoned("a"), o.zoned("b", cpu="1"), *o.replicas_on("aa", cpu="2")]
    (left,) = cli.json("rebalance", "--goal=spread", full)["stillSkewed"]
    assert left.endswith("no node in an emptier domain can take a pod that may move")
    even = [*map(o.zoned, "ab"), *o.replicas_on("ab", cpu="2"), pod("big", cpu="4")]
    (note,) = cli.json("rebalance", "--goal=room-for=big", even, status=1)["notes"]
    assert "can take it without making its workload less even" in note
    gated = pod("late", schedulingGates=[{"name": "example.com/queue"}])
    (note,) = cli.json("rebalance", "--goal=room-for=late", [*even, gated], status=1)["notes"]
    assert note == "It waits for the scheduling gate example.com/queue."


def test_it_names_a_pending_pod_that_would_take_a_freed_node(cli):
    two = [*o.replicas_on("a", cpu="2"), *o.replicas_on("b", "api", cpu="2")]
    report = cli.json(
        "rebalance", "--goal=free-nodes", [*map(o.zoned, "ab"), *two, pod("big", cpu="4")]
    )
    assert "Pod default/big is Pending, and would fit on a once that is free." in report["notes"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--goal=spred"], 'did you mean "spread"'),
        (["--goal=room-for="], "unknown goal"),
        (["--goal=room-for=wbe"], "--goal: unknown Pod"),
        (["--goal=spread", "--nodes=a"], "--nodes: it is for --goal free-nodes"),
        (["--goal=free-nodes", "--nodes=pool=gpu"], "--nodes: no node has"),
        (["--goal=spread", "--max-moves=-1"], "--max-moves"),
        (["--goal=spread", "--apply"], "--filename excludes --apply"),
    ],
)
def test_a_mistake_is_named(cli, flags, message):
    assert message in cli.error("rebalance", *flags, skewed())


def measures(report):
    return {m["name"]: (m["today"], m["replayed"], m["change"]) for m in report["measures"]}


def test_each_profile_has_its_gains_and_its_losses(cli):
    assert measures(cli.json("compare", "--profile=berth", skewed())) == {
        "pendingPods": (0, 0, "same"),
        "skewedWorkloads": (1, 0, "better"),
        "workloadsLostWithAZone": (1, 0, "better"),
        "nodesInUse": (1, 3, "worse"),
        "freeableNodes": (2, 0, "worse"),
    }
    even = [*map(o.zoned, "abc"), *o.replicas_on("abc"), o.budget(minAvailable=2)]
    text = cli.text("compare", "--profile=berth-binpack", even)
    assert "Only in the replay\n    Deployment default/web: all 3 pods are in zone a" in text


def test_a_gain_that_any_scheduler_would_make_is_shown_as_such(cli):
    found = {m["name"]: m for m in cli.json("compare", "--profile=berth", skewed())["measures"]}
    assert found["workloadsLostWithAZone"]["underDefaultScheduler"] == 0


def test_a_node_that_no_autoscaler_would_remove_is_not_freeable(cli):
    control = o.tainted(node("control"), "node-role.kubernetes.io/control-plane")
    assert (
        measures(cli.json("compare", "--profile=berth", [*skewed(), control]))["freeableNodes"][0]
        == 2
    )


def test_a_group_that_spans_zones_and_stranded_gpus(cli):
    nodes = [node(f"{z}{i}", gpus=2, labels={ZONE: z}) for z in "ab" for i in range(2)]
    group = {"berth.dev/group-size": "2", "berth.dev/group-within": ZONE}
    members = [o.owned(pod(f"w{i}", gpus=1, annotations=group), "Job", "job") for i in range(2)]
    objects = [*nodes, *map(o.running, members, ["a0", "b0"]), pod("pair", gpus=2)]
    found = measures(cli.json("compare", "--profile=berth-gpu", objects))
    assert found["groupsAcrossDomains"] == (1, 0, "better")
    assert found["strandedGpus"] == (2, 0, "better")


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ("{", "cannot be read"),
        ('{"profile":"berth","basis":"scores","nodes":["b"]}', "was copied from another pod"),
    ],
)
def test_a_record_that_is_not_the_pods_own_is_not_shown(cli, record, reason):
    made = o.running(pod(scheduler="berth", annotations={"berth.dev/decision": record}), "a")
    text = cli.text("explain", "web", [o.zoned("a"), made])
    assert text.startswith("default/web is on a. There is no record of why:")
    assert reason in text


@pytest.mark.skipif(not TRACE.is_dir(), reason="../shared/data/openb is absent")
def test_freeing_nodes_on_the_openb_trace():
    scattered = measure(TRACE, "default", seed=1, placed_by="default-scheduler")
    assert scattered.freed >= 0.98 * scattered.bound
    packed = measure(TRACE, "default", seed=1)
    assert packed.freed >= packed.without_whole
