"""Policies become pods that the members' own schedulers bind."""

import pytest

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.lab.wait import wait_for

shared = pytest.mark.skipif(
    not h.SHARED_CASES.is_dir(), reason="../shared/cases/federation is absent"
)


def apply_shared(federation, name):
    federation.hub.kubectl("apply", "-f", h.SHARED_CASES / f"{name}.yaml")


@shared
def test_the_capacity_example_fills_the_room_that_each_member_has(federation):
    f.give_room(federation, a=5, b=3, c=2)
    federation.start()
    federation.hub.create(h.app("shop", 0))
    apply_shared(federation, "rsp-capacity")
    federation.wait_ready("shop", a=5, b=3, c=2)
    assert f.wait_settled(federation, "shop-rsp")["phase"] == "Scheduled"


@shared
def test_the_spread_example_gives_three_to_each_region(federation):
    for name in federation.members:
        labels = {"kubernetes.io/region": federation.cluster(name)["metadata"]["labels"]["region"]}
        federation.patch_cluster(name, {"metadata": {"labels": labels}})
    federation.start()
    federation.hub.create(h.app("shop", 0))
    apply_shared(federation, "policy-spread")
    f.wait_settled(federation, "shop-spread", f.POLICY)
    ready = federation.ready("shop")
    assert (ready["a"] + ready["b"], ready["c"]) == (3, 3)


@shared
def test_the_inline_example_runs_as_written(federation):
    federation.start()
    apply_shared(federation, "rsp-inline-template")
    f.wait_settled(federation, "shop-rsp")
    bound = {name: len(member.items("Pod")) for name, member in federation.members.items()}
    assert bound == {"a": 6, "b": 4, "c": 0}


def test_room_bounds_each_share_and_new_room_is_used(federation):
    f.give_room(federation, a=5, b=3, c=2)
    federation.start()
    f.deploy(federation, 12, a=3, b=1, c=1)
    federation.wait_ready(a=5, b=3, c=2)
    f.wait_problem(federation, "Unplaced")
    status = f.wait_phase(federation, "PartialSchedule")
    assert (status["desired"], status["placed"]) == (12, 10)

    federation.c.patch("Node", "c-0", {"status": {"allocatable": {"cpu": "1"}}}, "status")
    federation.wait_ready(a=5, b=3, c=4)
    f.wait_phase(federation, "Scheduled")


def test_regions_get_equal_shares_however_many_clusters_they_have(federation):
    federation.start()
    policy = h.policy(replicas=8, topologySpreadConstraints=[h.skew("region")])
    federation.hub.create(h.app(replicas=0), policy)
    federation.wait_ready(a=2, b=2, c=4)

    federation.hub.kubectl("scale", "propagationpolicy/web", "--replicas=4")
    federation.wait_ready(a=1, b=1, c=2)


def test_an_inline_template_needs_no_workload_on_the_hub(federation):
    federation.start()
    federation.hub.create(f.preference(3, a=2, c=1, spec={"targetTemplate": h.app()}))
    federation.wait_ready(a=2, c=1)
    assert federation.hub.items("Deployment") == []
    assert list(f.copies(federation)) == ["a", "c"]


def test_a_member_that_joins_later_gets_its_share(unjoined):
    unjoined.join("a")
    unjoined.start()
    f.deploy(unjoined, 4, **{"*": 1})
    unjoined.wait_ready(a=4)
    unjoined.join("b")
    unjoined.wait_ready(a=2, b=2)


def test_a_policy_waits_for_its_workload(federation):
    federation.start()
    federation.hub.create(f.preference(2, a=1))
    f.wait_phase(federation, "NoTarget")
    federation.hub.create(h.app(replicas=0))
    federation.wait_ready(a=2)


def test_an_edit_of_the_workload_reaches_every_member(federation):
    federation.start()
    f.deploy(federation, 2, a=1, b=1)
    federation.wait_ready(a=1, b=1)
    federation.hub.kubectl("set", "image", "deployment/web", "main=pause:2")

    def images():
        pods = federation.a.bound() + federation.b.bound()
        return [pod["spec"]["containers"][0]["image"] for pod in pods]

    wait_for(lambda: images() == ["pause:2"] * 2, "the new image to roll out")


def test_retained_counts_are_left_to_the_members_autoscalers(federation):
    federation.start()
    f.deploy(federation, 4, a=1, b=1, spec={"retainReplicas": True})
    federation.wait_ready(a=2, b=2)
    federation.a.patch("Deployment", "web", {"spec": {"replicas": 5}}, "scale")
    federation.hub.patch("Deployment", "web", {"spec": {"revisionHistoryLimit": 3}})
    wait_for(
        lambda: {c["spec"]["revisionHistoryLimit"] for c in f.copies(federation).values()} == {3},
        "the edit to arrive",
    )
    assert f.asked(federation) == {"a": 5, "b": 2}
