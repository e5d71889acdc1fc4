"""The room that `berth plan` finds in a member's dump."""

import json

import pytest

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.hub import app, dumps, member, plan, policy, preference, split, weights
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab.objects import GPU, HOST, ZONE, claim, node


def nodes(count, cpu="4", **more):
    return [node(f"n{i}", cpu=cpu, **more) for i in range(count)]


def busy(on, cpu, name="other", **more):
    return o.running(o.pod(f"{name}-{on}", cpu=cpu, **more), on)


def with_port(workload):
    o.with_port(workload["spec"]["template"])
    return workload


ONE_CPU = app(cpu="1")
CLAIMS = {"volumeClaimTemplates": [claim("data", "5Gi")]}
STATIC = o.storage_class("kubernetes.io/no-provisioner")
ROOM = {
    "fragmentation": (app(cpu="3"), nodes(3, "5"), 3, "insufficient cpu"),
    "other pods": (ONE_CPU, [*nodes(2), busy("n0", "2500m")], 5, "insufficient cpu"),
    "memory": (
        app(resources={"requests": {"memory": "100Gi"}}),
        nodes(1),
        2,
        "insufficient memory: asks 100Gi, 56Gi free on the best node",
    ),
    "GPUs": (app(gpus=2), nodes(2, gpus=3), 2, GPU),
    "taints": (ONE_CPU, [*nodes(1), o.tainted(node("t", cpu="8"))], 4, "insufficient cpu"),
    "only tainted nodes": (ONE_CPU, [o.tainted(node("t"))], 0, "team=data"),
    "tolerations": (
        app(cpu="1", tolerations=[{"key": "team", "operator": "Exists"}]),
        [*nodes(1), o.tainted(node("t", cpu="8"))],
        12,
        "insufficient cpu",
    ),
    "selectors": (
        app(cpu="1", nodeSelector={"disk": "ssd"}),
        [*nodes(1), node("s", cpu="2", labels={"disk": "ssd"})],
        2,
        "insufficient cpu",
    ),
    "anti-affinity": (app(affinity=o.apart()), nodes(3), 3, "anti-affinity"),
    "affinity, where the first pod's zone decides": (
        app(cpu="1", affinity={"podAffinity": o.apart(ZONE)["podAntiAffinity"]}),
        [o.zoned("x", cpu="2"), o.zoned("y", cpu="9")],
        2,
        "insufficient cpu",
    ),
    "topology spread": (
        app(cpu="1", topologySpreadConstraints=o.spread()),
        [o.zoned("x", cpu="2"), o.zoned("y", cpu="9")],
        5,
        "skew",
    ),
    "host ports": (with_port(app()), nodes(3), 3, "port"),
    "a volume for each replica": (
        app(kind="StatefulSet", spec=CLAIMS),
        [
            *nodes(3),
            STATIC,
            o.volume("v0", HOST, "n0"),
            o.volume("v1", HOST, "n1"),
            o.volume("small", HOST, "n2", "1Gi"),
        ],
        2,
        "volume",
    ),
    "a claim that is bound to one node": (
        app(cpu="1", claims=["data"]),
        [*nodes(3), STATIC, *o.bind(claim("data", "1Gi"), o.volume("v", HOST, "n1"))],
        4,
        "cpu",
    ),
    "a quota of CPU": (
        ONE_CPU,
        [*nodes(3), o.quota({"requests.cpu": "5"}), busy("n0", "2")],
        3,
        "uota",
    ),
    "a quota of pods": (ONE_CPU, [*nodes(3), o.quota({"pods": "2"})], 2, "uota"),
    "its own replicas": (
        ONE_CPU,
        [*nodes(1), app(replicas=3, cpu="1"), *o.replicas_on(["n0"] * 3, cpu="1")],
        4,
        "insufficient cpu",
    ),
    "no nodes": (ONE_CPU, [], 0, "node"),
}


@pytest.mark.parametrize(("workload", "held", "want", "reason"), ROOM.values(), ids=ROOM)
def test_room(cli, workload, held, want, reason):
    objects = [workload, preference(100, kind=workload["kind"])]
    (cluster,) = plan(cli, objects, *dumps(cli, a=held), status=1)["clusters"]
    assert cluster["replicas"] == want
    assert reason in cluster["reason"]


# https://github.com/karmada-io/karmada/issues/1685
def test_what_anti_affinity_refuses_goes_elsewhere(cli):
    objects = [app(affinity=o.apart()), preference(10, clusters=weights(a=3, b=7))]
    assert split(plan(cli, objects, *dumps(cli, a=nodes(2), b=nodes(9)))) == {"a": 2, "b": 8}


# https://github.com/karmada-io/karmada/issues/521
def test_a_large_sum_of_small_nodes_is_no_room(cli):
    objects = [app(cpu="12"), preference(1, strategy="DynamicWeight")]
    assert split(plan(cli, objects, *dumps(cli, a=nodes(10, "8"), b=nodes(2, "16")))) == {"b": 1}


# https://github.com/karmada-io/karmada/issues/4694
def test_a_full_primary_spills_to_the_backup(cli):
    groups = [{"affinityName": name, "clusterNames": [name]} for name in ("primary", "backup")]
    made = h.karmada(
        clusterAffinities=groups, replicaScheduling={"replicaSchedulingType": "Divided"}
    )
    flags = dumps(cli, primary=nodes(1), backup=nodes(4))
    assert split(plan(cli, [app(replicas=2, cpu="3"), made], *flags)) == {"primary": 1, "backup": 1}


# https://github.com/kubewharf/kubeadmiral/pull/96
def test_the_stuck_pods_of_another_workload_are_not_counted(cli):
    labels = {"app": "web", "pod-template-hash": "77c"}
    stuck = [o.pod(f"other-77c-{i}", cpu="99", labels=labels) for i in range(5)]
    stuck = [o.owned(made, "ReplicaSet", "other-77c") for made in stuck]
    web = app(replicas=2, cpu="1")
    flags = dumps(cli, a=[*nodes(1), web, *o.replicas_on(["n0"] * 2, cpu="1"), *stuck], b=nodes(1))
    answer = plan(cli, [web, preference(2)], *flags)
    assert [(c["current"], c["replicas"]) for c in answer["clusters"]] == [(2, 2), (0, 0)]
    assert split(plan(cli, [web, preference(99)], *flags, status=1)) == {"a": 4, "b": 4}


def test_overrides_count(cli):
    path = "/spec/template/spec/containers/0/resources/requests/cpu"
    patch = [{"operator": "replace", "path": path, "value": "2"}]
    objects = [ONE_CPU, preference(99), h.override({"clusterNames": ["b"]}, plaintext=patch)]
    flags = dumps(cli, a=nodes(1), b=nodes(1))
    assert split(plan(cli, objects, *flags, status=1)) == {"a": 4, "b": 2}


def test_replicas_planned_for_another_workload_count(cli):
    first = [app("api", cpu="1"), preference(3, "api", clusters=weights(a=1))]
    objects = [*first, ONE_CPU, preference(4)]
    assert h.splits(cli, objects, *dumps(cli, a=nodes(1), b=nodes(1))) == {
        "api": {"a": 3},
        "web": {"a": 1, "b": 3},
    }


def test_workloads_share_a_quota(cli):
    objects = [app("api"), preference(3, "api"), app(), preference(3)]
    flags = dumps(cli, a=[*nodes(1), o.quota({"pods": "4"})])
    assert h.splits(cli, objects, *flags, status=1) == {"api": {"a": 3}, "web": {"a": 1}}


@pytest.mark.parametrize(
    ("key", "value", "held", "want"),
    [
        ("headroom", {"nodes": 2, "like": "n0"}, nodes(1), 12),
        ("headroom", [{"nodes": 3, "allocatable": {"cpu": "2", "memory": "8Gi"}}], [], 6),
        ("estimate", False, [], 20),
    ],
)
def test_a_cluster_that_can_grow(cli, key, value, held, want):
    grows = member("a", annotations={f"berth.dev/{key}": json.dumps(value)})
    answer = plan(cli, [grows, ONE_CPU, preference(20)], *dumps(cli, a=held), status=int(want < 20))
    assert split(answer) == {"a": want}


def test_a_given_capacity_outranks_the_dump(cli):
    flags = [*dumps(cli, a=nodes(1)), "--capacity=a=7"]
    assert split(plan(cli, [ONE_CPU, preference(7)], *flags)) == {"a": 7}


@pytest.mark.parametrize(
    ("strategy", "workload", "a", "b", "want"),
    [
        ("DynamicWeight", ONE_CPU, nodes(6), nodes(2), [6, 2]),
        ("DynamicWeight", app(gpus=1), nodes(4, gpus=1), nodes(2, gpus=6), [2, 6]),
        # A quarter of a is free, and three quarters of b, though a has more room.
        (
            "LeastLoaded",
            ONE_CPU,
            [*nodes(1, "80"), busy("n0", "60")],
            [*nodes(1, "16"), busy("n0", "4")],
            [2, 6],
        ),
        # Its own replicas are no load, or the plan would swing back and forth.
        (
            "LeastLoaded",
            ONE_CPU,
            [*nodes(1, "8"), app(replicas=4, cpu="1"), *o.replicas_on(["n0"] * 4, cpu="1")],
            nodes(1, "8"),
            [4, 4],
        ),
    ],
)
def test_strategies_that_measure(cli, strategy, workload, a, b, want):
    for made in preference(8, strategy=strategy), policy(replicas=8, strategy=strategy):
        answer = plan(cli, [workload, made], *dumps(cli, a=a, b=b))
        assert [c["replicas"] for c in answer["clusters"]] == want


def test_a_job_is_held_to_the_room(cli):
    job = app(replicas=None, kind="Job", cpu="1", spec={"parallelism": 6, "completions": 12})
    flags = dumps(cli, a=nodes(1, "2"), b=nodes(2))
    assert split(plan(cli, [job, policy(kind="Job")], *flags)) == {"a": 2, "b": 4}


def test_a_hard_spread_that_the_profile_adds_is_a_rule_between_replicas_too(cli):
    spread = {"name": "ClusterSpread", "args": {"defaultSpread": f"{ZONE}=1"}}
    config = cli.write(
        "config.json", {"profiles": [{"schedulerName": "berth", "plugins": [spread]}]}
    )
    # A first replica on n1 uses up both its zone's turn and the other zone's only rack.
    places = [("a", "r2"), ("a", "r1"), ("b", "r1")]
    racked = [node(f"n{i}", labels={ZONE: z, "rack": r}) for i, (z, r) in enumerate(places)]
    hub = [member("a"), app(cpu="1", scheduler="berth", affinity=o.apart("rack")), preference(2)]
    answer = plan(cli, hub, *dumps(cli, a=racked), "--config", config, status=1)
    assert split(answer) == {"a": 1}
