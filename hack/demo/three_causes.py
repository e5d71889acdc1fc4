"""kube-scheduler names only a node's first failing filter, so each fix uncovers the next cause."""

import json
import subprocess

from hack.demo.scene import Outcome, Scene
from tests.lab.berth import binary
from tests.lab.cluster import Cluster
from tests.lab.objects import node, pod
from tests.lab.placement import wait_refusal
from tests.lab.scheduler import STOCK


def stage(cluster: Cluster) -> None:
    batch = node("batch", cpu="4", labels={"disk": "ssd"})
    batch["spec"]["taints"] = [{"key": "team", "value": "data", "effect": "NoSchedule"}]
    cluster.api.create(batch)


def play(cluster: Cluster, scheduler: str) -> Outcome:
    report = pod(
        "report",
        scheduler=scheduler,
        cpu="6",
        nodeSelector={"disk": "sdd"},
        tolerations=[{"key": "team", "value": "date"}],
    )
    event = wait_refusal(cluster.api, cluster.api.create(report))
    if scheduler == STOCK:
        return Outcome([event], False, "one cause of three, and no fix")
    command = [str(binary()), "explain", "report", "-o", "json", "--kubeconfig"]
    printed = subprocess.run([*command, cluster.kubeconfig], stdout=subprocess.PIPE, timeout=60)
    (answer,) = json.loads(printed.stdout)["pods"]
    causes = [reason["message"] for reason in answer["nodes"][0]["reasons"]]
    fixes = [f"Fix: {fix['message']}" for fix in answer["fixes"][:1]]
    verdict = f"{len(causes)} causes, and {'a fix checked by running again' if fixes else 'no fix'}"
    return Outcome(causes + fixes, len(causes) == 3 and bool(fixes), verdict)


SCENE = Scene(
    title="A pod is Pending for three reasons: its toleration, its nodeSelector and its CPU.",
    stock_setting="its FailedScheduling event",
    berth_setting="berth explain report",
    stage=stage,
    play=play,
    alone=True,
)
