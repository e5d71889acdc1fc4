"""A pod that Berth refuses on some nodes and kube-scheduler on the rest must still preempt."""

import pytest

from tests.e2e.offline import with_port
from tests.lab.objects import GPU_LINK, gpu_node, pod, priority_class
from tests.lab.placement import wait_node


@pytest.mark.parametrize("pcie", [0, 1], ids=["only NVLink nodes", "a free PCIe node"])
def test_one_pod_is_evicted_for_a_host_port_beside_nvlink(api, schedule, mode, pcie):
    linked = [f"nv{i}" for i in range(6)]
    api.create_all(gpu_node(name, 2, island=2) for name in linked)
    api.create_all([priority_class("high", 1000), *[gpu_node("pcie", 2, island=1)] * pcie])
    api.create_all(with_port(pod(f"on-{name}", nodeName=name)) for name in linked)
    schedule(mode)

    train = pod("train", gpus=2, annotations={GPU_LINK: "nvlink"}, priorityClassName="high")
    won = wait_node(api, api.create(with_port(train)))
    spared = {f"on-{name}" for name in linked if name != won}
    assert won in linked
    assert {p["metadata"]["name"] for p in api.items("Pod")} == {"train", *spared}
