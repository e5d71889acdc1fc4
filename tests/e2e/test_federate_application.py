"""A whole application of any kinds, and who may send what."""

import json

import pytest
import yaml

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.federating import (
    HUB_LABEL,
    POLICY,
    config_map,
    holds,
    orphans,
    problems,
    wait_copy,
    wait_gone,
    wait_settled,
    wait_status,
)
from tests.lab import ROOT
from tests.lab.federation import in_parallel
from tests.lab.objects import node
from tests.lab.wait import wait_for

EXAMPLES = ROOT / "manifests/examples/application"
ENFORCE = "pod-security.kubernetes.io/enforce"
CLUSTER_POLICY = "ClusterPropagationPolicy"


def apply(federation, name):
    text = (EXAMPLES / name).read_text().replace(": shop", f": {federation.namespace}")
    federation.hub.kubectl("apply", "-f-", stdin=text)


def selecting(name, *kinds, **spec):
    selectors = [dict(zip(("apiVersion", "kind"), k.rsplit("/", 1), strict=True)) for k in kinds]
    return o.obj(h.OURS, POLICY, name, spec={"resourceSelectors": selectors, **spec})


def listed(site, resource):
    return json.loads(site.kubectl("get", resource, "-ojson"))["items"]


@pytest.fixture
def definitions(unjoined):
    """The CRDs that a test adds go with it."""
    yield
    unjoined.stop()
    for site in (unjoined.hub, *unjoined.members.values()):
        for crd in site.api.items("CustomResourceDefinition"):
            if crd["spec"]["group"] in ("example.com", "argoproj.io"):
                site.api.delete(crd)


@pytest.mark.usefixtures("definitions")
def test_a_whole_application_arrives_and_leaves(unjoined, tmp_path):
    federation, hub, a = unjoined, unjoined.hub, unjoined.a
    apply(federation, "platform.yaml")
    hub.kubectl("wait", "crd/queues.example.com", "--for=condition=Established")
    allowed = "--allow-kind=crd,roles,rolebindings,queues.example.com"
    in_parallel(lambda name: federation.join(name, allowed), federation.members)
    federation.start()
    tag = [{"component": "Tag", "operator": "replace", "value": "2"}]
    everything = h.override({"clusterNames": ["c"]}, imageOverrider=tag)
    del everything["spec"]["resourceSelectors"]
    hub.create(everything)
    apply(federation, "shop.yaml")
    apply(federation, "policy.yaml")
    name = federation.namespace
    wait_settled(federation, name, POLICY)
    wait_settled(federation, "platform", CLUSTER_POLICY)
    federation.wait_ready(a=2, b=2, c=2)

    account = f"--as=system:serviceaccount:{name}:web"
    for member in federation.members.values():
        assert member.get("Namespace", name)["metadata"]["labels"][ENFORCE] == "baseline"
        assert member.kubectl("auth", "can-i", "list", "queues.example.com", account) == "yes\n"
        assert [queue["spec"] for queue in listed(member, "queues")] == [{"retention": "7d"}]
        assert member.get("ConfigMap", "backup")
        job = member.get("CronJob", "backup")["spec"]["jobTemplate"]
        assert h.container(job)["image"] == ("backup:2" if member.name == "c" else "backup:1")

    federation.berth("plan", f"--render={tmp_path}")
    for path in (tmp_path / "a").iterdir():
        rendered = yaml.safe_load(path.read_text())
        kind, its_name = rendered["kind"], rendered["metadata"]["name"]
        assert HUB_LABEL in a.kubectl("get", kind, its_name, "--show-labels")
    assert len(list((tmp_path / "a").iterdir())) == 10

    hub.patch("Namespace", name, {"metadata": {"labels": {ENFORCE: None}}})
    wait_for(
        lambda: ENFORCE not in a.get("Namespace", name)["metadata"]["labels"], "the label to go"
    )

    # After a slip and a restart, no policy names the kind.
    hub.patch(POLICY, name, {"spec": {"resourceSelectors": [h.target()]}})
    wait_for(lambda: "Queue.example.com" in federation.cluster("a")["status"]["kinds"], "its kinds")
    federation.start()
    assert ("a", "Queue.example.com", "orders") in orphans(federation)
    wait_status(federation, lambda s: len(problems(s, "Orphaned")) >= 12, "orphans", name, POLICY)

    hub.kubectl("delete", f"propagationpolicy/{name}", "clusterpropagationpolicy/platform")
    for kind in ("Role", "RoleBinding", "Deployment"):
        wait_gone(a, kind)
    wait_gone(a, "ConfigMap", "backup")
    assert listed(a, "queues") == a.items("CronJob") == []
    crd = a.get("CustomResourceDefinition", "queues.example.com")
    assert HUB_LABEL not in crd["metadata"].get("labels", {})


def test_objects_go_without_a_workload(federation):
    federation.start()
    network = o.obj("networking.k8s.io/v1", "NetworkPolicy", "deny", spec={"podSelector": {}})
    policy = selecting("base", "v1/ConfigMap", "networking.k8s.io/v1/NetworkPolicy")
    federation.hub.create(config_map(a="1"), network, policy)
    wait_settled(federation, "base", POLICY)
    for member in federation.members.values():
        wait_copy(member, "NetworkPolicy", "deny")
        wait_copy(member, "ConfigMap", "settings")
    federation.hub.delete("ConfigMap", "settings")
    wait_gone(federation.b, "ConfigMap", "settings")
    federation.unjoin("c")
    assert not federation.c.get("NetworkPolicy", "deny")


def test_what_is_not_sent_is_never_ready(federation):
    federation.start()
    role = o.obj("rbac.authorization.k8s.io/v1", "Role", "web", rules=[])
    federation.hub.create(role, selecting("role", "rbac.authorization.k8s.io/v1/Role"))
    federation.hub.create(h.app(), selecting("web", "apps/v1/Deployment", "example.org/v1/Absent"))
    for name, reason, advice in (
        ("role", "Forbidden", "--allow-kind roles.rbac.authorization.k8s.io"),
        ("web", "UnsupportedKind", "install its CRD"),
    ):
        status = wait_status(federation, lambda s, r=reason: problems(s, r), reason, name, POLICY)
        assert advice in problems(status, reason)[0]["message"]
        assert not holds({"status": status}, "Ready")
    wait_for(lambda: sum(federation.ready().values()) == 1, "the Deployment to run all the same")


@pytest.mark.usefixtures("definitions")
def test_a_custom_workload_is_divided_by_the_room_for_its_pods(unjoined):
    federation = unjoined
    crd = list(yaml.safe_load_all((EXAMPLES / "platform.yaml").read_text()))[1]
    crd["metadata"]["name"] = "rollouts.argoproj.io"
    crd["spec"] |= {"group": "argoproj.io", "names": {"kind": "Rollout", "plural": "rollouts"}}
    for site in (federation.hub, *federation.members.values()):
        site.api.create(crd)
        site.kubectl("wait", "crd/rollouts.argoproj.io", "--for=condition=Established")
    in_parallel(lambda name: federation.join(name, "--allow-kind=rollouts"), federation.members)
    federation.a.set_nodes(node("a-0", cpu="100m"))
    federation.start()
    rollout = h.app(replicas=9) | {"apiVersion": "argoproj.io/v1", "kind": "Rollout"}
    federation.hub.kubectl("apply", "-f-", stdin=json.dumps(rollout))
    federation.hub.create(selecting("web", "argoproj.io/v1/Rollout"))

    def counts():
        members = federation.members.values()
        return [r["spec"]["replicas"] for member in members for r in listed(member, "rollouts")]

    wait_for(lambda: counts() == [1, 4, 4], "the division")
    assert not holds(federation.hub.get(POLICY, "web"), "Ready")
    for member, count in zip(federation.members.values(), counts(), strict=True):
        ready = json.dumps({"status": {"readyReplicas": count}})
        member.kubectl("patch", "rollouts/web", "--type=merge", "-p", ready)
    wait_settled(federation, "web", POLICY)
    federation.hub.kubectl("patch", "rollouts/web", "--type=merge", '-p={"spec":{"replicas":3}}')
    wait_for(lambda: counts() == [1, 1, 1], "the lower count")
    federation.hub.kubectl("delete", "rollouts/web")
    wait_for(lambda: counts() == [], "the copies to go")
