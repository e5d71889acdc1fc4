"""Libraries that watch a kind, and strategies that come from a library."""

import json
import shutil

import pytest

from hack.manifests import render
from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e import plugging as p
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.e2e.plugging import installed_berth_fixture, prefix_fixture  # noqa: F401
from tests.lab import ROOT
from tests.lab.berth import Berth
from tests.lab.objects import node, pod
from tests.lab.pod import find
from tests.lab.wait import wait_for

TYPE = "node.kubernetes.io/instance-type"
NODES = [node("a", labels={TYPE: "m5.large"}), node("b", labels={TYPE: "t3.large"})]
PRICES = o.obj("v1", "ConfigMap", "prices", data={"m5.large": "0.4", "t3.large": "0.1"})
CHEAPEST = {"name": "Cheapest", "args": {"label": "cost"}}


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    """In one project, so that they compile side by side."""
    project = tmp_path_factory.mktemp("examples")
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(Examples LANGUAGES CXX)"]
    installed = prefix / "share/berth/examples"
    for source in installed / "price_list", installed / "cheapest", ROOT / "tests/sdk/spot_nodes":
        shutil.copytree(source, project / source.name)
        lines.append(f"add_subdirectory({source.name} {project / source.name}/build)")
    (project / "CMakeLists.txt").write_text("\n".join(lines))
    p.build(project, prefix, "all")
    return project


@pytest.fixture
def priced(examples):
    return "--config", examples / "price_list/berth.yaml"


@pytest.fixture
def prices(api):
    api.create_all(NODES)
    other = o.obj("v1", "ConfigMap", "other", data={"password": "hunter2"})
    api.create_all([PRICES, other])
    yield PRICES
    api.delete(PRICES)
    api.delete(other)


def test_a_watch_starts_once_the_chart_allows_it_and_follows_changes(
    sandbox, cluster, api, priced, prices
):
    # Not a guest of the cluster, where a denial would fail the test.
    kubeconfig = cluster.plane.kubeconfig_for(cluster.shipped.token)
    berth = Berth(sandbox, f"--kubeconfig={kubeconfig}", *priced).wait_ready()

    def lead_of_b():
        ranks = berth.extender.prioritize(p.WEB, ["a", "b"])
        return ranks["b"] - ranks["a"]

    error = berth.wait_event("a plugin's input failed")["error"]
    assert "cannot watch ConfigMap" in error and "forbidden" in error
    assert berth.metric("berth_plugin_input_failures_total", source="ConfigMap") > 0
    assert lead_of_b() == 0

    rule = {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["prices"]}
    role = find(render({"scheduler": {"watchedResources": [rule]}}), "ClusterRole", "berth-serve")
    shipped = api.get(role)["rules"]
    api.patch(role, {"rules": role["rules"]})
    try:
        wait_for(lambda: lead_of_b() > 0, "the prices")
        api.patch(prices, {"data": {"t3.large": "4"}})
        wait_for(lambda: lead_of_b() < 0, "the new price")
    finally:
        api.patch(role, {"rules": shipped})


def node_claim(on, capacity_type):
    made = o.obj("karpenter.sh/v1", "NodeClaim", on, status={"nodeName": on, "providerID": "i-1"})
    made["metadata"]["labels"] = {"karpenter.sh/capacity-type": capacity_type}
    return made


def test_a_custom_kind_is_watched_from_when_it_is_served_until_it_goes(cli, cluster, api, examples):
    api.create_all([*NODES, pod("web")])
    library = str(examples / "spot_nodes/build/spot_nodes.so")
    config = p.config({"name": "SpotNodes", "library": library, "onFailure": "refuse"})
    flags = "--config", cluster.sandbox.write("berth.yaml", config)
    berth = cluster.start_berth(*flags, kubeconfig=cluster.kubeconfig)

    def allowed():
        return [name for name in "ab" if berth.extender.passing(p.WEB, [name])]

    assert "has no kind" in berth.wait_event("a plugin's input failed")["error"]
    assert allowed() == []

    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "karpenter.sh",
        "scope": "Cluster",
        "names": {"kind": "NodeClaim", "plural": "nodeclaims"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
    definition = api.create(o.obj(*kind, "nodeclaims.karpenter.sh", spec=spec))
    try:
        wait_for(lambda: allowed() == ["a", "b"], "the kind to be watched")
        claims = "/apis/karpenter.sh/v1/nodeclaims"
        api.request("POST", claims, node_claim("b", "on-demand"))
        api.request("POST", claims, node_claim("a", "spot"))
        wait_for(lambda: allowed() == ["b"], "the spot claim")

        text = cli.text("snapshot", "--kubeconfig", cluster.kubeconfig, *flags)
        saved = [item for item in json.loads(text)["items"] if item["kind"] == "NodeClaim"]
        assert [item["status"] for item in saved] == [{"nodeName": "a"}]
        answer = cli.explain("web", "-f", cli.write("saved.json", text), *flags, status=0)
        assert o.reasons(answer) == {"a": ["it is a spot node"], "b": []}

        api.request("DELETE", f"{claims}/a")
        wait_for(lambda: allowed() == ["a", "b"], "the claim to go")
    finally:
        api.delete(definition)
    wait_for(lambda: allowed() == [], "the kind to go")
    assert berth.ready()


def test_a_snapshot_holds_what_is_watched_and_no_more(cli, cluster, api, serve, priced, prices):
    api.create(pod("web"))
    live = "--kubeconfig", cluster.kubeconfig, *priced
    text = cli.text("snapshot", *live)
    assert "hunter2" not in text
    answer = cli.explain("web", *live, status=0)
    assert p.scores(answer, "PriceList") == {"a": 125, "b": 500}
    assert cli.explain("web", "-f", cli.write("saved.json", text), *priced, status=0) == answer
    berth = serve(json.loads(text)["items"], *priced)
    assert berth.extender.passing(p.WEB, ["a", "b"]) == ["b"]

    # A manifest outranks the stored object, so a change of prices can be rehearsed.
    dearer = PRICES | {"data": {"m5.large": "0.4", "t3.large": "0.8"}}
    answer = cli.explain("web", [dearer], *live, status=0)
    assert p.scores(answer, "PriceList") == {"a": 500, "b": 250}


def test_a_kind_that_cannot_be_listed_fails_offline_as_it_does_live(cli, cluster, priced, prices):
    limited = "--kubeconfig", cluster.plane.kubeconfig_for(cluster.shipped.token)
    saved = cli.run("snapshot", *limited, *priced, status=0)
    assert "cannot list ConfigMap" in saved.stderr
    inputs = "-f", cli.write("saved.json", saved.stdout), [p.WEB]
    warning = cli.run("explain", "web", *inputs, *priced, status=0).stderr
    assert "plugin PriceList failed: cannot list ConfigMap" in warning


def test_a_strategy_from_a_library_plans_and_is_linted(cli, examples):
    config = "--config", examples / "cheapest/berth.yaml"
    members = h.members("cost", dear="9", cheap="2", fair="5")
    hub = [*members, h.app(), h.policy(replicas=7, strategy=CHEAPEST)]
    assert h.split(h.plan(cli, hub, "--capacity=cheap=4", *config)) == {"cheap": 4, "fair": 3}
    assert 'unknown strategy "Cheapest"' in cli.error("plan", hub)
    mistaken = [*members, h.app(), h.policy(replicas=7, strategy="Cheapest")]
    assert "args.label: must be set" in cli.text("lint", mistaken, *config, status=1)
    listed = {each["name"]: each for each in cli.json("plugins", *config)["plugins"]}
    assert listed["Cheapest"]["source"] == "build/cheapest.so"
    assert "berth" in listed["ClusterSpread"]["profiles"]


def test_the_controller_divides_by_a_strategy_from_a_library(federation, examples):
    for name, cost in ("a", "9"), ("b", "2"), ("c", "2"):
        federation.patch_cluster(name, {"metadata": {"labels": {"cost": cost}}})
    config = f"--config={examples}/cheapest/berth.yaml"
    federation.start(config)
    federation.hub.create(h.app())
    federation.hub.create(h.policy(replicas=4, strategy=CHEAPEST))
    federation.wait_ready(b=2, c=2)
    # Not knowing the strategy is no evidence that the copies are unwanted.
    for flags in [config], []:
        assert json.loads(federation.berth("prune", *flags, "-o", "json"))["orphans"] == []


def test_a_wrong_strategy_entry_is_named(cli, examples):
    def error(name, library):
        strategies = [{"name": name, "library": str(examples / library)}]
        return cli.error("plugins", "--config", cli.write("c.yaml", {"strategies": strategies}))

    cheapest = "cheapest/build/cheapest.so"
    assert 'holds the strategy "Cheapest", not "Other"' in error("Other", cheapest)
    assert "strategies[0].name: there is a strategy Aggregated" in error("aggregated", cheapest)
    assert "holds a plugin, not a strategy" in error("PriceList", "price_list/build/price_list.so")
    assert "c.yaml:1: strategies[0].library:" in error("Cheapest", "absent.so")
