"""The chart's three parts, from the packaged image."""

import pytest
import yaml

from tests.lab import ROOT
from tests.lab.api import ApiError
from tests.lab.placement import node_of
from tests.node import chart
from tests.node.cluster import NODE, Cluster
from tests.node.images import Image
from tests.node.pods import DONE, device_lister, process_of

NO_CAPABILITIES = "0" * 16


@pytest.mark.parametrize("part", chart.REPLICAS)
def test_each_part_is_ready_and_was_never_restarted(
    installed: Cluster, image: Image, part: str
) -> None:
    for pod in chart.wait_ready(installed, part):
        statuses = chart.statuses(pod)
        assert statuses["berth"]["imageID"] == image.id
        for name, status in statuses.items():
            assert status["restartCount"] == 0, status["lastState"]
            assert " is forbidden: " not in installed.log(pod, name)


@pytest.mark.parametrize(
    ("part", "container", "user"),
    [
        ("berth-scheduler", "berth", 65532),
        ("berth-scheduler", "kube-scheduler", 65532),
        ("berth-federate", "berth", 65532),
        ("berth-agent", "berth", 0),
    ],
)
def test_the_kernel_confines_each_process(
    installed: Cluster, part: str, container: str, user: int
) -> None:
    process = process_of(installed, chart.statuses(chart.pods(installed, part)[0])[container])
    assert process["Uid"].split() == [str(user)] * 4
    assert (process["CapEff"], process["CapBnd"]) == (NO_CAPABILITIES, NO_CAPABILITIES)
    assert process["NoNewPrivs"] == "1"
    assert process["Seccomp"] == "2"  # A filter.
    assert process["RootMount"].startswith("ro,")


def test_a_pod_that_berth_places_runs(installed: Cluster) -> None:
    pod = device_lister("placed")
    installed.start(pod, DONE)
    assert installed.phase(pod) == "Running"
    assert node_of(installed.api.get(pod)) == NODE["metadata"]["name"]
    assert chart.bound_by_berth(installed).count("default/placed") == 1


def test_the_webhook_refuses_an_unsound_policy(installed: Cluster) -> None:
    examples = ROOT / "manifests/examples/policies/mistakes.yaml"

    def denial() -> str:
        with pytest.raises(ApiError) as refused:
            installed.api.create(yaml.safe_load(examples.read_text()))
        # It is refused as well while the webhook's pod is not Ready.
        return "" if "failed calling webhook" in str(refused.value) else str(refused.value)

    assert "[min-above-max]" in installed.wait(denial, "the webhook's answer")
