"""How `berth plan` divides replicas under our two kinds of policy."""

import pytest

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.hub import app, member, members, plan, policy, preference, share, split, weights
from tests.e2e.offline import cli_fixture  # noqa: F401

BOUNDED = [share("a", 3, 2, 6), share("b", 1, 1, 4), share("c", 1, 0, 3)]
REGIONS = members("region", a="us", b="us", c="eu", d="asia")


@pytest.fixture(params=["ReplicaSchedulingPreference", "PropagationPolicy"])
def either(request):
    """Builds each of our kinds in turn, for the fields that they share."""
    if request.param == "PropagationPolicy":
        return lambda total, **fields: policy(replicas=total, **fields)
    return preference


DIVISIONS = {
    # https://github.com/karmada-io/karmada/issues/6424
    "rounding leaves no cluster empty": (2, weights(a=2, b=1), "", {"a": 1, "b": 1}),
    # https://github.com/kubernetes-retired/kubefed/issues/319
    "minimums that are met do not bend the ratio": (
        10,
        [share("a", 2, 2, 6), share("b", 3, 4, 8)],
        "",
        {"a": 4, "b": 6},
    ),
    # https://github.com/open-cluster-management-io/ocm/issues/655
    "a count splits by weight": (10, weights(a=2, b=3, c=5), "", {"a": 2, "b": 3, "c": 5}),
    "bounds": (10, BOUNDED, "", {"a": 6, "b": 2, "c": 2}),
    "bounds and capacity": (10, BOUNDED, "a=5,b=3,c=2", {"a": 5, "b": 3, "c": 2}),
    "a minimum binds": (10, [share("a", 9), share("b", 1, 4)], "", {"a": 6, "b": 4}),
    "a maximum spills": (10, [share("a", 9, most=3), share("b")], "", {"a": 3, "b": 7}),
    "weight 0 pins the minimum": (5, [share("a", 0, 2), share("b")], "", {"a": 2, "b": 3}),
    "no weight is weight 0": (5, [share("a", None), share("b")], "", {"b": 5}),
    "a star covers the rest": (8, [share("a", 2), share("*")], "b=9,c=9", {"a": 4, "b": 2, "c": 2}),
    "an unlisted cluster gets none": (4, weights(a=1), "b=9", {"a": 4}),
    "no list is equal weights": (6, [], "a=9,b=9", {"a": 3, "b": 3}),
    "a total of 0": (0, weights(a=1), "", {}),
    "the largest total": (2**31 - 1, weights(a=2**31 - 2, b=1), "", {"a": 2**31 - 2, "b": 1}),
}


@pytest.mark.parametrize(("total", "shares", "room", "want"), DIVISIONS.values(), ids=DIVISIONS)
def test_division(cli, either, total, shares, room, want):
    flags = ["--capacity", room] if room else []
    answer = plan(cli, [either(total, clusters=shares)], *flags)
    assert (split(answer), answer["phase"], answer["unplaced"]) == (want, "Scheduled", 0)


@pytest.mark.parametrize(
    ("shares", "room", "phase", "want", "unplaced"),
    [
        (weights(a=1, b=1), "a=1,b=2", "PartialSchedule", {"a": 1, "b": 2}, 3),
        ([share("a", 1, 3), share("b")], "a=1", "PartialSchedule", {"a": 1, "b": 5}, 0),
        ([share("a", 1, 6), share("b", 1, 6)], "a=9", "PartialSchedule", {"a": 3, "b": 3}, 0),
        (weights(a=1, b=1), "a=0,b=0", "NoSchedule", {}, 6),
        ([share("a", 1, 3), share("b", 1, 3)], "a=2,b=2", "NoSchedule", {}, 6),
    ],
)
def test_a_plan_that_falls_short(cli, shares, room, phase, want, unplaced):
    answer = plan(cli, [preference(6, clusters=shares)], "--capacity", room, status=1)
    assert (answer["phase"], split(answer), answer["unplaced"]) == (phase, want, unplaced)


@pytest.mark.parametrize(
    ("rebalance", "total", "want"),
    [
        (False, 6, {"b": 6}),
        (False, 8, {"a": 2, "b": 6}),
        (False, 4, {"b": 4}),
        (True, 6, {"a": 3, "b": 3}),
    ],
)
def test_only_rebalance_moves_what_runs(cli, either, rebalance, total, want):
    made = either(total, clusters=weights(a=1, b=1), rebalance=rebalance)
    assert split(plan(cli, [made], "--current", "b=6")) == want


def test_the_default_of_rebalance_depends_on_the_kind(cli):
    even = weights(a=1, b=1)
    assert split(plan(cli, [preference(2, clusters=even)], "--current=b=2")) == {"b": 2}
    moved = plan(cli, [policy(replicas=2, clusters=even)], "--current=b=2")
    assert split(moved) == {"a": 1, "b": 1}


def test_each_cluster_says_why_it_has_no_more(cli):
    down = {"conditions": [{"type": "Ready", "status": "False"}]}
    east = {"region": "us-east"}
    clusters = [member("a", east), member("b", east), member("c"), member("d", east, status=down)]
    shares = [share("a", most=2), share("*")]
    made = preference(9, clusters=shares, selector={"matchLabels": east})
    assert h.why(plan(cli, [*clusters, made], "--capacity=b=3", status=1)) == {
        "a": "maxReplicas",
        "b": "capacity is 3",
        "c": "excluded by selector region=us-east",
        "d": "not ready",
    }


def test_the_text_has_current_and_planned_replicas_with_a_bar(cli):
    made = [preference(10, clusters=BOUNDED)]
    lines = cli.text("plan", made, "--capacity=a=5,b=3,c=2", "--current=a=2").splitlines()
    assert "default/web: Scheduled" in lines[0]
    assert lines[2].split() == ["a", "2", "5", "█████", "capacity", "is", "5"]


def test_tolerations(cli, either):
    taint = {"key": "dedicated", "value": "production", "effect": "NoSchedule"}
    clusters = [member("a", taints=[taint]), member("b")]
    answer = plan(cli, [*clusters, either(2)])
    assert split(answer) == {"b": 2}
    assert "dedicated=production" in h.why(answer)["a"]
    tolerant = either(2, clusterTolerations=[taint | {"operator": "Equal"}])
    assert split(plan(cli, [*clusters, tolerant])) == {"a": 1, "b": 1}


def preferred(*regions, weight=10):
    return {"weight": weight, "clusterSelector": o.one_of("region", *regions)}


EU = {o.PREFERRED: [preferred("eu")]}
PLACEMENTS = {
    "required": ({"clusterAffinity": h.required("region", "us")}, "", [3, 3, 0, 0]),
    "by name": ({"clusterAffinity": {o.REQUIRED: {"clusterNames": ["a", "d"]}}}, "", [3, 0, 0, 3]),
    "required anti": ({"clusterAntiAffinity": h.required("region", "us")}, "", [0, 0, 3, 3]),
    "preferred": ({"clusterAffinity": EU}, "", [0, 0, 6, 0]),
    "preferred spills": ({"clusterAffinity": EU}, "c=3", [1, 1, 3, 1]),
    "the weightier preference first": (
        {"clusterAffinity": {o.PREFERRED: [preferred("eu"), preferred("asia", weight=50)]}},
        "d=4",
        [0, 0, 2, 4],
    ),
    "preferred anti": ({"clusterAntiAffinity": EU}, "", [2, 2, 0, 2]),
    "preferred anti yields": ({"clusterAntiAffinity": EU}, "a=1,b=1,d=1", [1, 1, 3, 1]),
    "hard spread": ({"topologySpreadConstraints": [h.skew("region")]}, "", [1, 1, 2, 2]),
    "soft spread yields": (
        {"topologySpreadConstraints": [h.skew("region", when="ScheduleAnyway")]},
        "c=0,d=0",
        [3, 3, 0, 0],
    ),
    "spread counts only eligible domains": (
        {
            "clusterAffinity": h.required("region", "eu", "asia"),
            "topologySpreadConstraints": [h.skew("region")],
        },
        "",
        [0, 0, 3, 3],
    ),
    "maxSkew 2 bounds a weight": (
        {
            "clusters": weights(c=100, d=1),
            "clusterAffinity": h.required("region", "eu", "asia"),
            "topologySpreadConstraints": [h.skew("region", 2)],
        },
        "",
        [0, 0, 4, 2],
    ),
    "duplicated": ({"duplicated": True}, "", [6, 6, 6, 6]),
    # https://github.com/karmada-io/karmada/issues/4694
    "a full tier spills to the next": (
        {"tiers": [{"clusterNames": ["d"]}, {"clusterNames": ["a"]}]},
        "d=4",
        [2, 0, 0, 4],
    ),
    "a share by selector": (
        {"clusters": [{"clusterSelector": o.one_of("region", "us"), "weight": 1}, share("c", 4)]},
        "",
        [1, 1, 4, 0],
    ),
}


@pytest.mark.parametrize(("placement", "room", "want"), PLACEMENTS.values(), ids=PLACEMENTS)
def test_placement(cli, placement, room, want):
    flags = ["--capacity", room] if room else []
    answer = plan(cli, [*REGIONS, policy(replicas=6, **placement)], *flags)
    assert [c["replicas"] for c in answer["clusters"]] == want


def test_hard_spread_leaves_replicas_unplaced(cli):
    clusters = [*members("region", a="us", b="eu"), member("c")]
    made = policy(replicas=6, topologySpreadConstraints=[h.skew("region")])
    answer = plan(cli, [*clusters, made], "--capacity=b=1", status=1)
    assert (split(answer), answer["unplaced"]) == ({"a": 2, "b": 1}, 3)
    assert "region" in h.why(answer)["a"]
    assert h.why(answer)["c"] == "lacks the spread label region"


def test_several_spread_keys_hold_at_once(cli):
    clusters = [member(z, {"region": z[:2], "zone": z}) for z in ("eu1", "eu2", "us1", "us2")]
    keys = [h.skew("region"), h.skew("zone")]
    shares = [share("eu1", 100), share("*")]
    made = policy(replicas=8, clusters=shares, topologySpreadConstraints=keys)
    assert list(split(plan(cli, [*clusters, made])).values()) == [2, 2, 2, 2]


@pytest.mark.parametrize(
    "term", [{"workloadNames": ["zdb"]}, {"workloadSelector": {"matchLabels": {"app": "zdb"}}}]
)
@pytest.mark.parametrize("when", [o.REQUIRED, o.PREFERRED])
@pytest.mark.parametrize(
    ("field", "want"), [("clusterAffinity", "a"), ("clusterAntiAffinity", "b")]
)
def test_affinity_to_another_workload(cli, term, when, field, want):
    database = [app("zdb"), preference(1, "zdb", clusters=weights(a=1))]
    web = [app(replicas=4), policy(**{field: {when: [term]}})]
    assert h.splits(cli, [member("a"), member("b"), *database, *web])["web"] == {want: 4}


def test_resource_selectors_pick_by_label_and_the_higher_priority_wins(cli):
    broad = policy("broad", clusters=weights(a=1))
    front = {"apiVersion": "apps/v1", "kind": "Deployment", "labelSelector": o.one_of("tier", "1")}
    broad["spec"]["resourceSelectors"] = [front]
    apps = [app("web", 2, labels={"tier": "1"}), app("api", 3, labels={"tier": "1"}), app("db")]
    objects = [*apps, broad, policy(clusters=weights(b=1))]
    assert h.splits(cli, objects) == {"web": {"b": 2}, "api": {"a": 3}}
    broad["spec"]["priority"] = 1
    assert h.splits(cli, objects) == {"web": {"a": 2}, "api": {"a": 3}}


@pytest.mark.parametrize(
    ("strategy", "room", "want"),
    [
        ("StaticWeight", "a=30,b=10", {"a": 4, "b": 4}),
        ("DynamicWeight", "a=30,b=10", {"a": 6, "b": 2}),
        ({"name": "dynamic-weight"}, "a=10,b=30", {"a": 2, "b": 6}),
        ("Aggregated", "a=30,b=10", {"a": 8}),
    ],
)
def test_strategies_that_need_only_counts(cli, either, strategy, room, want):
    assert split(plan(cli, [either(8, strategy=strategy)], "--capacity", room)) == want


@pytest.mark.parametrize(
    ("demand", "room", "want"),
    [
        ({"us": 1}, "a=9", {"a": 8}),
        ({"us": 1}, "a=5", {"a": 5, "b": 3}),
        ({"us": 1}, "a=5,b=2", {"a": 5, "b": 2, "c": 1}),
        ({"us": 3, "asia": 1}, "a=9", {"a": 6, "c": 2}),
        ({"africa": 1}, "a=9", {"b": 8}),
    ],
)
def test_geo_affinity_spills_to_the_next_nearest(cli, either, demand, room, want):
    table = [("us", "eu", 80), ("asia", "us", 150), ("africa", "eu", 60), ("africa", "us", 140)]
    args = {
        "demand": [{"region": region, "weight": weight} for region, weight in demand.items()],
        "latencies": [{"from": a, "to": b, "ms": ms} for a, b, ms in table],
    }
    made = either(8, strategy={"name": "GeoAffinity", "args": args})
    clusters = members(h.REGION, a="us", b="eu", c="asia")
    assert split(plan(cli, [*clusters, made], "--capacity", room)) == want


def test_losing_a_cluster_moves_its_replicas(cli, either):
    made = [either(6, clusters=[share("a"), share("b"), share("c", most=2)])]
    answer = plan(cli, made, "--current=a=2,b=2,c=2", "--lose-cluster=a")
    assert split(answer) == {"b": 4, "c": 2}
    assert "lost" in h.why(answer)["a"]
    answer = plan(cli, made, "--lose-cluster=a", "--lose-cluster=b", status=1)
    assert (split(answer), answer["unplaced"]) == ({"c": 2}, 4)


def test_a_lost_region_does_not_hold_back_a_hard_spread(cli):
    made = policy(replicas=6, topologySpreadConstraints=[h.skew("region")])
    clusters = members("region", a="us", b="eu", c="asia")
    assert split(plan(cli, [*clusters, made], "--lose-cluster=c")) == {"a": 3, "b": 3}


@pytest.mark.parametrize(
    ("made", "flags", "message"),
    [
        (preference(1), ["--lose-cluster=eats"], "east"),
        (preference(1), ["--capacity=eats=1"], "east"),
        (preference(1), ["--capacity=east=-1"], "not a count"),
        (preference(1), ["--current=east"], "CLUSTER=COUNT"),
        (preference(1), ["--cluster=east=absent.json"], "absent.json"),
        (preference(1), ["--render=out"], "needs the manifest"),
        (preference(1, strategy="LeastLoded"), [], "LeastLoaded"),
        (preference(1, strategy="GeoAffinity"), [], "demand"),
        (preference(-1), [], "totalReplicas"),
        (policy(), [], "gives no count"),
        (app(), [], "no policy"),
    ],
)
def test_bad_input_is_refused(cli, made, flags, message):
    assert message in cli.error("plan", [member("east"), made], *flags)
