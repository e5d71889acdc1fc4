"""The trace as a cluster on the stock device plugin sees it: part of a GPU takes a whole one."""

import csv
import random
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tests.lab import Json
from tests.lab.devices import claiming
from tests.lab.objects import GPU, node, pod

POD_LISTS = ("default", "multigpu50", "gpuspec33")
PROFILE = "berth-gpu"
MODEL = "nvidia.com/gpu.product"

Row = dict[str, str]


@dataclass(frozen=True)
class Workload:
    nodes: list[Json]
    pods: list[Json]  # In order of arrival.

    def allocated(self, placed: Iterable[str]) -> float:
        """The percentage of the cluster's GPUs that the pods of these names hold."""
        asked = {p["metadata"]["name"]: gpus_asked(p) for p in self.pods}
        total = sum(int(n["status"]["allocatable"][GPU]) for n in self.nodes)
        return 100 * sum(asked[name] for name in placed) / total


def draw(folder: Path, pod_list: str, seed: int) -> Workload:
    """Draws pods at random until they ask for as many GPUs as the cluster has."""
    node_rows = read_rows(folder / "openb_node_list_gpu_node.csv")
    pod_rows = read_rows(folder / f"openb_pod_list_{pod_list}.csv")
    dice = random.Random(seed)
    room = sum(int(row["gpu"]) for row in node_rows)
    pods: list[Json] = []
    while room > 0:
        pods.append(pod_from(f"p{len(pods):05}", dice.choice(pod_rows)))
        room -= gpus_asked(pods[-1])
    return Workload([node_from(row) for row in node_rows], pods)


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def gpus_asked(made: Json) -> int:
    return int(made["spec"]["containers"][0]["resources"]["requests"].get(GPU, 0))


def node_from(row: Row) -> Json:
    cpu, gpus = f"{row['cpu_milli']}m", int(row["gpu"])
    made = node(row["sn"], cpu=cpu, gpus=gpus, labels={MODEL: row["model"]})
    for amounts in ("capacity", "allocatable"):
        made["status"][amounts]["memory"] = f"{row['memory_mib']}Mi"
    return made


def pod_from(name: str, row: Row) -> Json:
    made = pod(name, scheduler=PROFILE, cpu=f"{row['cpu_milli']}m", gpus=int(row["num_gpu"]))
    made["spec"]["containers"][0]["resources"]["requests"]["memory"] = f"{row['memory_mib']}Mi"
    if models := row.get("gpu_spec"):
        wanted = {"key": MODEL, "operator": "In", "values": models.split("|")}
        required = {"nodeSelectorTerms": [{"matchExpressions": [wanted]}]}
        made["spec"]["affinity"] = {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}
        }
    return made


def claiming_for(name: str, row: Row, *sources: Json) -> Json:
    """The same pod under berth-dra, with these claims or templates in place of its GPUs."""
    made, claims = pod_from(name, row | {"num_gpu": "0"}), claiming(name, *sources)["spec"]
    made["spec"] |= {key: claims[key] for key in ("schedulerName", "resourceClaims")}
    return made
