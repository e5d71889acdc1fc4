"""Replicas that a member cannot run go to one that can, and the status says why."""

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.lab.placement import refusal_of
from tests.lab.wait import wait_for


def limits(federation):
    clusters = federation.hub.get("FederatedDeployment", "web")["status"]["clusters"]
    return {c["name"]: c["limit"]["replicas"] for c in clusters if "limit" in c}


def test_replicas_that_lose_their_room_move_at_once(federation):
    federation.start(move_pending_after="1h")
    f.deploy(federation, 4, rebalance=False, a=1, b=1)
    federation.wait_ready(a=2, b=2)
    federation.b.patch("Node", "b-0", {"spec": {"unschedulable": True}})
    federation.b.api.delete(federation.b.bound()[0])
    federation.wait_ready(a=3, b=1)


def test_replicas_that_stay_unscheduled_move_until_the_next_edit(federation):
    federation.start(move_pending_after="2s")
    with federation.b.scheduler.frozen():
        f.deploy(federation, 4, a=1, b=1)
        federation.wait_ready(a=4)
        assert f.wait_problem(federation, "StuckPending")["cluster"] == "b"
        assert limits(federation) == {"b": 0}
    with f.no_dip(federation, 4):
        f.edit(federation, totalReplicas=6)
        federation.wait_ready(a=3, b=3)


def test_another_workloads_stuck_pods_are_not_counted(federation):
    """kubewharf/kubeadmiral 96: five stuck pods under the same selector made the room -3."""
    a = federation.a
    federation.start(move_pending_after="2s")
    f.deploy(federation, 4, a=1, b=1)
    federation.wait_ready(a=2, b=2)
    before = f.pod_uids(federation)

    stuck = h.app(replicas=5, nodeSelector={"pool": "none"})
    a.create(stuck | {"metadata": {"name": "stuck"}})
    wait_for(lambda: sum(bool(refusal_of(p)) for p in a.items("Pod")) == 5, "five stuck pods")
    # These get stuck later, so once they have moved the others' time is up too.
    with federation.c.scheduler.frozen():
        f.deploy(federation, 2, "later", b=1, c=1)
        federation.wait_ready("later", b=2)

    assert f.shares(f.wait_settled(federation)) == f.asked(federation) == {"a": 2, "b": 2}
    assert limits(federation) == {}
    assert f.pod_uids(federation) == before


def test_a_quota_bounds_a_share_and_is_reported(federation):
    federation.b.create_namespace()
    federation.b.create(o.quota({"pods": "1"}))
    wait_for(lambda: federation.b.get("ResourceQuota", "team")["status"], "the quota to be counted")
    federation.start()
    clusters = [h.share("a", most=2), h.share("b")]
    federation.hub.create(h.app(replicas=0), h.preference(4, clusters=clusters))
    federation.wait_ready(a=2, b=1)
    assert f.wait_problem(federation, "QuotaExceeded")["cluster"] == "b"

    federation.b.delete("ResourceQuota", "team")
    federation.wait_ready(a=2, b=2)


def test_a_write_that_rbac_denies_is_reported_and_its_replicas_move(federation):
    for role in federation.b.api.items("ClusterRole"):
        if "berth" in role["metadata"]["name"]:
            for rule in role["rules"]:
                if "deployments" in rule.get("resources", []):
                    rule["verbs"] = ["get", "list", "watch"]
            federation.b.api.patch(role, {"rules": role["rules"]})
    federation.start(move_pending_after="2s")
    f.deploy(federation, 4, a=1, b=1)
    assert f.wait_problem(federation, "Forbidden")["cluster"] == "b"
    federation.wait_ready(a=4)


def test_an_api_version_that_a_member_lacks_is_reported(federation):
    spec = {"scaleTargetRef": h.target(), "maxReplicas": 5}
    autoscaler = o.obj("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec)
    policy = h.policy(replicas=2, clusters=h.weights(a=1, b=1))
    policy["spec"]["resourceSelectors"].append(
        {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "name": "web"}
    )
    federation.b.kill()
    federation.b.revive("--runtime-config=autoscaling/v2=false")
    try:
        federation.start()
        federation.hub.create(h.app(replicas=0), autoscaler, policy)
        problem = f.wait_problem(federation, "MissingAPI", kind=f.POLICY)
        assert problem["cluster"] == "b"
        assert "autoscaling/v2" in problem["message"]
        f.wait_copy(federation.a, "HorizontalPodAutoscaler")
        assert f.holds(federation.cluster("b"), "Ready")
    finally:
        federation.b.kill()
