"""A slip or a restore leaves what runs, reports it, and lets `berth prune` delete it."""

import json
from contextlib import contextmanager

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.lab.objects import SPREAD, ZONE, pod, zoned_nodes
from tests.lab.wait import wait_for


def only_in(*names):
    return {"clusterAffinity": {o.REQUIRED: {"clusterNames": names}}}


def test_a_slip_in_a_selector_leaves_the_service_running_until_it_is_pruned(federation):
    controller = federation.start()
    federation.hub.create(h.app(replicas=3), f.service(), h.policy())
    federation.wait_ready(a=1, b=1, c=1)
    pods = f.pod_uids(federation)

    f.edit(federation, kind=f.POLICY, resourceSelectors=[h.target("wbe")])
    assert "no longer selects" in f.wait_problem(federation, "Orphaned", kind=f.POLICY)["message"]
    f.wait_member(federation, "c", "Orphans")
    f.catch_up(federation)
    assert f.pod_uids(federation) == pods
    assert len(f.copies(federation, kind="Service")) == 3
    assert controller.metric("berth_member_orphans") == 3
    assert f"a has orphans: Deployment {federation.namespace}/web" in federation.berth(
        "get", "clusters"
    )
    assert "Deployment/web   1 of 1" in federation.berth("get", "orphans")
    assert f.orphans(federation) == [(name, "Deployment", "web") for name in "abc"]
    assert f.pod_uids(federation) == pods

    assert "not an orphan" in federation.berth("prune", "deployment/wbe", "--delete", status=2)
    assert "deleted" in federation.berth("prune", "deployment/web", "--cluster=c", "--delete")
    f.wait_gone(federation.c, "Service")
    federation.wait_ready(a=1, b=1)

    f.edit(federation, kind=f.POLICY, resourceSelectors=[h.target()])
    federation.wait_ready(a=1, b=1, c=1)
    f.wait_member(federation, "a", "Orphans", False)
    assert len(f.pod_uids(federation) & pods) == 2
    assert f.removals(controller) == {("c", "Service", "Unneeded")}


def test_a_slip_in_a_clusters_name_leaves_its_full_copy(federation):
    controller = federation.start()
    federation.hub.create(h.app(replicas=2), h.policy(duplicated=True, **only_in(*"abc")))
    federation.wait_ready(a=2, b=2, c=2)
    pods = f.pod_uids(federation)

    f.edit(federation, kind=f.POLICY, placement=only_in("a", "bb", "cc"))
    assert "excluded by name" in f.wait_problem(federation, "Orphaned", kind=f.POLICY)["message"]
    f.catch_up(federation)
    assert f.orphans(federation) == [(name, "Deployment", "web") for name in "bc"]
    assert f.pod_uids(federation) == pods
    assert f.removals(controller) == set()

    federation.berth("prune", "--delete")
    federation.wait_ready(a=2)
    f.wait_status(federation, lambda s: "problems" not in s, "no problem", kind=f.POLICY)


def test_every_removal_is_logged_with_its_reason(federation):
    controller = federation.start()
    f.deploy(federation, 3, a=1)
    federation.wait_ready(a=3)
    f.edit(federation, totalReplicas=2)
    federation.wait_ready(a=2)
    f.edit(federation, clusters=h.weights(b=1))
    federation.wait_ready(b=2)
    federation.hub.delete(f.RSP, "web")
    federation.wait_ready()
    assert f.removals(controller) == {
        ("a", "Deployment", "CountLowered"),
        ("a", "Deployment", "Replaced"),
        ("b", "Deployment", "PolicyDeleted"),
    }


def test_a_hub_that_lost_its_objects_keeps_and_reports_their_copies(federation):
    hub = federation.hub
    federation.start()
    f.deploy(federation, 2, a=1, c=1)
    f.deploy(federation, 1, "keep", a=1, spec={"preserveResourcesOnDeletion": True})
    for name in ("web", "keep"):
        f.wait_settled(federation, name)
    pods = f.pod_uids(federation)

    federation.stop()
    for kind in (f.RSP, "Deployment", "FederatedDeployment"):
        hub.purge(kind, hub.namespace)
    controller = federation.start()
    assert "has no record" in controller.wait_event("orphaned")["why"]
    f.catch_up(federation)
    expected = [("a", "Deployment", "keep"), ("a", "Deployment", "web"), ("c", "Deployment", "web")]
    assert f.orphans(federation) == expected

    f.deploy(federation, 2, a=1, c=1)
    f.wait_settled(federation)
    assert f.pod_uids(federation) == pods
    assert f.orphans(federation) == expected[:1]


def test_a_restored_count_scales_nothing_down_until_a_user_says_so(federation):
    hub = federation.hub
    federation.start()
    f.deploy(federation, 6, a=1, b=1)
    f.wait_settled(federation)
    federation.stop()
    for kind in (f.RSP, "Deployment", "FederatedDeployment"):
        hub.purge(kind, hub.namespace)
    f.deploy(federation, 2, a=1, b=1)

    federation.start()
    assert "was 6 and is now 2" in f.wait_problem(federation, "Orphaned")["message"]
    f.catch_up(federation)
    assert f.asked(federation) == {"a": 3, "b": 3}
    assert "scaled down to 1" in federation.berth("prune", "--delete")
    federation.wait_ready(a=1, b=1)
    f.wait_status(federation, lambda status: "problems" not in status, "no problem")


def test_a_workload_that_is_deleted_while_no_controller_runs_is_cleaned_up(federation):
    federation.start()
    f.deploy(federation, 2, a=1, b=1)
    f.wait_settled(federation, kind="FederatedDeployment")
    federation.stop()
    federation.hub.delete("Deployment", "web")
    controller = federation.start()
    federation.wait_ready()
    assert ("a", "Deployment", "WorkloadDeleted") in f.removals(controller)


def test_a_config_map_stays_while_a_template_or_any_pod_names_it(federation):
    federation.start()
    federation.hub.create(f.config_map(a="1"), f.configured(), f.preference(1, a=1))
    f.wait_settled(federation)
    federation.hub.delete("ConfigMap", "settings")
    assert "need it" in f.wait_problem(federation, "Orphaned")["message"]
    assert "kept: pods there need it" in federation.berth("prune", "--delete", status=1)

    volumes = f.configured()["spec"]["template"]["spec"]["volumes"]
    federation.a.create(pod("local", scheduler="default-scheduler", volumes=volumes))
    federation.hub.delete(f.RSP, "web")
    f.wait_gone(federation.hub, f.RSP)
    f.catch_up(federation)
    assert federation.a.get("ConfigMap", "settings")["data"] == {"a": "1"}
    federation.a.delete("Pod", "local")
    f.wait_gone(federation.a, "ConfigMap", "settings")


def writes_to_members(federation, status=0):
    writes = json.loads(federation.berth("federate", "--dry-run", "-ojson", status=status))[
        "writes"
    ]
    return [w for w in writes if w["cluster"]]


@contextmanager
def admitting_only(member, expression):
    rule = {"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"operations": ["UPDATE"]}]},
        "validations": [{"expression": expression, "message": "not admitted"}],
    }
    common = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "only"}}
    binding = {"policyName": "only", "validationActions": ["Deny"]}
    guards = [
        member.api.create(common | {"kind": "ValidatingAdmissionPolicy", "spec": policy}),
        member.api.create(common | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding}),
    ]
    try:
        yield
    finally:
        for guard in guards:
            member.api.delete(guard)


def test_a_dry_run_has_the_member_judge_a_new_count_but_not_on_an_old_template(federation):
    for member in (federation.a, federation.b):
        member.set_nodes(*zoned_nodes(x=1, y=1))
    app = h.app(replicas=0, hostname="old", annotations={SPREAD: ZONE})
    federation.hub.create(app, f.preference(2, a=1, b=1))
    federation.start()
    f.wait_settled(federation)
    federation.stop()

    def is_in_force():
        try:
            federation.a.kubectl("label", "deployment/web", "probe=1", "--dry-run=server")
        except RuntimeError as error:
            return "not admitted" in str(error)

    f.edit(federation, totalReplicas=6)
    on_the_new_template = "!has(object.spec.template.spec.hostname)"
    in_another_test = f"request.namespace != '{federation.namespace}'"
    with admitting_only(federation.a, f"{in_another_test} || {on_the_new_template}"):
        wait_for(is_in_force, "the policy to be in force")
        refused = [w for w in writes_to_members(federation, status=1) if w.get("refusal")]
        assert {(w["cluster"], w["verb"]) for w in refused} == {("a", "scale")}
        fix = {"spec": {"template": {"spec": {"hostname": None}}}}
        federation.hub.patch("Deployment", "web", fix)
        assert any(w["restartsPods"] for w in writes_to_members(federation, status=0))


def test_a_dry_run_shows_each_step_and_writes_nothing(federation):
    federation.hub.create(f.config_map(), f.configured(), f.preference(2, a=1))
    steps = [(w["cluster"], w["verb"], w["kind"]) for w in writes_to_members(federation)]
    assert steps == [("a", "create", kind) for kind in ("Namespace", "ConfigMap", "Deployment")]
    assert "(hub)" in federation.berth("federate", "--dry-run")
    assert not federation.a.get("Namespace", federation.namespace)
    assert "finalizers" not in federation.hub.get(f.RSP, "web")["metadata"]

    federation.start()
    f.wait_settled(federation)
    federation.stop()
    assert writes_to_members(federation) == []
    pods = f.pod_uids(federation)

    federation.hub.patch("Deployment", "web", {"spec": {"template": {"spec": {"hostname": "x"}}}})
    (write,) = writes_to_members(federation)
    assert (write["verb"], write["restartsPods"]) == ("update", True)

    f.edit(federation, clusters=h.weights(b=1))
    steps = [(w["cluster"], w["verb"], w["kind"]) for w in writes_to_members(federation)]
    assert steps[-3:] == [
        ("b", "create", "Deployment"),
        ("a", "delete", "Deployment"),
        ("a", "delete", "ConfigMap"),
    ]
    federation.b.create_namespace()
    federation.b.create(h.app(replicas=0))
    assert "is not Berth's" in writes_to_members(federation, status=1)[-1]["refusal"]
    assert federation.b.names("ConfigMap") == []
    assert f.pod_uids(federation) == pods


def test_a_rebuilt_hub_adopts_its_old_copies_without_restarting_a_pod(federation):
    hub = federation.hub

    def create():
        hub.create(f.config_map(), f.configured(), f.preference(3, a=2, b=1))
        hub.create(f.job("batch", 1, 0), f.preference(1, "batch", "Job", a=1))

    federation.start()
    create()
    f.wait_settled(federation)
    federation.wait_ready("batch", a=1)
    pods = f.pod_uids(federation) | f.pod_uids(federation, "batch")

    # A new hub differs from this one in its objects' UIDs and in the label that it looks for.
    federation.stop()
    for kind in (f.RSP, "Deployment", "Job", "ConfigMap", "FederatedDeployment", "FederatedJob"):
        hub.purge(kind, hub.namespace)
    for member in (federation.a, federation.b):
        for kind in ("Deployment", "ConfigMap", "Job"):
            for copy in member.items(kind, f.HUB_LABEL):
                member.api.patch(copy, {"metadata": {"labels": {f.HUB_LABEL: "old-hub"}}})
    create()

    assert "--adopt-from old-hub" in federation.join("a")
    arguments = ("join", "a", f"--member-kubeconfig={federation.a.kubeconfig}")
    assert 'did you mean "old-hub"' in federation.berth(
        *arguments, "--adopt-from=old-hob", status=2
    )
    assert "adopted 3 objects" in federation.join("a", "--adopt-from=old-hub")
    federation.join("b", "--adopt-from=old-hub")
    assert {(w["verb"], w["restartsPods"]) for w in writes_to_members(federation)} == {
        ("update", False)
    }

    controller = federation.start()
    for name in ("web", "batch"):
        f.wait_settled(federation, name)
    wait_for(lambda: writes_to_members(federation) == [], "nothing more to write")
    assert f.pod_uids(federation) | f.pod_uids(federation, "batch") == pods
    assert f.removals(controller) == set()


def test_a_member_that_is_unjoined_keeps_what_its_own_pods_use(federation):
    federation.start()
    federation.hub.create(f.config_map(a="1"), f.configured(), f.preference(2, a=1, b=1))
    federation.wait_ready(a=1, b=1)
    volumes = f.configured()["spec"]["template"]["spec"]["volumes"]
    federation.a.create(pod("local", scheduler="default-scheduler", volumes=volumes))
    federation.unjoin("a")
    assert f.HUB_LABEL not in federation.a.get("ConfigMap", "settings")["metadata"].get(
        "labels", {}
    )
