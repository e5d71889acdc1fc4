"""Berth's own preemption, for what kube-scheduler's cannot see."""

import json

import pytest
import yaml

from tests.lab import ROOT
from tests.lab.berth import binary, write_config
from tests.lab.groups import GROUP, RACK, gang, racks
from tests.lab.objects import GPU_LINK, gpu_node, pod, priority_class
from tests.lab.placement import is_ready, node_of, refusal_of, wait_bound, wait_node, wait_refusal
from tests.lab.site import run
from tests.lab.wait import wait_for

URGENT = {"priorityClassName": "urgent"}
# It stays Terminating until this is removed.
LINGERING = ["example.com/slow"]


def low(name, on, **more):
    return pod(name, gpus=1, nodeName=on, labels={"app": "low"}, **more)


def needs_a_pair(name="urgent"):
    return pod(name, scheduler="berth-gpu", gpus=2, annotations={GPU_LINK: "nvlink"}, **URGENT)


def names(api, labels="app=low"):
    pods = api.items("Pod", labels)
    return sorted(p["metadata"]["name"] for p in pods if "deletionTimestamp" not in p["metadata"])


def preempted(api, victim):
    uid = victim["metadata"]["uid"]
    events = [e for e in api.items("Event") if e["involvedObject"]["uid"] == uid]
    return [e["message"] for e in events if e["reason"] == "Preempted"]


@pytest.fixture(autouse=True)
def _urgent(api):
    api.create(priority_class("urgent", 1000))


@pytest.fixture
def broken_pairs(api):
    """One GPU of each linked pair is taken."""
    api.create(gpu_node("pairs", 4, island=2, in_use="0,2"))
    return api.create_all([low("left", "pairs"), low("right", "pairs")])


def test_one_eviction_frees_a_linked_pair_as_explain_and_simulate_say(
    cluster, api, schedule, mode, broken_pairs
):
    urgent = api.create(needs_a_pair())
    ask = ("--kubeconfig", cluster.kubeconfig, "-o", "json")
    explained = json.loads(run(binary(), "explain", "urgent", *ask, status=1))
    (victim,) = explained["pods"][0]["preemption"]["victims"]
    assert victim in run(binary(), "simulate", *ask)

    berth = schedule(mode)
    assert wait_node(api, urgent, seconds=15) == "pairs"
    (gone,) = (p for p in broken_pairs if p["metadata"]["name"] not in names(api))
    assert victim == f"default/{gone['metadata']['name']}"
    assert wait_for(lambda: preempted(api, gone), "the event") == [
        "Evicted from node pairs for pod default/urgent, of priority 1000"
    ]
    assert berth.metric("berth_evictions_total") == 1


def test_the_room_is_kept_with_no_nomination_and_a_restart_evicts_no_other(
    api, schedule, broken_pairs
):
    for each in broken_pairs:
        api.patch(each, {"metadata": {"finalizers": LINGERING}})
    try:
        berth = schedule("decide")
        urgent = api.create(needs_a_pair())
        wait_for(lambda: len(names(api)) == 1, "an eviction")
        thief = api.create(pod("thief", gpus=2))
        assert "the room is reserved for " in wait_refusal(api, thief)
        api.delete(thief)

        berth.restart()
        assert berth.wait_ready().extender.passing(urgent, ["pairs"]) == []
        assert berth.metric("berth_bookings") == 1
        assert "nominatedNodeName" not in api.get(urgent)["status"]
    finally:
        for each in broken_pairs:
            api.patch(each, {"metadata": {"finalizers": None}})
    assert wait_node(api, urgent) == "pairs"
    assert len(names(api)) == 1


@pytest.mark.parametrize("filled", [False, True], ids=["by Berth", "by kube-scheduler"])
def test_a_refused_group_clears_one_rack(api, schedule, filled):
    api.create_all(racks(a=2, b=2))
    api.create_all([low("a0", "a-0"), low("b0", "b-0"), low("b1", "b-1"), low("b2", "b-1")])
    if filled:
        api.create(low("a1", "a-1"))
    schedule("decide")
    api.create_all(gang("job", 2, within=RACK, **URGENT))
    bound = wait_bound(api, 2, labels=GROUP, seconds=20)
    assert sorted(map(node_of, bound)) == ["a-0", "a-1"]
    assert names(api) == ["b0", "b1", "b2"]


def test_nothing_is_evicted_for_a_group_that_would_still_not_fit(api, schedule):
    api.create_all(racks(a=2))
    api.create_all([low("a0", "a-0"), low("a1", "a-1")])
    berth = schedule("decide")
    api.create_all(gang("job", 3, **URGENT))
    wait_bound(api, 0, refused=3, labels=GROUP)
    assert berth.metric("berth_calls_total", verb="preempt") >= 3
    assert names(api) == ["a0", "a1"]


def test_a_victim_group_goes_whole(api, schedule):
    api.create_all(racks(a=2))
    api.create_all(gang("old", 2))
    schedule("decide")
    wait_bound(api, 2)
    wait_node(api, api.create(pod("urgent", gpus=8, **URGENT)))
    assert names(api, GROUP) == []


def test_a_budget_protects_its_pods_until_it_allows_an_eviction(
    cluster, api, schedule, broken_pairs
):
    cluster.plane.start_controllers("disruption")
    wait_for(lambda: all(map(is_ready, api.items("Pod"))), "the pods to be ready")
    spec = {"minAvailable": 2, "selector": {"matchLabels": {"app": "low"}}}
    budget = api.create(
        {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": "low"},
            "spec": spec,
        }
    )
    wait_for(lambda: api.get(budget)["status"]["expectedPods"] == 2, "the budget's status")
    berth = schedule("decide")
    urgent = api.create(needs_a_pair())
    assert "NVLink" in wait_refusal(api, urgent)
    assert berth.metric("berth_bookings") == 0

    api.patch(budget, {"spec": {"minAvailable": 1}})
    assert wait_node(api, urgent, seconds=15) == "pairs"
    assert len(names(api)) == 1


def test_a_stored_configuration_evicts_nothing(cluster, api, schedule, broken_pairs):
    profiles = yaml.safe_load((ROOT / "profiles/berth.yaml").read_text())["profiles"]
    for profile in profiles:
        del profile["preemption"]
    berth = schedule("decide", "--config", write_config(cluster.sandbox, profiles=profiles))
    assert "NVLink" in wait_refusal(api, api.create(needs_a_pair()))
    assert berth.metric("berth_bookings") == 0
    assert len(names(api)) == len(broken_pairs)


def test_without_the_right_to_evict_it_says_so_and_goes_on(cluster, api, broken_pairs):
    subject = {"kind": "ServiceAccount", "name": "old", "namespace": "default"}
    access = [api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": subject})]
    for role in ("system:kube-scheduler", "system:volume-scheduler"):
        binding = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding"}
        reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}
        binding |= {"metadata": {"name": f"old:{role}"}, "roleRef": reference}
        access.append(api.create(binding | {"subjects": [subject]}))
    try:
        token = cluster.plane.token("default", "old")
        berth = cluster.start_berth(kubeconfig=cluster.plane.kubeconfig_for(token))
        cluster.shipped.start_kube_scheduler(berth)
        api.create(needs_a_pair())
        berth.wait_event("preemption is off, as Berth may not evict")
        assert wait_node(api, api.create(pod("plain", gpus=1))) == "pairs"
        assert len(names(api)) == len(broken_pairs)
    finally:
        for each in access:
            api.delete(each)


def test_a_nomination_from_before_a_restart_is_withdrawn(cluster, api):
    api.create(gpu_node("pairs", 4, island=2, in_use="0,2"))
    waiting = needs_a_pair()
    waiting["metadata"]["annotations"]["berth.dev/woken-at"] = "2026-01-01T00:00:00.000Z"
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    status = {"nominatedNodeName": "pairs", "conditions": [refused | {"message": "Berth x: no"}]}
    api.patch(api.create(waiting), {"status": status}, "status")
    cluster.start_berth()
    wait_for(lambda: not api.get(waiting)["status"].get("nominatedNodeName"), "the withdrawal")
    assert refusal_of(api.get(waiting))


def test_a_group_that_the_stock_filters_refused_preempts_with_no_further_call(api, schedule):
    """kube-scheduler ignores a wake of such a pod, and the end of a budget is no event to it."""
    api.create_all(racks(a=2))
    on = [n["metadata"]["name"] for n in api.items("Node")]
    protected = {"karpenter.sh/do-not-disrupt": "true"}
    victims = api.create_all(low(f"low-{i}", on[i], annotations=protected) for i in range(2))
    berth = schedule("decide")
    members = api.create_all(gang("urgent", 2, **URGENT))
    for member in members:
        wait_refusal(api, member)
    berth.restart()
    for victim in victims:
        api.patch(victim, {"metadata": {"annotations": dict.fromkeys(protected)}})
    for member in members:
        wait_node(api, member)
    assert "berth.dev/preempted-at" in api.get(members[0])["metadata"]["annotations"]
