"""Whether a cluster has the admission plugin, inferred from the pods that an API server stored."""

import json
from contextlib import closing

import pytest

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab.objects import GPU, node
from tests.lab.sandbox import Sandbox
from tests.lab.site import Site
from tests.lab.wait import wait_for

FLAG = "--extended-resource-toleration"
ANNOTATION = "berth.dev/extended-resource-toleration"
PLUGIN_ON = "--enable-admission-plugins=ExtendedResourceToleration"
TOLERATION = {"key": GPU, "operator": "Exists", "effect": "NoSchedule"}
APPENDED = [*o.BRIEF_OUTAGES, TOLERATION]
NODE = o.tainted(node("a", gpus=8), GPU, "present")
TRAIN = h.app("train", gpus=1)


def stored(tolerations, name="old", gpus=1, metadata=None, **spec):
    made = o.running(o.pod(name, gpus=gpus, tolerations=tolerations, **spec), "a")
    made["metadata"] |= metadata or {}
    return made


def with_owner(kind, written, has):
    """A stored workload whose template has the tolerations `written`, and its pod."""
    owner = o.workload(kind, o.pod("owner", gpus=1, tolerations=written), 1)
    owner["metadata"]["uid"] = "uid-owner"
    if kind == "ReplicaSet":
        o.owned(owner, "Deployment", "parent")
    return [owner, o.owned(stored(has), kind, "owner")]


def room(cli, *arguments, want):
    answer = cli.json("capacity", "deployment/train", [TRAIN], *arguments, status=int(want == 0))
    assert answer["replicas"] == want


EVIDENCE = {
    "no pod": ([], 0),
    "after the default tolerations": ([stored(APPENDED)], 7),
    "before them": ([stored([TOLERATION, *o.BRIEF_OUTAGES])], 0),
    "after the author's own": (
        [stored([*(t | {"tolerationSeconds": 30} for t in o.BRIEF_OUTAGES), TOLERATION])],
        0,
    ),
    "of another form": ([stored([*o.BRIEF_OUTAGES, {"key": GPU, "operator": "Exists"}])], 0),
    "another pod lacks it": ([stored(APPENDED), stored(o.BRIEF_OUTAGES, "plain")], 0),
    "the pod was edited": ([stored(APPENDED, metadata={"generation": 2})], 0),
    "a RuntimeClass may add it": ([stored(APPENDED, runtimeClassName="nvidia")], 0),
    "Kueue may add it": (
        [stored(APPENDED, metadata={"labels": {"kueue.x-k8s.io/managed": "true"}})],
        0,
    ),
    "every pod of the namespace gets it": ([stored(APPENDED), stored(APPENDED, "cpu", 0)], 0),
    "only a manifest has it": ([o.pod("old", gpus=1, tolerations=APPENDED, nodeName="a")], 0),
    "the template has it": (with_owner("ReplicaSet", APPENDED, APPENDED), 0),
    "a revision's template lacks it": (with_owner("ReplicaSet", [], [TOLERATION]), 7),
    "a Job's template lacks it": (with_owner("Job", [], [TOLERATION]), 7),
    "a template may have lost it": (with_owner("StatefulSet", [], [TOLERATION]), 0),
}


@pytest.mark.parametrize(("objects", "want"), EVIDENCE.values(), ids=EVIDENCE)
def test_what_counts_as_evidence_in_a_dump_and_in_its_snapshot(cli, objects, want):
    room(cli, [NODE, *objects], want=want)
    room(cli, "-f", cli.write("snapshot.json", cli.text("snapshot", [NODE, *objects])), want=want)


def test_the_flag_outranks_the_pods(cli):
    room(cli, [NODE, stored(o.BRIEF_OUTAGES)], FLAG, want=7)
    room(cli, [NODE, stored(APPENDED)], f"{FLAG}=false", want=0)
    assert FLAG in cli.error("simulate", [NODE], f"{FLAG}=maybe")


def test_only_the_taint_of_a_resource_that_the_new_pod_asks_for_is_tolerated(cli):
    nodes = [NODE, o.tainted(node("b", gpus=8), GPU, "present", "NoExecute")]
    waiting = o.running(o.pod("waiting", gpus=1), "")
    report = cli.simulate([*nodes, o.pod("gpu", gpus=1), o.pod("cpu"), waiting], FLAG, status=1)
    assert o.placed(report) == {"gpu": "a"}
    assert cli.explain("gpu", [nodes[1], o.pod("gpu", gpus=1)], FLAG)["nodes"][0]["reasons"]


def test_without_evidence_a_warning_names_the_flag(cli):
    def warning(*arguments):
        return cli.run("simulate", [NODE, TRAIN], *arguments, status=1).stderr

    assert f"default/train does not tolerate the taint {GPU}" in warning()
    assert FLAG in warning()
    assert warning(f"{FLAG}=false") == warning([stored(o.BRIEF_OUTAGES)]) == ""


def test_a_pod_is_evidence_though_the_manifests_replace_it(cli):
    assert o.placed(cli.simulate([NODE, stored(APPENDED), o.pod("old", gpus=1)])) == {"old": "a"}
    pods = o.replicas_on(["a"], "train", gpus=1, tolerations=APPENDED)
    assert o.nodes_used(cli.simulate([NODE, *pods, h.app("train", 2, gpus=2)])) == ["a", "a"]


def test_without_the_plugin_a_manifest_that_drops_the_toleration_stays_pending(cli):
    pods = o.replicas_on(["a"], "train", gpus=1, tolerations=[TOLERATION, *o.BRIEF_OUTAGES])
    (reason,) = o.why_pending(cli.simulate([NODE, *pods, TRAIN], status=1))
    assert GPU in reason


def test_each_member_is_judged_by_its_annotation_then_the_flag_then_its_pods(cli):
    members = [
        h.member("shown"),
        h.member("unknown"),
        h.member("says-yes", annotations={ANNOTATION: "true"}),
        h.member("says-no", annotations={ANNOTATION: "false"}),
    ]
    shown = [NODE, stored(APPENDED)]
    dumps = h.dumps(cli, shown=shown, unknown=[NODE], **{"says-yes": [NODE], "says-no": shown})

    def split(*flags):
        hub = [*members, TRAIN, h.preference(100, "train")]
        return h.split(h.plan(cli, hub, *dumps, *flags, status=1))

    assert split() == {"shown": 7, "says-yes": 8}
    assert split(FLAG) == {"shown": 7, "unknown": 8, "says-yes": 8}
    assert split(f"{FLAG}=false") == {"says-yes": 8}


def test_a_members_annotations_are_checked_and_those_of_join_are_known(cli):
    def hub(annotations):
        return [h.member("a", annotations=annotations), TRAIN, h.preference(1, "train")]

    known = {ANNOTATION: "true", "join.berth.dev/cluster-id": "0b5c"}
    assert cli.run("plan", hub(known), status=0).stderr == ""
    assert "must be true or false" in cli.error("plan", hub({ANNOTATION: "gke"}))


@pytest.fixture(scope="module", params=[False, True], ids=["plugin off", "plugin on"])
def real(request):
    """A cluster, and whether its API server has the plugin."""
    with Sandbox() as sandbox, closing(Site("real", sandbox)) as site:
        if request.param:
            site.plane.api_server.kill()
            site.plane.start_api_server(PLUGIN_ON)
        site.plane.start_controllers("deployment", "replicaset")
        site.api.create(NODE)
        yield site, request.param


@pytest.mark.parametrize("kind", ["Pod", "Deployment"])
@pytest.mark.parametrize("author", ["nobody", "manifest", "edit"])
def test_against_a_real_api_server(cli, real, kind, author):
    site, enabled = real
    for leftover in ("Deployment", "ReplicaSet", "Pod"):
        wait_for(lambda k=leftover: not site.api.delete_all(k), f"no {leftover} to be left")
    written = [TOLERATION] if author == "manifest" else []
    old = o.pod("old", gpus=1, tolerations=written)
    site.create(old if kind == "Pod" else o.workload(kind, old, 1))
    (made,) = wait_for(lambda: site.items("Pod"), "the pod")
    name = made["metadata"]["name"]
    if author == "edit" and not enabled:
        made = site.patch("Pod", name, {"spec": {"tolerations": APPENDED}})
        if "generation" not in made["metadata"]:
            pytest.skip("this Kubernetes does not count a pod's edits")
    binding = {"metadata": {"name": name}, "target": {"kind": "Node", "name": "a"}}
    site.api.request("POST", f"/api/v1/namespaces/default/pods/{name}/binding", binding)

    # A toleration that the author wrote hides the plugin.
    want = 7 if enabled and author != "manifest" else 0
    live = f"--kubeconfig={site.kubeconfig}"
    room(cli, live, want=want)
    cli.explain("new", [o.pod("new", gpus=1)], live, status=int(want == 0))
    report = cli.simulate([TRAIN], live, status=int(want == 0))
    assert o.placed(report) == ({"train-0": "a"} if want else {})
    snapshot = json.loads(cli.text("snapshot", live))["items"]
    plan = h.plan(cli, [TRAIN, h.preference(9, "train")], *h.dumps(cli, gke=snapshot), status=1)
    assert h.split(plan) == ({"gke": want} if want else {})


def test_federate_goes_by_the_annotation_until_the_members_own_pods_show_the_plugin(federation):
    member = federation.a
    member.kill()
    member.revive(PLUGIN_ON)
    try:
        member.set_nodes(NODE)
        federation.start()
        federation.hub.create(h.app(replicas=0, gpus=1), f.preference(2, a=1))
        f.wait_phase(federation, "NoSchedule")
        federation.patch_cluster("a", {"metadata": {"annotations": {ANNOTATION: "true"}}})
        federation.wait_ready(a=2)
        federation.patch_cluster("a", {"metadata": {"annotations": {ANNOTATION: None}}})
        f.catch_up(federation, through="b")
        f.edit(federation, totalReplicas=5)
        federation.wait_ready(a=5)
    finally:
        member.kill()
        member.revive()
