"""The manifests that `berth plan --render` writes."""

import pytest

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.hub import app, policy, preference, rendered, weights
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab.objects import claim

TWO_TO_ONE = weights(a=2, b=1)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "ReplicaSet"])
def test_each_cluster_gets_the_workload_with_its_count(cli, kind):
    made = app(replicas=6, kind=kind)
    for rule in (
        policy(kind=kind, clusters=TWO_TO_ONE),
        preference(6, kind=kind, clusters=TWO_TO_ONE),
    ):
        out = rendered(cli, [made, rule])
        assert out["a"][kind]["spec"] == made["spec"] | {"replicas": 4}
        assert out["b"][kind]["spec"] == made["spec"] | {"replicas": 2}


@pytest.mark.parametrize(
    ("counts", "want"),
    [
        ({"parallelism": 3, "completions": 12}, {"a": (2, 8), "b": (1, 4)}),
        ({"parallelism": 6}, {"a": (4, None), "b": (2, None)}),
        ({"parallelism": 9, "completions": 3}, {"a": (2, 2), "b": (1, 1)}),
        ({"completions": 5}, {"a": (1, 5)}),
    ],
)
def test_a_job_shares_parallelism_and_completions(cli, counts, want):
    job = app(replicas=None, kind="Job", spec=counts, restartPolicy="Never")
    out = rendered(cli, [job, policy(kind="Job", clusters=TWO_TO_ONE)])
    specs = {name: out[name]["Job"]["spec"] for name in out}
    assert {n: (s["parallelism"], s.get("completions")) for n, s in specs.items()} == want
    assert not any("replicas" in spec for spec in specs.values())


def test_an_inline_template_is_given_a_selector(cli):
    made = preference(3, clusters=TWO_TO_ONE)
    pod = {"spec": {"containers": [{"name": "web", "image": "nginx"}]}}
    made["spec"]["targetTemplate"]["spec"] = {"template": pod}
    spec = rendered(cli, [made])["a"]["Deployment"]["spec"]
    assert spec["replicas"] == 2
    assert spec["selector"]["matchLabels"] == spec["template"]["metadata"]["labels"] != {}


def test_what_the_workload_needs_goes_with_it(cli):
    service = o.obj("v1", "Service", "web", spec={"selector": {"app": "web"}})
    unrelated = o.obj("v1", "ConfigMap", "other", data={})
    objects = [app(claims=["data"]), claim("data", "1Gi"), service, unrelated]
    out = rendered(cli, [*objects, preference(1, clusters=TWO_TO_ONE)])
    assert {name: sorted(out[name]) for name in out} == {
        "a": ["Deployment", "PersistentVolumeClaim", "Service"]
    }


def test_what_the_hub_added_is_left_out(cli):
    made = app() | {"status": {"replicas": 1}}
    made["metadata"] |= {"uid": "1", "resourceVersion": "2", "generation": 3}
    manifest = rendered(cli, [made, policy(clusters=TWO_TO_ONE)])["a"]["Deployment"]
    assert sorted(manifest) == ["apiVersion", "kind", "metadata", "spec"]
    assert sorted(manifest["metadata"]) == ["labels", "name", "namespace"]


def test_strings_that_look_like_other_things_stay_strings(cli):
    made = app()
    values = ["true", "no", "on", "1", "010", "1e3", "1_000", "12:30", "null", "~", "", "a: b"]
    values += ["2024-01-01", "x\ny\n", " x", "#x", "0x1F", "=", "é"]
    h.container(made)["args"] = values
    out = rendered(cli, [made, policy(clusters=TWO_TO_ONE)])
    assert h.container(out["a"]["Deployment"])["args"] == values


def test_a_cluster_that_loses_its_replicas_loses_its_manifest(cli):
    objects = [app(replicas=3), policy(clusters=TWO_TO_ONE)]
    assert sorted(rendered(cli, objects)) == ["a", "b"]
    out = rendered(cli, objects, "--lose-cluster=a")
    assert {name: out[name]["Deployment"]["spec"]["replicas"] for name in out} == {"b": 3}
