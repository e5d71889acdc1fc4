"""Input that a hub will store, but that Berth must not be led astray by."""

import pytest

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.lab.federation import SYSTEM
from tests.lab.wait import wait_for


@pytest.mark.parametrize(
    ("path", "value"), [("/metadata/annotations", ["a"]), ("/metadata/labels", "x"), ("x", 1)]
)
def test_a_broken_override_holds_its_workload_and_no_other(federation, path, value):
    federation.start()
    federation.hub.create(f.config_map(a="1"), f.configured(), f.preference(1, a=1))
    federation.wait_ready(a=1)
    patch = [{"operator": "add", "path": path, "value": value}]
    selectors = [{"apiVersion": "v1", "kind": "ConfigMap"}]
    federation.hub.create(h.override({}, selectors=selectors, plaintext=patch))
    f.wait_problem(federation, "Invalid")
    f.catch_up(federation)
    assert federation.ready() == {"a": 1}
    assert federation.a.get("ConfigMap", "settings")["data"] == {"a": "1"}


def test_a_second_name_for_a_member_is_never_ready(federation):
    federation.start()
    federation.hub.create(h.app(replicas=0), h.preference(3, rebalance=True))
    federation.wait_ready(a=1, b=1, c=1)
    pods = f.pod_uids(federation)
    first = federation.cluster("a")
    federation.hub.api.create(first | {"metadata": {"name": "a2", "namespace": SYSTEM}})
    f.wait_member(federation, "a2", "FailedOver")
    assert "the same cluster as a" in str(federation.cluster("a2")["status"]["conditions"])
    f.catch_up(federation)
    assert f.pod_uids(federation) == pods


def test_an_edit_of_the_result_is_left_alone_and_has_no_effect(federation):
    federation.start()
    f.deploy(federation, 2, a=1)
    f.wait_settled(federation)
    elsewhere = {"placement": {"clusters": [{"name": "b"}]}}
    f.edit(federation, kind="FederatedDeployment", **elsewhere)
    assert "has no effect" in f.wait_problem(federation, "NotHonoured")["message"]
    assert elsewhere.items() <= federation.hub.get("FederatedDeployment", "web")["spec"].items()
    assert f.asked(federation) == {"a": 2}

    federation.hub.delete(f.RSP, "web")
    f.wait_gone(federation.hub, f.RSP)
    assert f.copies(federation) == {}
    assert federation.hub.items("FederatedDeployment") == []


def test_a_count_in_an_override_is_reported(federation):
    federation.start()
    count = [{"clusterName": "a", "clusterOverrides": [{"path": "/spec/replicas", "value": 5}]}]
    spec = {"template": h.app(), "placement": {"clusters": [{"name": "a"}]}, "overrides": count}
    federation.hub.create(
        o.obj("types.kubefed.io/v1beta1", "FederatedDeployment", "web", spec=spec)
    )
    problem = f.wait_problem(federation, "NotHonoured", kind="FederatedDeployment")
    assert "/spec/replicas" in problem["message"]


def test_a_count_that_an_autoscaler_set_survives_a_move(federation):
    federation.start()
    f.deploy(federation, 2, a=1, spec={"retainReplicas": True})
    federation.wait_ready(a=2)
    federation.a.patch("Deployment", "web", {"spec": {"replicas": 6}})
    federation.wait_ready(a=6)
    f.wait_status(federation, lambda status: status["ready"] == 6, "6 ready")
    with f.no_dip(federation, 6):
        f.edit(federation, clusters=h.weights(b=1))
        federation.wait_ready(b=6)
    f.wait_status(federation, lambda status: status["desired"] == 2, "its own total")
    assert f.asked(federation) == {"b": 6}


def test_deletions_finish_when_no_member_can_be_reached(federation):
    federation.start()
    f.deploy(federation, 1, a=1)
    f.wait_settled(federation)
    federation.hub.purge("Secret", SYSTEM)
    f.wait_member(federation, "a", value=False)
    federation.hub.delete(f.RSP, "web")
    f.wait_gone(federation.hub, f.RSP)
    assert federation.ready() == {"a": 1}


def test_a_count_that_an_autoscaler_set_fails_over(federation):
    federation.start()
    f.deploy(federation, 2, a=1, c=1, spec={"retainReplicas": True})
    federation.wait_ready(a=1, c=1)
    federation.c.patch("Deployment", "web", {"spec": {"replicas": 4}})
    f.wait_status(federation, lambda status: status["ready"] == 5, "5 ready")
    federation.c.kill()
    federation.wait_ready(a=5)


def test_what_the_pods_need_is_preserved_whatever_is_deleted_first(federation):
    federation.start()
    preference = f.preference(1, a=1, spec={"preserveResourcesOnDeletion": True})
    federation.hub.create(f.config_map(a="1"), f.configured(), preference)
    f.wait_settled(federation)
    f.edit(federation, clusters=h.weights(b=1))
    f.wait_gone(federation.a, "ConfigMap", "settings")
    f.wait_settled(federation)

    federation.hub.delete("ConfigMap", "settings")
    wait_for(lambda: not federation.b.items("ConfigMap", f.HUB_LABEL), "it to be let go")
    assert federation.b.get("ConfigMap", "settings")["data"] == {"a": "1"}


def test_a_rejected_template_does_not_hold_up_the_count(federation):
    federation.start()
    federation.hub.create(f.preference(3, a=1, spec={"targetTemplate": h.app()}))
    federation.wait_ready(a=3)
    f.edit(federation, targetTemplate={"spec": {"minReadySeconds": -1}})
    f.wait_problem(federation, "Rejected")
    f.edit(federation, totalReplicas=1)
    federation.wait_ready(a=1)


def test_a_member_that_hides_its_deployments_is_not_ready(federation):
    roles = federation.a.api.items("ClusterRole", namespace=None)
    (role,) = (r for r in roles if r["metadata"]["name"].startswith("berth-hub-"))
    for rule in role["rules"]:
        rule["resources"] = [r for r in rule["resources"] if r != "deployments"]
    federation.a.api.patch(role, {"rules": [rule for rule in role["rules"] if rule["resources"]]})
    federation.start()
    says = "forbids Berth to list and watch deployments"
    wait_for(lambda: says in str(federation.cluster("a").get("status")), "the cause")
    assert not f.holds(federation.cluster("a"), "Ready")
