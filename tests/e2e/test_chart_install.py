"""The chart and the plain manifests in a real API server. Its pods run as child processes."""

import base64
import copy
import json
from contextlib import closing

import pytest

from hack.manifests import CHART, NAMESPACE, PLAIN, RELEASE_NAMESPACE
from tests.e2e import hub as h
from tests.e2e.offline import obj
from tests.lab import ROOT
from tests.lab.api import ApiError, collection
from tests.lab.berth import Berth
from tests.lab.federation import SYSTEM
from tests.lab.objects import GPU_LINK, node, pod
from tests.lab.placement import node_of, wait_bound, wait_node, wait_refusal
from tests.lab.pod import Pod, find
from tests.lab.sandbox import Sandbox
from tests.lab.site import Site, run
from tests.lab.wait import wait_for

OURS = "app.kubernetes.io/part-of=berth"
WEBHOOKS = "ValidatingWebhookConfiguration"
PROFILES = ("berth", "berth-binpack", "berth-gpu")
KINDS = (
    *("Deployment", "DaemonSet", "ConfigMap", "Secret", "Service", "ServiceAccount"),
    *("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "PodDisruptionBudget"),
    *("PriorityClass", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", WEBHOOKS),
)


class Target(Site):
    """A cluster with no controllers, in which an operator installs Berth."""

    def helm(self, *arguments):
        access = f"--kubeconfig={self.kubeconfig}", f"--namespace={NAMESPACE}"
        return run("env", f"KUBECACHEDIR={self.sandbox.dir / 'helm'}", "helm", *arguments, *access)

    def install(self, *settings):
        return self.helm("upgrade", "--install", "berth", CHART, *(f"--set={s}" for s in settings))

    def installed(self):
        return [each for kind in KINDS for each in self.api.items(kind, OURS, None)]

    def start_replica(self):
        """As a kubelet would start the scheduler's pod. Returns it, and its processes by name."""
        replica = Pod(self.plane, self.installed(), "berth-scheduler")
        processes = {}
        for name, container in replica.containers.items():
            processes[name] = replica.spawn(name)
            probe = "startup" if "startupProbe" in container else "readiness"
            processes[name].wait_until(lambda n=name, p=probe: replica.passes(n, p), "to be ready")
        return replica, processes

    def leader(self):
        leases = self.api.items("Lease", namespace=NAMESPACE)
        return leases and leases[0]["spec"]["holderIdentity"]

    def objection(self, wanted, namespace="default"):
        """Why the API server would refuse to create it, if it would."""
        try:
            self.api.request("POST", f"{collection(wanted['kind'], namespace)}?dryRun=All", wanted)
        except ApiError as error:
            return str(error)
        return ""

    def reset(self):
        self.helm("uninstall", "berth", "--ignore-not-found")
        for each in self.installed():
            self.api.delete(each)
        for kind, namespace in (("Pod", "default"), ("Node", ""), ("Lease", NAMESPACE)):
            self.api.delete_all(kind, namespace)


@pytest.fixture(scope="module")
def shared_target():
    with Sandbox() as sandbox, closing(Target("target", sandbox)) as target:
        target.api.create(RELEASE_NAMESPACE)
        target.kubectl("apply", "-f", ROOT / "manifests/crds")
        yield target


@pytest.fixture
def target(shared_target):
    processes = shared_target.sandbox.processes
    permanent = len(processes)
    yield shared_target
    for process in processes[permanent:]:
        process.kill()
        print(f"--- {process.name}", *process.log().splitlines()[-15:], sep="\n")
    shared_target.reset()


def stop(processes):
    """In a kubelet's order: the sidecar goes last."""
    for process in reversed(processes.values()):
        process.popen.terminate()
        process.popen.wait(60)


def pod_of(workload):
    template = workload["spec"]["template"]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": template["spec"]}


def assert_the_webhook_answers(target):
    """Through its Service, whose address is on loopback here. Only the port is rewritten."""
    objects = target.installed()
    service = find(objects, "Service", "berth-federate")
    labels = find(objects, "Deployment", "berth-federate")["spec"]["template"]["metadata"]["labels"]
    assert service["spec"]["selector"].items() <= labels.items()
    controller = Pod(target.plane, objects, "berth-federate", ip=service["spec"]["clusterIP"])
    process = controller.spawn("berth")
    process.wait_until(lambda: controller.passes("berth", "readiness"), "to be ready")
    assert controller.passes("berth", "liveness")

    (port,) = service["spec"]["ports"]
    real = controller.port("berth", port["targetPort"])
    configuration = find(objects, WEBHOOKS, "berth")
    for webhook in configuration["webhooks"]:
        assert webhook["clientConfig"]["service"]["port"] == port["port"]
        webhook["clientConfig"]["service"]["port"] = real
    target.api.patch(service, {"spec": {"ports": [port | {"port": real}]}})
    target.api.patch(configuration, {"webhooks": configuration["webhooks"]})
    unsound = h.preference(2, clusters=[h.share("a", 0), h.share("b", least=2, most=1)])
    wait_for(lambda: "[min-above-max]" in target.objection(unsound), "the webhook's answer")


def test_install_upgrade_and_uninstall(target):
    everything = "federation.enabled=true", "agent.enabled=true"
    target.install(*everything)
    before = target.installed()
    assert {each["kind"] for each in before} == set(KINDS)

    target.install(*everything, "image=berth:next")
    after = target.installed()
    key = [find(each, "Secret", "berth-federate-tls")["data"] for each in (before, after)]
    assert key[0] == key[1]
    assert "berth:next" in json.dumps(find(after, "Deployment", "berth-scheduler")["spec"])

    target.api.create(obj("node.k8s.io/v1", "RuntimeClass", "nvidia", handler="nvidia"))
    agent = pod_of(find(after, "DaemonSet", "berth-agent"))
    wait_for(lambda: not target.objection(agent, "berth-agent"), "the agent's pod to be admitted")
    assert "violates PodSecurity" in target.objection(agent, NAMESPACE)
    for name, namespace in (("berth-scheduler", NAMESPACE), ("berth-federate", SYSTEM)):
        replica = pod_of(find(after, "Deployment", name))
        assert target.objection(replica, namespace) == ""
        lax = copy.deepcopy(replica)
        del lax["spec"]["securityContext"]
        assert 'violates PodSecurity \\"restricted' in target.objection(lax, namespace)
    assert_the_webhook_answers(target)

    target.helm("uninstall", "berth")
    assert target.installed() == []
    assert target.get("Namespace", SYSTEM)["status"]["phase"] == "Active"


def test_the_members_namespace_may_be_there_already(target):
    metadata = RELEASE_NAMESPACE["metadata"] | {"name": SYSTEM}
    target.kubectl("apply", "-f-", stdin=json.dumps(RELEASE_NAMESPACE | {"metadata": metadata}))
    # An earlier test may have left it, marked as Helm's.
    target.patch("Namespace", SYSTEM, {"metadata": {"annotations": None}})
    target.install("scheduler.enabled=false", "federation.enabled=true")
    assert find(target.installed(), "Deployment", "berth-federate")
    assert "annotations" not in target.get("Namespace", SYSTEM)["metadata"]


def test_the_plain_federation_gets_its_certificate_from_the_script(target):
    def issue():
        cache = f"--cache-dir={target.sandbox.dir / 'kubectl'}"
        run(ROOT / "manifests/webhook-certificate.sh", f"--kubeconfig={target.kubeconfig}", cache)
        secret = find(target.installed(), "Secret", "berth-federate-tls")
        return base64.b64decode(secret["data"]["tls.crt"])

    target.kubectl("apply", "-k", PLAIN / "federation")
    old, new = issue(), issue()
    target.kubectl("apply", "-f", PLAIN / "federation/berth.yaml")
    for webhook in find(target.installed(), WEBHOOKS, "berth")["webhooks"]:
        assert base64.b64decode(webhook["clientConfig"]["caBundle"]) == new + old
    assert_the_webhook_answers(target)

    target.kubectl("delete", "-k", PLAIN / "federation", "-l", OURS)
    assert [each["metadata"]["name"] for each in target.installed()] == ["berth-federate-tls"]
    assert target.get("Namespace", SYSTEM)["status"]["phase"] == "Active"


def test_a_standby_is_ready_and_takes_over_when_the_leaders_berth_dies(target):
    target.install()
    target.api.create(node("a"))
    first, leading = target.start_replica()
    leader = wait_for(target.leader, "a leader")
    second, standing_by = target.start_replica()
    for replica in (first, second):
        for name in replica.containers:
            assert replica.passes(name, "liveness")
            assert replica.passes(name, "readiness")
    wait_node(target.api, target.api.create(pod("before")))

    leading["berth"].kill()
    web = target.api.create(pod("web"))
    wait_refusal(target.api, web, "SchedulerError")
    # So a kubelet stops the container.
    assert not first.passes("kube-scheduler", "liveness")
    stop(leading)
    assert wait_node(target.api, web, 60) == "a"
    assert target.leader() not in ("", leader)
    assert '"level":"warning"' not in standing_by["berth"].log()


@pytest.mark.parametrize("tool", ["helm", "kubectl"])
def test_with_berth_switched_off_its_pods_are_still_scheduled(target, tool):
    def switch(*, bypass):
        if tool == "helm":
            target.install(f"scheduler.bypass={json.dumps(bypass)}")
        else:
            target.kubectl("apply", "-k", PLAIN / ("scheduler-bypass" if bypass else "scheduler"))

    api = target.api
    switch(bypass=False)
    api.create(node("a", gpus=8))
    _, broken = target.start_replica()
    broken["berth"].kill()
    for stuck in api.create_all(pod(name, scheduler=name) for name in PROFILES):
        wait_refusal(api, stuck, "SchedulerError")

    switch(bypass=True)
    stop(broken)
    replica, alone = target.start_replica()
    assert list(alone) == ["kube-scheduler"]
    assert replica.passes("kube-scheduler", "liveness")
    # The price: the node shows no NVLink, and nobody objects.
    api.create(pod("unchecked", gpus=2, annotations={GPU_LINK: "nvlink"}))
    wait_bound(api, 4)

    switch(bypass=False)
    stop(alone)
    target.start_replica()
    checked = api.create(pod("checked", gpus=2, annotations={GPU_LINK: "nvlink"}))
    assert "Berth GpuLocality" in wait_refusal(api, checked)


def test_the_role_berth_serve_is_enough_beside_another_kube_scheduler(target):
    target.install("scheduler.replicas=0")
    target.kubectl("create", "serviceaccount", "alone")
    subject = "--serviceaccount=default:alone"
    target.kubectl("create", "clusterrolebinding", "alone", "--clusterrole=berth-serve", subject)
    _, web = target.api.create_all([node("a"), pod("web")])
    kubeconfig = target.plane.kubeconfig_for(target.token("default", "alone"))
    berth = Berth(target.sandbox, f"--kubeconfig={kubeconfig}").wait_ready()

    assert berth.extender.bind(web, "a") == ""
    assert node_of(target.api.get(web)) == "a"
    assert "forbidden" not in berth.process.log()
    for verb, subresource in (("get", ""), ("patch", ""), ("patch", "status")):
        who = "--as=system:serviceaccount:default:alone"
        target.kubectl("auth", "can-i", verb, "pods", f"--subresource={subresource}", who)
