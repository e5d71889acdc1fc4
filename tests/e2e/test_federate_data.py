"""A bound claim holds its workload in its member."""

import pytest

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.lab.objects import STORAGE_CLASS, claim


@pytest.fixture(autouse=True)
def local_volumes(federation):
    storage_class = o.obj(
        "storage.k8s.io/v1",
        "StorageClass",
        STORAGE_CLASS,
        provisioner="kubernetes.io/no-provisioner",
        volumeBindingMode="WaitForFirstConsumer",
    )
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": STORAGE_CLASS,
        "hostPath": {"path": "/data"},
    }
    volumes = [o.obj("v1", "PersistentVolume", f"pv{i}", spec=spec) for i in range(3)]
    for member in federation.members.values():
        member.api.create_all([storage_class, *volumes])


def deploy_database(federation):
    spec = {
        "serviceName": "db",
        "volumeClaimTemplates": [claim("data", "1Gi")],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete", "whenScaled": "Retain"},
    }
    federation.hub.create(h.app("db", 3, "StatefulSet", spec=spec), h.policy("db", "StatefulSet"))
    federation.wait_ready("db", a=1, b=1, c=1)


def claims(federation):
    members = federation.members.values()
    return {c["metadata"]["uid"] for m in members for c in m.items("PersistentVolumeClaim")}


def test_no_taint_drain_or_unjoin_moves_a_database_until_its_policy_allows(federation):
    federation.start()
    deploy_database(federation)
    before = f.pod_uids(federation, "db"), claims(federation)

    f.taint(federation, "a")
    problem = f.wait_problem(federation, "HeldByData", "db", f.POLICY)
    assert "a: its data holds it here (taint maintenance" in problem["message"]
    assert "(its data holds it)" in federation.berth("drain", "b", status=1)
    assert "HeldByData" in federation.berth("unjoin", "a", "--timeout=2s", status=1)
    f.catch_up(federation, "c")
    assert f.asked(federation, "db", "StatefulSet") == {"a": 1, "b": 1, "c": 1}
    assert (f.pod_uids(federation, "db"), claims(federation)) == before

    f.edit(federation, "db", f.POLICY, moveWithoutData=True)
    federation.wait_ready("db", c=3)
    federation.unjoin("a")


def test_a_lower_count_deletes_no_claim(federation):
    federation.start()
    deploy_database(federation)
    before = claims(federation)
    federation.hub.patch("StatefulSet", "db", {"spec": {"replicas": 0}})
    federation.wait_ready("db")
    f.catch_up(federation)
    assert f.asked(federation, "db", "StatefulSet") == {"a": 0, "b": 0, "c": 0}
    federation.hub.patch("StatefulSet", "db", {"spec": {"replicas": 3}})
    federation.wait_ready("db", a=1, b=1, c=1)
    assert claims(federation) == before


def test_a_deployment_with_a_claim_waits_out_an_outage_under_any_leader(federation):
    federation.start()
    tiers = [{"clusterNames": ["a"]}, {"clusterNames": ["b"]}]
    federation.hub.create(claim("data", "1Gi"), h.app("wiki", claims=["data"]))
    federation.hub.create(h.policy("wiki", tiers=tiers))
    f.wait_settled(federation, "wiki", f.POLICY)
    pods = f.pod_uids(federation, "wiki")

    federation.a.kill()
    assert "failed over" in f.wait_problem(federation, "HeldByData", "wiki", f.POLICY)["message"]
    federation.start()
    f.catch_up(federation, "b")
    assert f.copies(federation, "wiki") == {}

    federation.a.revive()
    f.wait_member(federation, "a", "FailedOver", False)
    f.wait_settled(federation, "wiki", f.POLICY)
    assert f.pod_uids(federation, "wiki") == pods


def test_prune_deletes_an_orphan_with_data_only_by_force(federation):
    federation.start()
    deploy_database(federation)
    f.edit(federation, "db", f.POLICY, resourceSelectors=[h.target("bd", "StatefulSet")])
    f.wait_problem(federation, "Orphaned", "db", f.POLICY)
    assert "it has a bound claim" in federation.berth("prune", "--delete", status=1)
    assert len(f.copies(federation, "db", "StatefulSet")) == 3
    federation.berth("prune", "--delete", "--force")
    federation.wait_ready("db")


def test_a_deployment_that_is_scaled_to_zero_comes_back_to_its_claim(federation):
    federation.start()
    tiers = [{"clusterNames": ["a"]}, {"clusterNames": ["b"]}]
    federation.hub.create(claim("data", "1Gi"), h.app("wiki", 1, claims=["data"]))
    federation.hub.create(h.policy("wiki", tiers=tiers))
    federation.wait_ready("wiki", a=1)
    f.taint(federation, "a")
    federation.hub.patch("Deployment", "wiki", {"spec": {"replicas": 0}})
    federation.wait_ready("wiki")
    federation.hub.patch("Deployment", "wiki", {"spec": {"replicas": 1}})
    federation.wait_ready("wiki", a=1)
    assert f.wait_problem(federation, "HeldByData", "wiki", f.POLICY)["cluster"] == "a"
    assert len(claims(federation)) == 1


def test_a_database_is_adopted_where_its_data_is(federation):
    federation.c.create_namespace()
    federation.c.create(claim("data", "1Gi"), h.app("wiki", 1, claims=["data"]))
    federation.wait_ready("wiki", c=1)
    federation.start()
    adopting = f.preference(1, "wiki", spec={"conflictResolution": "Overwrite"}, a=100, c=1)
    federation.hub.create(claim("data", "1Gi"), h.app("wiki", 1, claims=["data"]), adopting)
    assert f.wait_problem(federation, "HeldByData", "wiki")["cluster"] == "c"
    f.wait_settled(federation, "wiki")
    assert f.asked(federation, "wiki") == {"c": 1}
