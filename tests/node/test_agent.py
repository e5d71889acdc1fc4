"""The agent, beside a kubelet whose device plugin hands out the GPUs."""

import json
from collections.abc import Iterator
from contextlib import closing

import pytest

from tests.lab import ROOT, Json
from tests.lab.api import ApiError
from tests.lab.objects import GPU, GPU_LINK, GPU_TOPOLOGY, GPUS_IN_USE
from tests.node import chart, gpus
from tests.node.cluster import NODE, Cluster
from tests.node.pods import DONE, device_lister, on_the_node, process_of


@pytest.fixture
def device_plugin(installed: Cluster) -> None:
    plugin = on_the_node("device-plugin", "/usr/bin/python3", "/lab/device_plugin.py")
    installed.start(plugin, "registered")

    def offered() -> bool:
        return bool(installed.api.get(NODE)["status"]["allocatable"].get(GPU) == "4")

    installed.wait(offered, "four GPUs")


def topology_of(cluster: Cluster) -> Json:
    return dict(json.loads(cluster.annotation(GPU_TOPOLOGY) or "{}"))


def wait_in_use(cluster: Cluster, indexes: set[int]) -> None:
    want = ",".join(map(str, sorted(indexes)))
    cluster.wait(lambda: cluster.annotation(GPUS_IN_USE) == want, f"{GPUS_IN_USE} to be {want!r}")


def test_the_links_come_from_the_nvidia_smi_that_the_runtime_mounts(installed: Cluster) -> None:
    topology = installed.wait(lambda: topology_of(installed), "the links")
    linked = [
        {other for other, link in enumerate(gpu["links"]) if link in ("X", "NV4")}
        for gpu in topology["gpus"]
    ]
    assert linked == [{0, 1}, {0, 1}, {2, 3}, {2, 3}]


@pytest.mark.usefixtures("device_plugin")
def test_the_plugins_pick_reaches_the_container_and_the_agent_sees_it(installed: Cluster) -> None:
    wait_in_use(installed, set())
    pair = device_lister("pair", scheduler="berth-gpu", gpus=2)
    pair["metadata"]["annotations"][GPU_LINK] = "nvlink"
    assert gpus.named_in(installed.start(pair, DONE)) == {2, 3}
    wait_in_use(installed, {2, 3})

    single = device_lister("single", scheduler="berth-gpu", gpus=1)
    assert gpus.named_in(installed.start(single, DONE)) == {1}
    wait_in_use(installed, {1, 2, 3})

    installed.remove(pair)
    wait_in_use(installed, {1})
    installed.remove(single)
    wait_in_use(installed, set())


@pytest.fixture
def elsewhere(installed: Cluster) -> Iterator[str]:
    """A namespace of the operator's. Afterwards the agent is back in its own."""
    installed.kubectl("create", "namespace", "gpu-operator")
    yield "gpu-operator"
    defaults = {
        "namespace": "berth-agent",
        "securityContext": {"privileged": False},
        "devicePlugin": "nvidia",
    }
    chart.upgrade(installed, ROOT / "manifests", {"agent": defaults})
    installed.kubectl("delete", "namespace", "gpu-operator")


def test_it_runs_with_other_values_under_the_same_policy(
    installed: Cluster, elsewhere: str
) -> None:
    values = {
        "namespace": elsewhere,
        "securityContext": {"privileged": True},
        "devicePlugin": "arbitrary",
    }
    chart.upgrade(installed, ROOT / "manifests", {"agent": values})
    (agent,) = chart.pods(installed, "berth-agent")
    assert agent["metadata"]["namespace"] == elsewhere
    assert int(process_of(installed, chart.statuses(agent)["berth"])["CapEff"], 16) != 0

    installed.wait(lambda: topology_of(installed).get("arbitraryPick"), "the new agent's write")

    token = installed.plane.token(elsewhere, "berth-agent", agent)
    with (
        closing(installed.plane.api_for(token)) as api,
        pytest.raises(ApiError, match="the agent may change only berth"),
    ):
        api.patch(NODE, {"spec": {"unschedulable": True}})
