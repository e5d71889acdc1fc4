"""Claims through DRA. kube-scheduler takes the first GPUs that fit, whatever their links."""

from hack.demo.scene import Outcome, Scene
from tests.lab.cluster import Cluster
from tests.lab.devices import (
    PROFILE,
    bridged,
    claiming,
    device_class,
    devices_by_pod,
    dra_node,
    request,
    resource_claim,
)
from tests.lab.placement import wait_node
from tests.lab.scheduler import STOCK

PAIRS = ((0, 1), (2, 3))


def stage(cluster: Cluster) -> None:
    cluster.api.create_all([device_class(), *dra_node("dra", bridged(*PAIRS))])


def play(cluster: Cluster, scheduler: str) -> Outcome:
    api, profile = cluster.api, STOCK if scheduler == STOCK else PROFILE
    gpus = {}
    for name, count in (("notebook", 1), ("train", 2)):
        claim = api.create(resource_claim(name, request(count)))
        wait_node(api, api.create(claiming(name, claim, scheduler=profile)))
        gpus[name] = tuple(int(each.rpartition("-")[2]) for each in devices_by_pod(api)[name])
    line = "; ".join(f"{name} has {', '.join(map(str, held))}" for name, held in gpus.items())
    linked = gpus["train"] in PAIRS
    return Outcome([line], linked, "train has a linked pair" if linked else "both pairs are split")


SCENE = Scene(
    title="Through DRA, one pod claims 1 GPU and another 2. NVLink joins 0 with 1, and 2 with 3.",
    stock_setting="the first devices that fit",
    berth_setting=f"schedulerName: {PROFILE}",
    stage=stage,
    play=play,
    alone=True,
)
