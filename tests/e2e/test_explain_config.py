"""--scheduler-config: profiles, weights and arguments, and what cannot be modelled."""

import pytest

from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture, pod, running  # noqa: F401
from tests.lab import ROOT
from tests.lab.objects import node

FOO = {"requests": {"example.com/foo": "1"}, "limits": {"example.com/foo": "1"}}
MANAGED = """extenders:
- urlPrefix: http://127.0.0.1:1
  filterVerb: filter
  managedResources: [{name: example.com/foo, ignoredByScheduler: true}]
"""
QUARTER = [o.zoned("a"), pod(resources={"requests": {"cpu": "1", "memory": "64Gi"}})]


def config(cli, body):
    head = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
    return "--scheduler-config=" + cli.write("config.yaml", head + body)


def fit(strategy):
    return f"""profiles:
- pluginConfig:
  - name: NodeResourcesFit
    args:
      scoringStrategy: {strategy}
"""


@pytest.mark.parametrize(
    ("body", "score"),
    [
        ("", 75),
        ("profiles: [{plugins: {score: {enabled: [{name: NodeResourcesFit, weight: 5}]}}}]", 375),
        ("profiles: [{plugins: {score: {disabled: [{name: '*'}]}}}]", None),
        (fit("{type: MostAllocated}"), 25),
        (
            fit(
                "{type: RequestedToCapacityRatio, requestedToCapacityRatio:"
                " {shape: [{utilization: 0, score: 0}, {utilization: 50, score: 10}]}}"
            ),
            50,
        ),
    ],
    ids=["defaults", "weight", "disabled", "MostAllocated", "RequestedToCapacityRatio"],
)
def test_scores_follow_the_configuration(cli, body, score):
    (only,) = cli.explain(config(cli, body), QUARTER, status=0)["nodes"]
    assert only["scores"].get("NodeResourcesFit") == score


def test_a_profile_is_picked_by_its_name(cli):
    body = "profiles: [{schedulerName: lax, plugins: {filter: {disabled: [{name: NodePorts}]}}}]"
    objects = [node("a"), running(o.with_port(pod("holder")), "a")]
    assert cli.explain(config(cli, body), objects, [o.with_port(pod(scheduler="lax"))], status=0)
    assert cli.explain(config(cli, body), objects, [o.with_port(pod())], status=1)


def test_the_shipped_configuration_is_modelled_in_full(cli):
    flag = f"--scheduler-config={ROOT}/profiles/kube-scheduler.yaml"
    assert cli.run("explain", flag, QUARTER, status=0).stderr == ""


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("profiles:\n- plugins: {multiPoint: {enabled: [{name: Coscheduling}]}}", "Coscheduling"),
        ("\npercentageOfNodesToScore: 10", "sampling"),
        (MANAGED, "extenders"),
    ],
)
def test_what_is_not_modelled_is_named(cli, body, named):
    warning = cli.run("explain", config(cli, body), QUARTER, status=0).stderr
    assert named in warning and "not modelled" in warning and "config.yaml:" in warning


@pytest.mark.parametrize(
    ("body", "line", "named"),
    [
        ("profiles:\n- schedulerName: a\n  plugin: {}\n", 5, "plugins"),
        (fit("{type: MostAlocated}"), 7, "MostAllocated"),
        ("profiles:\n- plugins:\n    score:\n      enabled: [{weight: 2}]\n", 6, "name"),
    ],
    ids=["field", "strategy", "no name"],
)
def test_an_error_gives_its_line(cli, body, line, named):
    error = cli.error("explain", config(cli, body), QUARTER)
    assert f"config.yaml:{line}:" in error and named in error


def test_a_resource_that_the_scheduler_ignores_is_not_insufficient(cli):
    """kubernetes-sigs/descheduler#863"""
    objects = [node("a"), pod(resources=FOO)]
    assert "--scheduler-config" in cli.text("explain", objects, status=1)
    assert cli.explain(config(cli, MANAGED), objects, status=0)["schedulable"]


def test_a_shortage_that_only_an_extender_sees_preempts_nobody(cli):
    """kubernetes/kubernetes#139270: the search for victims never asks an extender."""
    only = node("a")
    only["status"]["allocatable"]["example.com/foo"] = "1"
    objects = [only, running(pod("low", resources=FOO), "a"), pod(resources=FOO, priority=1000)]
    assert cli.explain(objects)["preemption"]["victims"] == ["default/low"]

    answer = cli.explain(config(cli, MANAGED), objects)
    assert "preemption" not in answer
    assert "example.com/foo" in o.reasons(answer)["a"][0]
    assert any("preemption will evict nothing" in note for note in answer["notes"])
    assert cli.simulate(config(cli, MANAGED), objects, status=1)["preempted"] == []
