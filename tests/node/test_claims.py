"""ResourceClaims, from the scheduler's allocation to the devices in the container."""

from collections.abc import Iterator

import pytest

from tests.lab import Json, devices
from tests.lab.gpu_machine import uuid
from tests.lab.objects import GPU_TOPOLOGY
from tests.lab.scheduler import STOCK
from tests.node import chart, gpus
from tests.node.cluster import NODE, Cluster
from tests.node.pods import DONE, device_lister, on_the_node


def resource_slice() -> Json:
    """It says nothing of links, PCIe or NUMA, so only the agent's matrix shows the pairs."""
    listed = [
        devices.device(f"gpu-{minor}", {"uuid": uuid(gpus.MINORS.index(minor))})
        for minor in sorted(gpus.MINORS)
    ]
    return devices.resource_slice(NODE["metadata"]["name"], listed)


@pytest.fixture(autouse=True)
def driver(installed: Cluster) -> Iterator[None]:
    api = installed.api
    installed.wait(lambda: installed.annotation(GPU_TOPOLOGY), "the links")
    plugin = on_the_node("dra-driver", "/usr/bin/python3", "/lab/dra_driver.py")
    installed.start(plugin, "registered")
    published = api.create_all([devices.device_class(), resource_slice()])
    yield
    # The kubelet needs the driver to stop them.
    installed.remove(*(pod for pod in api.items("Pod") if "resourceClaims" in pod["spec"]))
    for each in (*api.items("ResourceClaim"), *published):
        api.delete(each)
    installed.wait(lambda: not api.items("ResourceClaim"), "the claims to go")


def allocated(cluster: Cluster, name: str) -> set[int]:
    results = devices.results_of(cluster.api.get(devices.resource_claim(name)))
    return gpus.named_in(" ".join(result["device"] for result in results))


def run_with_claim(cluster: Cluster, name: str, count: int, scheduler: str) -> set[int]:
    """Returns the GPUs in the container, which must be those of the claim."""
    cluster.api.create(devices.resource_claim(name, devices.request(count)))
    pod = device_lister(name, scheduler=scheduler)
    pod["spec"]["resourceClaims"] = [{"name": "gpus", "resourceClaimName": name}]
    pod["spec"]["containers"][0]["resources"]["claims"] = [{"name": "gpus"}]
    got = gpus.named_in(cluster.start(pod, DONE))
    assert len(got) == count
    assert got == allocated(cluster, name)
    return got


def test_kube_schedulers_first_fit_splits_a_pair(installed: Cluster) -> None:
    assert run_with_claim(installed, "first-one", 1, STOCK) == {0}
    assert run_with_claim(installed, "first-two", 2, STOCK) == {1, 2}


def test_berth_keeps_the_pair_and_its_choice_reaches_the_container(installed: Cluster) -> None:
    one = run_with_claim(installed, "one", 1, devices.PROFILE)
    two = run_with_claim(installed, "two", 2, devices.PROFILE)
    assert two in gpus.PAIRS
    assert not one & two
    assert {"default/one", "default/two"} <= set(chart.bound_by_berth(installed))

    installed.remove({"kind": "Pod", "metadata": {"name": "two"}})
    installed.wait(lambda: not allocated(installed, "two"), "the pair to be given back")
    assert run_with_claim(installed, "next", 2, devices.PROFILE) == two
