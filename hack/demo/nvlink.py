"""Pods that need NVLink. A label can say that a node has it, but not that a pair is still free."""

from hack.demo.scene import Outcome, Scene
from tests.lab.cluster import Cluster
from tests.lab.objects import GPU_LINK, gpu_node, pod
from tests.lab.placement import node_of, wait_bound
from tests.lab.scheduler import STOCK

HAS_NVLINK = {"example.com/nvlink": "true"}
# Each has four GPUs: how many NVLink joins, and which are taken.
NODES: dict[str, tuple[int, list[int]]] = {
    "pcie": (1, []),
    "mesh": (4, []),
    "pairs-1": (2, [0, 1]),
    "pairs-2": (2, [0, 2]),
}
PODS = 3


def stage(cluster: Cluster) -> None:
    for name, (island, taken) in NODES.items():
        labels = HAS_NVLINK if island > 1 else {}
        in_use = ",".join(map(str, taken))
        cluster.api.create(gpu_node(name, 4, island=island, in_use=in_use, labels=labels))
        cluster.api.create_all(pod(f"{name}-gpu{i}", gpus=1, nodeName=name) for i in taken)


def play(cluster: Cluster, scheduler: str) -> Outcome:
    stock = scheduler == STOCK
    for i in range(PODS):
        cluster.api.create(
            pod(
                f"train-{i}",
                scheduler=scheduler if stock else "berth-gpu",
                cpu="16",
                gpus=2,
                labels={"app": "train"},
                annotations={} if stock else {GPU_LINK: "nvlink"},
                nodeSelector=HAS_NVLINK if stock else {},
            )
        )
    nodes = sorted(map(node_of, wait_bound(cluster.api, PODS, labels="app=train")))
    unlinked = [name for name in nodes if not _free_gpus_are_linked(name)]
    verdict = f"{PODS - len(unlinked)} of {PODS} on NVLink"
    if unlinked:
        verdict += f"; no pair on {unlinked[0]}"
    return Outcome([f"pods on {', '.join(nodes)}"], not unlinked, verdict)


def _free_gpus_are_linked(name: str) -> bool:
    island, taken = NODES[name]
    return len({gpu // island for gpu in range(4) if gpu not in taken}) == 1


SCENE = Scene(
    title="Three 2-GPU pods need NVLink. On node pairs-2, one GPU of each linked pair is taken.",
    stock_setting="nodeSelector for nodes that have NVLink",
    berth_setting=f"{GPU_LINK}: nvlink",
    stage=stage,
    play=play,
)
