"""An urgent job needs a linked pair. Two GPUs are free, so kube-scheduler evicts nothing."""

from hack.demo.scene import Outcome, Scene
from tests.lab.cluster import Cluster
from tests.lab.objects import GPU_LINK, gpu_node, pod, priority_class
from tests.lab.placement import wait_node
from tests.lab.scheduler import STOCK

NODE = "split"
# The GPU that each holds. NVLink joins 0 with 1, and 2 with 3.
HOLDERS = {"batch-a": 0, "batch-b": 2}


def stage(cluster: Cluster) -> None:
    in_use = ",".join(map(str, HOLDERS.values()))
    cluster.api.create(priority_class("urgent", 1000))
    cluster.api.create(gpu_node(NODE, 4, island=2, in_use=in_use))
    cluster.api.create_all(pod(name, gpus=1, nodeName=NODE) for name in HOLDERS)


def play(cluster: Cluster, scheduler: str) -> Outcome:
    stock = scheduler == STOCK
    urgent = pod(
        "urgent",
        scheduler=scheduler if stock else "berth-gpu",
        gpus=2,
        annotations={} if stock else {GPU_LINK: "nvlink"},
        priorityClassName="urgent",
    )
    wait_node(cluster.api, cluster.api.create(urgent))
    evicted = sorted(
        HOLDERS.keys() - {each["metadata"]["name"] for each in cluster.api.items("Pod")}
    )
    taken = {gpu for name, gpu in HOLDERS.items() if name not in evicted}
    free = [str(gpu) for gpu in range(4) if gpu not in taken]
    linked = any(not taken & pair for pair in ({0, 1}, {2, 3}))
    lines = [f"evicted: {', '.join(evicted) or 'nothing'}; free GPUs: {', '.join(free)}"]
    verdict = f"{len(evicted)} eviction frees a linked pair" if linked else "it runs over PCIe"
    return Outcome(lines, linked and len(evicted) == 1, verdict)


SCENE = Scene(
    title="An urgent job needs an NVLink pair. A batch pod holds one GPU of each of the two pairs.",
    stock_setting="priority 1000",
    berth_setting=f"priority 1000, {GPU_LINK}: nvlink",
    stage=stage,
    play=play,
    alone=True,
)
