"""Members that die, stall and return."""

import base64
from contextlib import ExitStack

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.lab.federation import SYSTEM
from tests.lab.wait import wait_for


def test_a_dead_members_replicas_run_elsewhere_and_return_without_a_dip(federation):
    """karmada-io/karmada 1189: 2,2 becomes 0,4, and must not stay so."""
    federation.start()
    f.deploy(federation, 4, a=1, b=1)
    f.deploy(federation, 4, "sticky", rebalance=False, a=1, b=1)
    federation.wait_ready(a=2, b=2)
    federation.wait_ready("sticky", a=2, b=2)

    federation.a.kill()
    federation.wait_ready(b=4)
    federation.wait_ready("sticky", b=4)
    f.wait_member(federation, "a", "FailedOver")

    federation.a.revive()
    with f.no_dip(federation, 4):
        f.wait_status(federation, lambda s: f.shares(s) == {"a": 2, "b": 2}, "the failback")
        federation.wait_ready(a=2, b=2)
    f.wait_member(federation, "a", "FailedOver", False)
    federation.wait_ready("sticky", b=4)


def test_a_returned_member_waits_out_the_failback_and_is_cleaned(federation):
    federation.start(failback_after="1h")
    f.deploy(federation, 4, a=1, b=1)
    f.deploy(federation, 2, "old", a=1, b=1)
    federation.wait_ready(a=2, b=2)
    federation.wait_ready("old", a=1, b=1)

    federation.a.kill()
    federation.wait_ready(b=4)
    federation.hub.delete(f.RSP, "old")
    f.wait_gone(federation.hub, f.RSP, "old")

    federation.a.revive()
    f.wait_gone(federation.a, "Deployment", "old")
    federation.wait_ready(b=4)
    assert f.shares(f.wait_settled(federation)) == {"b": 4}

    # What fits nowhere else need not wait.
    f.edit(federation, clusters=[h.share("a"), h.share("b", most=3)])
    federation.wait_ready(a=1, b=3)


def test_a_failback_waits_until_the_returned_member_has_ready_pods(federation):
    federation.start(failback_after="1h")
    f.deploy(federation, 4, a=1, b=1)
    federation.wait_ready(a=2, b=2)
    federation.a.kill()
    federation.wait_ready(b=4)
    federation.a.revive()
    federation.wait_ready(b=4)

    with f.no_dip(federation, 4):
        with federation.a.kubelet.holding():
            federation.start(failback_after="1s")
            f.wait_problem(federation, "MoveBlocked")
            wait_for(lambda: len(federation.a.bound()) == 2, "a to bind its new pods")
            f.catch_up(federation, "c")
            assert f.asked(federation) == {"a": 2, "b": 4}
        federation.wait_ready(a=2, b=2)


def test_failover_never_breaks_a_required_affinity(federation):
    federation.start()
    policy = h.policy(replicas=2, clusterAffinity=h.required("region", "eu-west"))
    federation.hub.create(h.app(replicas=0), policy)
    f.deploy(federation, 2, "anywhere", a=1, c=1)
    federation.wait_ready(c=2)
    federation.wait_ready("anywhere", a=1, c=1)

    federation.c.kill()
    federation.wait_ready("anywhere", a=2)
    f.wait_problem(federation, "NoFeasibleCluster", kind=f.POLICY)
    assert f.copies(federation) == {}


def test_a_short_outage_moves_nothing(federation):
    controller = federation.start(failover_after="1h")
    f.deploy(federation, 4, a=1, b=1)
    federation.wait_ready(a=2, b=2)
    before = f.pod_uids(federation)

    federation.b.kill()
    assert f.wait_problem(federation, "MemberUnreachable")["cluster"] == "b"
    f.wait_member(federation, "b", "Ready", False)
    assert controller.metric("berth_member_ready", cluster="b") == 0
    f.catch_up(federation)
    assert f.asked(federation) == {"a": 2}

    federation.b.revive()
    f.wait_member(federation, "b")
    assert f.shares(f.wait_settled(federation)) == {"a": 2, "b": 2}
    assert f.pod_uids(federation) == before


def test_losing_sight_of_every_member_changes_nothing(federation):
    controller = federation.start()
    f.deploy(federation, 6, a=1, b=1, c=1)
    federation.wait_ready(a=2, b=2, c=2)
    before = f.pod_uids(federation)

    with ExitStack() as stack:
        for member in federation.members.values():
            stack.enter_context(member.stalled())
        for name in federation.members:
            f.wait_member(federation, name, "Ready", False)

        def age():
            return controller.metric("berth_member_data_age_seconds", cluster="a")

        overdue = age() + 4
        wait_for(lambda: age() > overdue, "the time for a failover to pass")
        assert not any(f.holds(federation.cluster(m), "FailedOver") for m in federation.members)
        assert f.shares(federation.hub.get(f.RSP, "web")["status"]) == {"a": 2, "b": 2, "c": 2}

    for name in federation.members:
        f.wait_member(federation, name)
    f.wait_settled(federation)
    assert f.pod_uids(federation) == before
    assert f.asked(federation) == {"a": 2, "b": 2, "c": 2}


def test_a_stalled_member_delays_no_other(federation):
    federation.start(failover_after="1h")
    f.deploy(federation, 3, a=1, b=1, c=1)
    federation.wait_ready(a=1, b=1, c=1)

    def limit_in(member):
        return member.get("Deployment", "web")["spec"]["revisionHistoryLimit"]

    with federation.a.stalled():
        # Each edit is also a write to the stalled member, which would take a timeout to fail.
        for limit in range(1, 6):
            federation.hub.patch("Deployment", "web", {"spec": {"revisionHistoryLimit": limit}})
            wait_for(
                lambda n=limit: limit_in(federation.b) == limit_in(federation.c) == n,
                "the edit to reach the others",
                seconds=3,
            )
    wait_for(lambda: limit_in(federation.a) == 5, "the stalled member to catch up")


def test_a_changed_secret_takes_effect_without_a_restart(federation):
    federation.start(failover_after="1h")
    f.wait_member(federation, "a")
    name = federation.cluster("a")["spec"]["secretRef"]["name"]
    secret = federation.hub.api.get(
        {"kind": "Secret", "metadata": {"name": name, "namespace": SYSTEM}}
    )
    federation.hub.api.patch(secret, {"data": {"token": base64.b64encode(b"expired").decode()}})
    f.wait_member(federation, "a", "Ready", False)

    federation.hub.api.patch(secret, {"data": secret["data"]})
    f.deploy(federation, 2, a=1)
    federation.wait_ready(a=2)
