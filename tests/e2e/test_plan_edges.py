"""Where two features of a policy meet."""

import pytest

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.hub import app, member, plan, policy, preference, split, weights
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab.objects import ZONE, claim

CLUSTERS = [member("a"), member("b")]
ONE_CLUSTER = [{"topologyKey": "berth.dev/cluster", "maxGroups": 1}]


def test_a_cluster_that_karmada_lists_twice_converts(cli):
    rules = [{"targetCluster": {"clusterNames": [n]}, "weight": w} for n, w in ("a1", "b1", "a2")]
    theirs = h.karmada(replicaScheduling={"weightPreference": {"staticWeightList": rules}})
    ours = cli.write("ours.yaml", cli.text("convert", [theirs]))
    assert split(plan(cli, [*CLUSTERS, app(replicas=6)], "-f", ours)) == {"a": 4, "b": 2}


def test_render_clears_a_cluster_that_the_policy_no_longer_names(cli):
    h.rendered(cli, [app(), preference(6, clusters=weights(x=1, y=1))])
    assert list(h.rendered(cli, [app(), preference(6, clusters=weights(x=1))])) == ["x"]


def test_max_groups_passes_over_weight_zero(cli):
    chosen = policy(replicas=6, groups=ONE_CLUSTER, clusters=weights(a=0, b=1))
    assert split(plan(cli, [*CLUSTERS, chosen], "--capacity", "a=20,b=10")) == {"b": 6}


def test_max_groups_moves_nothing_without_rebalance(cli):
    objects = [*CLUSTERS, policy(replicas=6, groups=ONE_CLUSTER, rebalance=False)]
    flags = ("--capacity", "a=5,b=10", "--current", "a=5")
    assert split(plan(cli, objects, *flags, status=1)) == {"a": 5}


def test_two_workloads_that_require_each_other_are_placed_together(cli):
    def beside(name, other):
        return policy(name, clusterAffinity={o.REQUIRED: {"workloadNames": [other]}})

    objects = [*CLUSTERS, app("aa"), app("bb"), beside("aa", "bb"), beside("bb", "aa")]
    first, second = h.splits(cli, objects).values()
    assert first == second != {}


def test_an_empty_list_of_names_is_refused(cli):
    empty = policy(replicas=1, clusterAffinity={o.REQUIRED: {"clusterNames": []}})
    assert "is empty" in cli.error("plan", [*CLUSTERS, empty])


def test_lint_finds_a_misspelt_neighbour(cli):
    apart = policy(clusterAntiAffinity={o.REQUIRED: {"workloadNames": ["dbb"]}})
    objects = [*CLUSTERS, app(), app("db"), apart, policy("db")]
    assert 'did you mean "db"' in cli.text("lint", objects, status=1)


def test_a_job_is_planned_no_more_pods_than_its_completions(cli):
    job = app(kind="Job", replicas=None, spec={"completions": 2})
    assert split(plan(cli, [*CLUSTERS, job, preference(6, kind="Job")])) == {"a": 1, "b": 1}


ZONED = [member("multi", zones=["z1", "z2"]), member("single", zones=["z2"])]
ZONED += [member("other", zones=["z3"]), member("none")]


@pytest.mark.parametrize(
    ("operator", "values", "expected"),
    [
        ("In", ["z1"], {"multi"}),
        ("In", ["z2"], {"multi", "single"}),
        ("NotIn", ["z1"], {"single", "other", "none"}),
        ("Exists", [], {"multi", "single", "other"}),
        ("DoesNotExist", [], {"none"}),
    ],
)
def test_a_member_is_in_each_of_its_zones(cli, operator, values, expected):
    selector = {"matchExpressions": [{"key": ZONE, "operator": operator, "values": values}]}
    affinity = {o.REQUIRED: {"clusterSelector": selector}}
    chosen = policy(replicas=1, duplicated=True, clusterAffinity=affinity)
    assert set(split(plan(cli, [*ZONED, chosen]))) == expected


def test_members_that_share_a_zone_are_one_domain_and_groups_count_each_zone(cli):
    spread = policy(replicas=8, topologySpreadConstraints=[h.skew(ZONE)])
    assert split(plan(cli, [*ZONED, spread])) == {"multi": 2, "single": 2, "other": 4}
    both = policy(replicas=2, groups=[{"topologyKey": ZONE, "minGroups": 2}])
    assert split(plan(cli, [ZONED[0], both])) == {"multi": 2}


def test_being_in_one_zone_does_not_show_the_gate_that_a_member_is_not_in_another(cli):
    banned = {"matchExpressions": [{"key": ZONE, "operator": "NotIn", "values": ["z1"]}]}
    rules = cli.write("rules.yaml", {"rules": [{"name": "r", "workloads": {}, "clusters": banned}]})
    objects = [*ZONED, app(), policy(clusterAffinity=h.required(ZONE, "z2"))]
    assert "[gate]" in cli.text("lint", objects, "--rules", rules, status=1)


def test_a_lost_cluster_takes_the_replicas_that_its_data_holds_with_it(cli):
    bound = claim("data", "1Gi")
    bound["spec"]["volumeName"] = "disk"
    wiki = app(claims=["data"])
    flags = [*h.dumps(cli, a=[o.zoned("n"), wiki, bound]), "--lose-cluster=a"]
    anywhere = policy()
    answer = plan(cli, [*CLUSTERS, wiki, anywhere], *flags, status=1)
    assert (split(answer), answer["unplaced"]) == ({}, 1)
    assert "its data holds it" in h.why(answer)["a"]
    anywhere["spec"]["moveWithoutData"] = True
    assert split(plan(cli, [*CLUSTERS, wiki, anywhere], *flags)) == {"b": 1}
