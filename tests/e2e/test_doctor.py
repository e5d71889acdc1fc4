"""`berth doctor`, on files and on a real API server that has the chart."""

import json
import re
import subprocess
from contextlib import closing, contextmanager

import pytest
import yaml

from hack.manifests import NAMESPACE, RELEASE_NAMESPACE, render
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab import ROOT
from tests.lab.berth import Berth, binary
from tests.lab.chart import ShippedScheduler, shipped
from tests.lab.control_plane import write_kubeconfig
from tests.lab.controller import Controller
from tests.lab.objects import node, pod
from tests.lab.placement import wait_node, wait_refusal
from tests.lab.pod import Pod, find
from tests.lab.sandbox import Sandbox
from tests.lab.scheduler import shipped_config
from tests.lab.site import Site
from tests.lab.wait import wait_for

DRA = [{"name": "DynamicResources"}]
SHIPPED = ROOT / "profiles/kube-scheduler.yaml"
HUB = "kube-federation-system"


def named(kind, name, namespace=NAMESPACE):
    return {"kind": kind, "metadata": {"name": name, "namespace": namespace}}


def rules(report):
    return [finding["rule"] for finding in report["findings"]]


@pytest.fixture(name="doctor")
def doctor_fixture(cli):
    def doctor(kubeconfig, *flags):
        """Also checks that the exit status goes with the findings."""
        command = [binary().absolute(), "doctor", "-ojson", f"--kubeconfig={kubeconfig}", *flags]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, cwd=cli.dir, env=cli.env, timeout=120
        )
        report = json.loads(done.stdout)
        assert done.returncode == any(f["severity"] == "error" for f in report["findings"])
        assert all(finding["fix"] for finding in report["findings"])
        return report

    return doctor


def test_the_shipped_files_have_no_trap(cli):
    flags = ("--scheduler-config", SHIPPED, "--config", ROOT / "profiles/berth.yaml")
    assert cli.json("doctor", "--offline", *flags) == {"checked": [str(SHIPPED)], "findings": []}


def test_a_trap_is_shown_with_its_line_and_its_fix(cli):
    text = SHIPPED.read_text().replace("ignorable: false", "ignorable: true")
    line = text.splitlines().index("    ignorable: true") + 1
    path = cli.write("mine.yaml", text)
    assert cli.text("doctor", "--offline", "--scheduler-config", path, status=1) == (
        "Checked:\n  mine.yaml\n\n"
        f"error: mine.yaml:{line} [ignorable-bind]\n"
        "  with ignorable and a bindVerb, kube-scheduler itself binds a pod that Berth refuses\n"
        "  Fix: set ignorable: false\n\n"
        "1 error, 0 warnings\n"
    )


def test_a_warning_alone_exits_with_0(cli):
    path = cli.write("mine.yaml", SHIPPED.read_text().replace("preemptVerb: preempt", ""))
    assert rules(cli.json("doctor", "--offline", "--scheduler-config", path)) == ["verb"]


@pytest.mark.parametrize(
    ("name", "plugins", "status", "said"),
    [
        ("berth-dra", {}, 1, "kube-scheduler takes the first devices that fit"),
        ("berth-dra", {"multiPoint": {"disabled": DRA}}, 0, "before their claims exist"),
        ("berth", {"multiPoint": {"disabled": DRA}, "preEnqueue": {"enabled": DRA}}, 1, "neither"),
    ],
)
def test_one_side_must_allocate_a_profiles_claims(cli, name, plugins, status, said):
    config = shipped_config()
    next(p for p in config["profiles"] if p["schedulerName"] == name)["plugins"] = plugins
    path = cli.write("mine.json", config)
    (finding,) = cli.json("doctor", "--offline", "--scheduler-config", path, status=status)[
        "findings"
    ]
    assert (finding["rule"], said in finding["message"]) == ("dra-wiring", True)


def test_bad_input_exits_with_2(cli):
    slip = cli.write("slip.yaml", SHIPPED.read_text().replace("ignorable:", "ignoreable:"))
    assert 'did you mean "ignorable"' in cli.error(
        "doctor", "--offline", "--scheduler-config", slip
    )
    assert "gone.yaml" in cli.error("doctor", "--offline", "--scheduler-config", "gone.yaml")
    assert "--scheduler-config" in cli.error("doctor", "--offline")
    assert "no kubeconfig" in cli.error("doctor")
    offline = ("doctor", "--offline", "--scheduler-config", SHIPPED)
    assert "--metrics-url" in cli.error(*offline, "--metrics-url", "127.0.0.1:0")


def test_a_server_that_is_not_kubernetes_is_unreachable_and_files_are_still_checked(
    serve, sandbox, doctor, cli
):
    other = serve([node("a")])
    kubeconfig = write_kubeconfig(sandbox, {"server": other.url}, {})
    path = cli.write("mine.yaml", SHIPPED.read_text().replace("Capable: true", "Capable: false"))
    assert rules(doctor(kubeconfig, "--scheduler-config", path)) == ["unreachable", "node-cache"]


def test_credentials_that_are_refused(cluster, doctor):
    (finding,) = doctor(cluster.plane.kubeconfig_for("expired"))["findings"]
    assert (finding["rule"], "401" in finding["message"]) == ("unreachable", True)


def test_a_berth_on_a_host_is_asked_whether_it_is_ready(cluster, doctor):
    berth = cluster.start_berth()
    ready = f"--metrics-url=http://{berth.addresses['metrics']}/"
    assert doctor(cluster.kubeconfig, ready)["findings"] == []
    assert rules(doctor(cluster.kubeconfig)) == ["not-installed"]
    (wrong_port,) = doctor(cluster.kubeconfig, f"--metrics-url={berth.url}")["findings"]
    assert "--metrics-listen" in wrong_port["fix"]
    berth.kill()
    assert rules(doctor(cluster.kubeconfig, ready)) == ["unreachable"]


def test_pods_that_nobody_schedules_and_pods_that_berth_does_not_answer_for(cluster, api, doctor):
    berth = cluster.start_berth()
    cluster.start_scheduler(shipped_config(berth.url))
    gate = [{"name": "example.com/later"}]
    api.create_all([node("a"), pod("gated", scheduler="other", schedulingGates=gate)])
    wait_node(api, api.create(pod("fine")))
    wait_refusal(api, api.create(pod("huge", scheduler="berth-gpu", cpu="1000")))
    api.create(pod("slip", scheduler="berht"))
    berth.kill()
    wait_refusal(api, api.create(pod("stuck")), "SchedulerError")

    report = doctor(cluster.kubeconfig, "--scheduler-config", SHIPPED)
    nobody, failing = (f for f in report["findings"] if f["subject"].startswith("schedulerName"))
    assert (nobody["rule"], nobody["subject"]) == ("no-scheduler", "schedulerName berht")
    assert "default/slip" in nobody["message"]
    assert nobody["fix"].endswith("schedulerName: berth")
    assert (failing["rule"], failing["subject"]) == ("extender-failing", "schedulerName berth")
    assert "connection refused" in failing["message"]


def test_pods_that_wait_for_a_berth_that_is_not_ready(cluster, api, proxy, doctor):
    api.create(node("a"))
    with proxy.hold("^/api/v1/nodes"):
        berth = Berth(cluster.sandbox, "--kubeconfig", proxy.kubeconfig)
        cluster.start_scheduler(shipped_config(berth.url))
        wait_refusal(api, api.create(pod("stuck")), "SchedulerError")
        report = doctor(cluster.kubeconfig, "--scheduler-config", SHIPPED)
    (failing,) = (f for f in report["findings"] if f["rule"] == "extender-failing")
    assert "not ready" in failing["message"]


@pytest.fixture(scope="module")
def installed():
    """Every part of the chart. The programs hold the Leases; the workloads' status is staged."""
    with Sandbox() as sandbox, closing(Site("doctor", sandbox)) as site:
        version = site.api.request("GET", "/version")["gitVersion"]
        objects = render({"federation": {"enabled": True}, "agent": {"enabled": True}}, version)
        # No Service leads to the webhook here.
        objects = [o for o in objects if o["kind"] != "ValidatingWebhookConfiguration"]
        site.kubectl("apply", "-f", ROOT / "manifests/crds")
        site.kubectl("apply", "-f", "-", stdin=yaml.safe_dump_all([RELEASE_NAMESPACE, *objects]))
        site.kubectl("wait", "crd", "--all", "--for=condition=Established")
        for name in ("berth-scheduler", "berth-federate"):
            status = {"replicas": 2, "readyReplicas": 2}
            site.api.patch(find(objects, "Deployment", name), {"status": status}, "status")
        status = {"desiredNumberScheduled": 1, "numberReady": 1}
        site.api.patch(find(objects, "DaemonSet", "berth-agent"), {"status": status}, "status")

        scheduler = ShippedScheduler(site.plane)
        scheduler.start_kube_scheduler(scheduler.start_berth())
        federate = Pod(site.plane, objects, "berth-federate")
        flags = federate.flags("berth", "--webhook-listen=127.0.0.1:0")
        Controller(sandbox, *flags, lease_duration="120s").wait_leading()
        yield site


@pytest.fixture
def site(installed, doctor):
    """Healthy when the test starts."""
    wait_for(lambda: not doctor(installed.kubeconfig)["findings"], "a clean report", 120)
    return installed


@contextmanager
def changed(site, obj, change, subresource=""):
    before = site.api.get(obj)
    site.api.patch(obj, change, subresource)
    try:
        yield
    finally:
        site.api.patch(obj, {key: before[key] for key in change}, subresource)


def wait_findings(doctor, site):
    """The authorizer and discovery learn of a change shortly after it."""
    return wait_for(lambda: doctor(site.kubeconfig)["findings"], "a finding", 120)


def test_nothing_is_wrong_with_the_installed_chart(site, doctor):
    report = doctor(site.kubeconfig)
    assert report["findings"] == []
    assert set(report["checked"][1:]) == {
        f"Deployment {NAMESPACE}/berth-scheduler",
        f"Deployment {HUB}/berth-federate",
        "DaemonSet berth-agent/berth-agent",
        f"ConfigMap {NAMESPACE}/berth-scheduler kube-scheduler.yaml",
        f"Lease {NAMESPACE}/berth-scheduler",
        f"Lease {HUB}/berth-federate",
        f"the rights of ServiceAccount {NAMESPACE}/berth-scheduler for berth serve",
        f"the rights of ServiceAccount {NAMESPACE}/berth-scheduler for kube-scheduler",
        f"the rights of ServiceAccount {HUB}/berth-federate for berth federate",
        "the rights of ServiceAccount berth-agent/berth-agent for berth agent",
        "CustomResourceDefinitions",
        "member clusters",
        "unbound pods",
    }


@pytest.mark.parametrize(
    ("role", "resource", "lost"),
    [
        (named("ClusterRole", "berth-serve"), "pods", "berth serve is not allowed to: patch pods"),
        (named("ClusterRole", "berth-agent"), "nodes", "to: get, patch nodes"),
        (named("ClusterRole", "berth-federate"), "events", "to: create events"),
    ],
    ids=["serve", "agent", "federate"],
)
def test_a_removed_rule_is_found(site, doctor, role, resource, lost):
    kept = [rule for rule in site.api.get(role)["rules"] if rule["resources"] != [resource]]
    with changed(site, role, {"rules": kept}):
        (finding,) = wait_findings(doctor, site)
    assert finding["rule"] == "rbac"
    assert finding["message"].endswith(lost)


# Like Longhorn's replicas, they are asked for only where they are installed.
OPTIONAL_KINDS = re.compile(
    "devicetaintrules|podgroups|jobsets|leaderworkersets|rayclusters|(jax|mpi|paddle|pytorch|tf|xgboost)jobs"
)


@pytest.mark.parametrize(
    ("command", "part"), [("serve", "scheduler"), ("federate", "federation"), ("agent", "agent")]
)
def test_it_asks_for_exactly_what_the_chart_grants(site, doctor, command, part):
    account = f"nobody-{command}"
    site.api.create(named("ServiceAccount", account))
    report = doctor(
        site.plane.kubeconfig_for(site.token(NAMESPACE, account)), "--rights-for", command
    )
    assert set(rules(report)) == {"not-checked", "rbac"}
    asked = set()
    lists = (f["message"].partition(": ")[2] for f in report["findings"] if f["rule"] == "rbac")
    for each in "; ".join(lists).split("; "):
        if each.endswith(" needs that"):
            continue
        verbs, target = each.replace(", ", ",").split()[:2]
        asked |= {(verb, target) for verb in verbs.split(",")}

    roles = (o for o in shipped(part) if o["kind"] in ("Role", "ClusterRole"))
    granted = {
        (verb, f"{resource}.{group}".rstrip(".") + slash + subresource)
        for role in roles
        if role["metadata"]["name"] == f"berth-{command}"
        for rule in role["rules"]
        for group in rule["apiGroups"]
        for resource, slash, subresource in (each.partition("/") for each in rule["resources"])
        for verb in rule["verbs"]
        if group != "longhorn.io" and not OPTIONAL_KINDS.search(resource)
    }
    # A policy may select any kind. Of those, it asks for the ones that it always watches.
    everywhere = {verb for verb, target in granted if target == "*.*"}
    assert {each for each in asked if each[0] not in everywhere} == {
        each for each in granted if each[0] not in everywhere
    }
    assert everywhere <= {verb for verb, _ in asked}


def test_traps_in_the_configmap_are_found(site, doctor):
    files = named("ConfigMap", "berth-scheduler")
    config = yaml.safe_load(site.api.get(files)["data"]["kube-scheduler.yaml"])
    config["profiles"][2]["schedulerName"] = "berth-gpus"
    config["extenders"][0] |= {"nodeCacheCapable": False, "ignorable": True, "enableHTTPS": True}
    config["extenders"][0]["urlPrefix"] = "https://127.0.0.1:8443"
    with changed(site, files, {"data": {"kube-scheduler.yaml": yaml.safe_dump(config)}}):
        assert rules(doctor(site.kubeconfig)) == [
            "node-cache",
            "ignorable-bind",
            "https-without-ca",
            "extender-port",
            "profile-missing-in-scheduler",
            "profile-missing-in-berth",
        ]


def test_pods_that_are_not_ready(site, doctor):
    scheduler = named("Deployment", "berth-scheduler")
    with changed(site, scheduler, {"status": {"readyReplicas": 0}}, "status"):
        (finding,) = doctor(site.kubeconfig)["findings"]
    assert (finding["rule"], finding["message"]) == ("not-ready", "0 of 2 pods are ready")


def test_a_member_that_the_hub_cannot_reach(site, doctor):
    server = json.loads(site.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
    member = named("KubeFedCluster", "east", HUB) | {"apiVersion": "core.kubefed.io/v1beta1"}
    site.api.create(member | {"spec": {"apiEndpoint": server, "secretRef": {"name": "gone"}}})
    try:
        (finding,) = wait_findings(doctor, site)
    finally:
        site.purge("KubeFedCluster", HUB)
    assert (finding["rule"], finding["subject"]) == ("member-down", "KubeFedCluster east")


def test_a_missing_crd(site, doctor):
    site.kubectl("delete", "crd", "federatedjobs.types.kubefed.io")
    try:
        (finding,) = wait_findings(doctor, site)
    finally:
        site.kubectl("apply", "-f", ROOT / "manifests/crds/federatedjobs.yaml")
    assert finding["message"] == "berth federate needs federatedjobs.v1beta1.types.kubefed.io"
