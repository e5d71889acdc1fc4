"""The controller removes what it made, and harms nothing else."""

import pytest

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.lab import ROOT
from tests.lab.wait import wait_for


def test_a_name_that_is_taken_is_a_conflict_until_the_policy_adopts_it(federation):
    federation.a.create_namespace()
    federation.a.create(h.app(replicas=1))
    theirs = federation.a.get("Deployment", "web")["metadata"]["uid"]
    federation.start()
    f.deploy(federation, 3, a=1)
    assert f.wait_problem(federation, "Conflict")["cluster"] == "a"
    assert federation.a.get("Deployment", "web")["metadata"]["generation"] == 1

    f.edit(federation, conflictResolution="Overwrite")
    federation.wait_ready(a=3)
    metadata = federation.a.get("Deployment", "web")["metadata"]
    assert metadata["uid"] == theirs
    assert f.HUB_LABEL in metadata["labels"]


def test_what_runs_is_adopted_and_then_moved_to_where_the_policy_wants_it(federation):
    federation.c.create_namespace()
    federation.c.create(h.app(replicas=1))
    federation.start()
    f.deploy(federation, 1, spec={"conflictResolution": "Overwrite"}, a=100, c=1)
    federation.wait_ready(a=1)
    f.wait_gone(federation.c, "Deployment")


def test_no_pod_starts_beside_a_conflict_and_cleanup_spares_it(federation):
    federation.a.create_namespace()
    federation.a.create(f.config_map(owner="member"))
    federation.start()
    federation.hub.create(f.config_map(owner="hub"), f.configured(), f.preference(2, a=1, b=1))
    assert "settings" in f.wait_problem(federation, "Conflict")["message"]
    f.wait_copy(federation.b, "Deployment")
    f.catch_up(federation)
    assert not federation.a.get("Deployment", "web")

    federation.hub.delete(f.RSP, "web")
    f.wait_gone(federation.hub, f.RSP)
    assert federation.a.get("ConfigMap", "settings")["data"] == {"owner": "member"}


def test_deleting_a_policy_removes_its_copies_but_not_what_another_needs(federation):
    hub = federation.hub
    federation.start()
    hub.create(f.config_map(), f.service(), f.configured(), f.preference(2, a=1, b=1))
    hub.create(f.configured("api"), f.preference(1, "api", a=1))
    f.wait_settled(federation)
    f.wait_settled(federation, "api")
    assert hub.get(f.RSP, "web")["metadata"]["finalizers"] == ["berth.dev/cleanup"]
    settings = federation.a.get("ConfigMap", "settings")["metadata"]["uid"]

    hub.kubectl("delete", "rsp", "web", "--timeout=30s")
    assert f.copies(federation) == f.copies(federation, kind="Service") == {}
    assert federation.b.names("ConfigMap") == []
    assert federation.a.get("ConfigMap", "settings")["metadata"]["uid"] == settings
    assert hub.names("FederatedDeployment") == ["api"]
    assert hub.names("Deployment") == ["api", "web"]


def test_deleting_the_workload_removes_its_copies(federation):
    federation.start()
    f.deploy(federation, 2, a=1, b=1)
    federation.wait_ready(a=1, b=1)
    federation.hub.delete("Deployment", "web")
    f.wait_phase(federation, "NoTarget")
    federation.wait_ready()


@pytest.mark.parametrize("deleted", [f.RSP, "Deployment"])
def test_preserved_copies_go_on_running_without_the_label(federation, deleted):
    federation.start()
    keep = {"preserveResourcesOnDeletion": True}
    federation.hub.create(f.config_map(), f.configured(), f.preference(2, a=1, spec=keep))
    f.wait_settled(federation)
    before = f.pod_uids(federation)

    federation.hub.delete(deleted, "web")
    f.wait_gone(federation.hub, deleted)
    for kind in ("Deployment", "ConfigMap"):
        wait_for(lambda k=kind: not federation.a.items(k, f.HUB_LABEL), f"the {kind} to be let go")
    f.catch_up(federation)
    assert f.pod_uids(federation) == before
    assert federation.a.names("ConfigMap") == ["settings"]


def test_deleting_a_preference_restores_the_templates_count(federation):
    """kubernetes-retired/kubefed 1066: 3,3,3 must become 1,1,1 again."""
    federation.start()
    spec = {"template": {"spec": h.app()["spec"]}, "placement": {"clusterSelector": {}}}
    federation.hub.create(
        o.obj("types.kubefed.io/v1beta1", "FederatedDeployment", "web", spec=spec)
    )
    federation.wait_ready(a=1, b=1, c=1)
    federation.hub.create(f.preference(9, **{"*": 1}))
    federation.wait_ready(a=3, b=3, c=3)
    with f.no_dip(federation, 3):
        federation.hub.delete(f.RSP, "web")
        federation.wait_ready(a=1, b=1, c=1)
    assert federation.hub.get("FederatedDeployment", "web")["metadata"]["generation"] == 1

    federation.hub.delete("FederatedDeployment", "web")
    federation.wait_ready()


def test_a_scale_up_undoes_an_addition_to_a_field_that_berth_sets_whole(federation):
    selector = {"kubernetes.io/hostname": "a-0"}
    federation.hub.create(h.app(replicas=0, nodeSelector=selector), f.preference(1, a=1))
    federation.start()
    federation.wait_ready(a=1)
    edit = {"spec": {"template": {"spec": {"nodeSelector": {"disk": "gone"}}}}}
    federation.a.patch("Deployment", "web", edit)
    f.edit(federation, totalReplicas=2)
    wait_for(lambda: f.asked(federation) == {"a": 2}, "the scale-up")
    template = federation.a.get("Deployment", "web")["spec"]["template"]
    assert template["spec"]["nodeSelector"] == selector


def test_nothing_goes_into_a_system_namespace(federation):
    federation.hub.namespace = "kube-public"
    federation.start()
    f.deploy(federation, 1, a=1)
    assert "kube-" in f.wait_phase(federation, "Invalid")["problems"][0]["message"]
    assert federation.a.api.items("Deployment", namespace="kube-public") == []


def test_a_policy_acts_only_in_its_own_namespace(federation):
    federation.hub.create(h.app(replicas=0))
    federation.hub.namespace = "default"
    federation.start()
    federation.hub.create(f.preference(1, a=1))
    f.wait_phase(federation, "NoTarget")
    assert federation.a.api.items("Deployment", namespace=None) == []


def test_an_override_that_fails_leaves_what_runs(federation):
    federation.start()
    f.deploy(federation, 2, a=1, b=1)
    federation.wait_ready(a=1, b=1)
    patch = [{"operator": "replace", "path": "/spec/absent/field", "value": "x"}]
    federation.hub.create(h.override({"clusterNames": ["a"]}, plaintext=patch))
    assert "/spec/absent/field" in f.wait_problem(federation, "Invalid")["message"]
    f.edit(federation, clusters=h.weights(a=1))
    f.wait_phase(federation, "Invalid")
    f.catch_up(federation)
    assert f.asked(federation) == {"a": 1, "b": 1}

    federation.hub.delete("OverridePolicy", "web")
    federation.wait_ready(a=2)


def test_a_policy_that_breaks_the_gate_leaves_what_runs(federation):
    federation.start("--rules", ROOT / "manifests/gate/rules.yaml")
    f.deploy(federation, 2, a=1, b=1)
    federation.wait_ready(a=1, b=1)
    federation.hub.patch("Deployment", "web", {"metadata": {"labels": {"data-class": "payments"}}})
    assert "payments-stay-compliant" in f.wait_problem(federation, "Invalid")["message"]
    f.edit(federation, totalReplicas=6)
    f.wait_phase(federation, "Invalid")
    f.catch_up(federation)
    assert f.asked(federation) == {"a": 1, "b": 1}
