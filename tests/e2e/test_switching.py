"""The label and `rebalance --apply`, with the chart installed in a real control plane."""

import itertools
import json
import re
import shutil
import signal
from collections import Counter
from contextlib import closing, contextmanager
from datetime import datetime

import pytest
import yaml

from hack.manifests import NAMESPACE
from tests.e2e import offline as o
from tests.lab import ROOT
from tests.lab.api import ApiError, collection
from tests.lab.berth import binary
from tests.lab.chart import denials
from tests.lab.installation import Installation
from tests.lab.objects import deployment, node, pod
from tests.lab.placement import is_ready, node_of, wait_node
from tests.lab.pod import Pod
from tests.lab.sandbox import Sandbox
from tests.lab.scheduler import STOCK
from tests.lab.wait import wait_for
from tests.lab.watch import Watch

LABEL = "berth.dev/profile"
INSTALL = (
    f"helm upgrade --install berth manifests/chart -n {NAMESPACE} --create-namespace "
    "--set scheduler.namespaceLabel.enabled=true,rebalance.enabled=true"
)
NAMES = (f"team-{i}" for i in itertools.count())


@pytest.fixture(scope="module")
def shared_site():
    with Sandbox() as sandbox, closing(Installation(sandbox)) as site:
        yield site


@pytest.fixture
def bare(shared_site):
    site = shared_site
    yield site
    for process in site.replica.values():
        print(f"--- {process.name}", *process.log().splitlines()[-20:], sep="\n")
    kinds = ("Deployment", "StatefulSet", "ReplicaSet", "PodDisruptionBudget", "Pod")
    wait_for(lambda: not sum(site.purge(kind, site.namespace) for kind in kinds), "no pods")
    site.api.delete_all("Node")
    label(site, None)
    assert not denials(site.replica.values())


@pytest.fixture
def site(bare):
    """Berth runs, and the test has a labelled namespace."""
    if not bare.api.items("CronJob", namespace=NAMESPACE):
        bare.shell(INSTALL)
    bare.start_replica()
    bare.namespace = next(NAMES)
    bare.create_namespace()
    label(bare, "berth")
    wait_for(lambda: admitted(bare) == "berth", "the label to be in force")
    return bare


def label(site, profile, namespace=None):
    site.patch("Namespace", namespace or site.namespace, {"metadata": {"labels": {LABEL: profile}}})


def admitted(site, made=None, namespace=None):
    """The schedulerName that a new pod would get."""
    made = made or pod("probe", scheduler=STOCK)
    del made["metadata"]["namespace"]
    path = f"{collection('Pod', namespace or site.namespace)}?dryRun=All"
    return site.api.request("POST", path, made)["spec"]["schedulerName"]


def wait_ready(site, count):
    def ready():
        pods = site.items("Pod")
        return pods if len(pods) == count and all(map(is_ready, pods)) else None

    return wait_for(ready, f"{count} ready pods")


def wait_budget(site, name="web"):
    def allows():
        return site.get("PodDisruptionBudget", name)["status"]["disruptionsAllowed"] > 0

    wait_for(allows, "the budget's status")


def skewed(site, *workloads, others=("b-1", "c-1")):
    """The workloads start on a-1, and then there are more zones."""
    site.api.create(o.zoned("a-1", "a", "16"))
    site.create(*workloads)
    pods = wait_ready(site, sum(each["spec"]["replicas"] for each in workloads))
    site.api.create_all(o.zoned(name, name[0]) for name in others)
    return pods


def web(replicas=3, **more):
    return deployment(pod("web", scheduler=STOCK, **more), replicas)


def rebalance(site, *flags, status=0):
    return json.loads(site.shell(f"berth rebalance -o json {' '.join(flags)}", status))


def start_applying(site, *flags):
    access = f"--kubeconfig={site.kubeconfig}"
    return site.sandbox.spawn(binary(), "rebalance", "--goal=spread", "--apply", access, *flags)


def conditions(site):
    found = (c for each in site.items("Pod") for c in each["status"].get("conditions", []))
    return [c["reason"] for c in found if c["type"] == "berth.dev/Move"]


@contextmanager
def counting_ready(site, app):
    """Yields the number of ready pods after each change."""
    ready = {p["metadata"]["uid"] for p in site.items("Pod", f"app={app}") if is_ready(p)}
    counts = []

    def see(each):
        metadata = each["metadata"]
        if (metadata["namespace"], metadata.get("labels", {}).get("app")) == (site.namespace, app):
            (ready.add if is_ready(each) else ready.discard)(metadata["uid"])
            counts.append(len(ready))

    with closing(Watch(site.api, "Pod", see)):
        wait_for(lambda: counts, "the watch to start")
        yield counts


def steps_of(page):
    """Each command of the console blocks, with the lines that it is shown to print."""
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S)
    for step in re.split(r"^\$ ", "".join(blocks).replace("\\\n", ""), flags=re.M)[1:]:
        command, *shown = step.splitlines()
        yield command, shown


def test_the_walk_through_as_it_is_written(bare, tmp_path):
    shutil.copytree(ROOT / "manifests", tmp_path / "manifests")
    nodes = (ROOT / "manifests/examples/switch/nodes.yaml").read_text()
    bare.api.create_all(yaml.safe_load_all(nodes))
    bare.namespace = "shop"
    printed = {}
    for command, shown in steps_of(ROOT / "docs/switching.md"):
        printed[command] = bare.shell(command, folder=tmp_path)
        print("$", command, "\n" + printed[command])
        if command.startswith("helm"):
            bare.start_replica()
            bare.replica["kube-scheduler"].wait_until(
                lambda: bare.api.items("Lease", namespace=NAMESPACE), "to lead"
            )
        if command.startswith("berth rebalance"):
            # Pods' names are random, and kube-scheduler breaks ties at random.
            headlines = printed[command].splitlines()[0], shown[0]
            assert len({re.sub(r"\d+|s\b", "", each) for each in headlines}) == 1

    before = printed["berth compare --profile berth"]
    assert re.search(r"would not survive a zone +1 +0 +better", before)
    assert "<h3>Today</h3>" in (tmp_path / "compare.html").read_text()
    wait_ready(bare, 7)
    assert sorted(node_of(p)[0] for p in bare.items("Pod", "app=web")) == list("abc")
    everything = bare.api.items("Pod", namespace=None)
    assert len({node_of(p) for p in everything}) < 6
    assert rebalance(bare, "--goal=free-nodes")["moves"] == []


def test_the_label_switches_only_ordinary_pods_and_removing_it_goes_back(site):
    assert admitted(site, pod("theirs", scheduler="volcano")) == "volcano"
    assert admitted(site, pod("gpu", scheduler="berth-gpu")) == "berth-gpu"
    for untouched in (
        pod("pinned", scheduler=STOCK, nodeName="a"),
        pod("ours", scheduler=STOCK, labels={"app.kubernetes.io/part-of": "berth"}),
        o.owned(pod("agent", scheduler=STOCK), "DaemonSet", "agent"),
    ):
        assert admitted(site, untouched) == STOCK
    for namespace in ("kube-system", NAMESPACE):
        label(site, "berth", namespace)
    label(site, "berth-binpack")
    wait_for(lambda: admitted(site) == "berth-binpack", "the new profile")
    for namespace in ("kube-system", NAMESPACE):
        assert admitted(site, namespace=namespace) == STOCK
        label(site, None, namespace)
    label(site, None)
    wait_for(lambda: admitted(site) == STOCK, "the way back")


def label_findings(site):
    report = json.loads(site.shell("berth doctor -o json || true"))
    return [f["message"] for f in report["findings"] if f["rule"] == "namespace-label"]


def test_the_webhook_fails_open_and_doctor_says_when_the_label_has_no_effect(site):
    assert label_findings(site) == []
    label(site, "berht")
    wait_for(lambda: admitted(site) == STOCK, "the typo to be ignored")
    (finding,) = label_findings(site)
    assert 'did you mean "berth"' in finding

    label(site, "berth")
    site.replica["berth"].kill()
    assert admitted(site) == STOCK
    assert label_findings(site) == [f"its label names berth, but a new pod would go to {STOCK}"]


def test_the_charts_job_lands_each_replacement_on_its_node_within_the_budget(site):
    database = o.workload("StatefulSet", pod("db", scheduler=STOCK), 3, serviceName="db")
    # Above 100 nodes kube-scheduler offers only some, so the target must be nominated.
    skewed(site, web(6), database, others=[f"{zone}-{i}" for zone in "bc" for i in range(120)])
    site.create(o.budget(maxUnavailable=1))
    wait_budget(site)
    job = Pod(site.plane, site.installed(), "berth-rebalance", kind="CronJob")
    with counting_ready(site, "web") as counts:
        process = job.spawn("berth", "-o=json")
        assert process.popen.wait(120) == 0, process.log()
    report = json.loads(process.log())

    assert report["applied"] == len(report["moves"]) == 6
    for move in report["moves"]:
        assert node_of(site.get("Pod", move["replacement"].partition("/")[2])) == move["to"]
    assert min(counts) == 5
    assert Counter(node_of(p)[0] for p in site.items("Pod")) == {"a": 3, "b": 3, "c": 3}
    assert rebalance(site, "--goal=spread", "--apply")["moves"] == []
    assert sum(e["reason"] == "Rebalanced" for e in site.items("Event")) == 6
    explained = site.shell(f"berth explain {report['moves'][0]['replacement']}")
    assert "`berth rebalance` moved the pod that it replaces there" in explained


def test_it_makes_room_as_explain_offers(site):
    site.api.create_all([node("one", cpu="4"), node("two", cpu="4")])
    site.create(*(deployment(pod(name, cpu="2"), 1) for name in ("p", "q")))
    assert {node_of(p) for p in wait_ready(site, 2)} == {"one", "two"}
    site.create(pod("big", cpu="4"))
    (answer,) = json.loads(site.shell(f"berth explain {site.namespace}/big -o json", 1))["pods"]
    (command,) = re.findall("`(berth rebalance .*?)`", " ".join(o.fixes(answer)))
    assert "Made 1 of 1 move" in site.shell(command)
    assert wait_node(site.api, site.get("Pod", "big"))


def test_it_waits_for_readiness_and_stops_when_the_cluster_has_changed(site):
    before = {p["metadata"]["uid"] for p in skewed(site, web())}

    def replacements():
        pods = site.items("Pod", "app=web")
        return [p for p in pods if p["metadata"]["uid"] not in before and node_of(p)]

    with site.kubelet.holding():
        process = start_applying(site)
        (first,) = wait_for(replacements, "a replacement")
        taken = {"b": "c-1", "c": "b-1"}[node_of(first)[0]]
        site.create(pod("squatter", cpu="4", nodeName=taken))
    assert process.popen.wait(60) == 1
    assert "Made 1 of 2 moves" in process.log()
    assert f"will not hold node {taken}: NodeResourcesFit" in process.log()
    assert len(replacements()) == 1
    assert conditions(site) == []


def test_nothing_is_evicted_if_the_api_server_would_refuse_the_replacement(site):
    before = {p["metadata"]["uid"] for p in skewed(site, web())}
    enforce = {"pod-security.kubernetes.io/enforce": "restricted"}
    site.patch("Namespace", site.namespace, {"metadata": {"labels": enforce}})
    report = rebalance(site, "--goal=spread", "--apply", status=1)
    assert "a dry run of its replacement failed" in report["stopped"]
    assert "violates PodSecurity" in report["stopped"]
    assert {p["metadata"]["uid"] for p in site.items("Pod")} == before


def test_nothing_is_evicted_while_the_label_has_no_effect(site):
    skewed(site, web())
    site.replica["berth"].kill()
    report = rebalance(site, "--goal=spread", "--apply", status=1)
    assert f"its replacement would go to the scheduler {STOCK}" in report["stopped"]


def test_the_charts_job_may_create_pods_only_in_a_dry_run(site):
    token = site.plane.token(NAMESPACE, "berth-rebalance")
    with closing(site.plane.api_for(token)) as api:
        api.request("POST", f"{collection('Pod')}?dryRun=All", pod("tried"))
        with pytest.raises(ApiError, match="only in a dry run"):
            api.create(pod("made"))


def test_it_stops_when_a_node_asks_to_keep_its_pods(site):
    before = {p["metadata"]["uid"] for p in skewed(site, web())}
    with site.kubelet.holding():
        process = start_applying(site)
        wait_for(
            lambda: {p["metadata"]["uid"] for p in site.items("Pod")} - before, "a replacement"
        )
        site.patch(
            "Node", "a-1", {"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}
        )
    assert process.popen.wait(60) == 1
    assert "Made 1 of 2 moves" in process.log()
    assert "its node asks not to be disrupted" in process.log()


def test_the_next_pod_is_evicted_only_once_the_replacement_is_available(site):
    slow = web()
    slow["spec"]["minReadySeconds"] = 3
    before = {p["metadata"]["uid"] for p in skewed(site, slow)}
    assert rebalance(site, "--goal=spread", "--apply")["applied"] == 2
    made = (p["metadata"] for p in site.items("Pod") if p["metadata"]["uid"] not in before)
    first, second = sorted(datetime.fromisoformat(each["creationTimestamp"]) for each in made)
    assert (second - first).total_seconds() >= 3


def test_a_replacement_that_is_not_ready_in_time_ends_the_run(site):
    skewed(site, web())
    with site.kubelet.holding():
        report = rebalance(site, "--goal=spread", "--apply", "--timeout=2s", status=1)
        assert report["applied"] == 0
        assert "is not ready, after 2s" in report["stopped"]
        assert rebalance(site, "--goal=spread")["moves"] == []


def test_nothing_is_evicted_unless_serve_holds_the_node(site):
    before = {p["metadata"]["uid"] for p in skewed(site, deployment(pod("web"), 3))}
    with site.replica["berth"].frozen():
        process = start_applying(site)
        wait_for(lambda: conditions(site) == ["Requested"], "the request")
        process.popen.send_signal(signal.SIGINT)
        assert process.popen.wait(60) == 1
        assert "it was interrupted" in process.log()
        assert conditions(site) == []
        report = rebalance(site, "--goal=spread", "--apply", "--timeout=1s", status=1)
        assert "no `berth serve` of this release has answered" in report["stopped"]
    assert {p["metadata"]["uid"] for p in site.items("Pod")} == before


def test_explain_has_the_scores_from_the_time_of_the_decision(site):
    site.api.create_all(node(f"n{cpu}", cpu=str(cpu)) for cpu in (4, 8, 16, 32))
    site.create(pod("p", scheduler=STOCK, cpu="2"))
    (made,) = wait_ready(site, 1)
    site.create(pod("later", cpu="30", nodeName="n32"))

    def decision(name):
        found = json.loads(site.shell(f"berth explain {site.namespace}/{name} -o json || true"))
        return found["pods"][0]["decision"]

    then = decision("p")
    assert [n["name"] for n in then["nodes"]] == ["n32", "n16", "n8"]
    assert [n["scores"]["NodeResourcesFit"] for n in then["nodes"]] == [96, 93, 87]
    site.api.patch(made, {"metadata": {"annotations": {"berth.dev/decision": None}}})
    assert "is gone" in decision("p")["reason"]
