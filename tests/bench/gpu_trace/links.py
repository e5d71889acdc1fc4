"""Replays pods that arrive and leave on the real kube-scheduler, and rates the links they get.

The nodes are the trace's of 8 GPUs, each with the given matrix. Lifetimes are synthetic. A pod that
fits nowhere leaves at once, and each event is finished before the next.
"""

import argparse
import heapq
import itertools
import random
import statistics
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from tests.bench.gpu_trace.workload import Row, claiming_for, node_from, read_rows
from tests.lab import Json
from tests.lab.api import Api
from tests.lab.berth import Berth
from tests.lab.control_plane import ControlPlane
from tests.lab.devices import (
    PROFILE,
    Links,
    claiming,
    device_class,
    gpu,
    request,
    resource_claim,
    resource_slice,
    results_of,
    topology,
)
from tests.lab.placement import node_of, refusal_of
from tests.lab.sandbox import Sandbox
from tests.lab.scheduler import shipped_config, start_scheduler
from tests.lab.wait import wait_for

_NODES, _GPUS, _GPUS_IN_A_NUMA_NODE = 24, 8, 4
_NUMA_NODE = "resource.kubernetes.io/numaNode"
_WARM_UP = 2  # In mean lifetimes.


class Contender(StrEnum):
    FIRST_FIT = "first fit"
    # The usual setting for GPU nodes, since the default spreads pods over all of them.
    PACKING = "first fit, MostAllocated"
    MATCHING = "the same, with matchAttribute"
    BERTH = "berth-dra"


@dataclass(frozen=True)
class Arrival:
    time: float
    leaves: float
    row: Row


def read_links(path: Path) -> Links:
    rows = [line.split() for line in path.read_text().splitlines() if line.startswith("GPU")]
    return [row[1 : 1 + _GPUS] for row in rows]


def draw(trace: Path, seed: int, count: int, load: float) -> tuple[list[Row], list[Arrival]]:
    dice = random.Random(seed)
    nodes = [r for r in read_rows(trace / "openb_node_list_gpu_node.csv") if int(r["gpu"]) == _GPUS]
    pods = [r for r in read_rows(trace / "openb_pod_list_multigpu50.csv") if int(r["num_gpu"])]
    rate = load * _NODES * _GPUS / statistics.mean(int(row["num_gpu"]) for row in pods)
    times = list(itertools.accumulate(dice.expovariate(rate) for _ in range(count)))
    arrivals = [Arrival(time, time + dice.expovariate(1), dice.choice(pods)) for time in times]
    return dice.sample(nodes, _NODES), arrivals


class _Replay:
    def __init__(self, api: Api, links: Links, contender: Contender) -> None:
        self._api = api
        self._links = links
        self._contender = contender
        self._held: dict[str, tuple[str, set[int]]] = {}  # By pod.
        self._counts: Counter[str] = Counter()

    def play(self, arrivals: list[Arrival]) -> dict[str, float]:
        leaving: list[tuple[float, str]] = []
        in_use = []
        for i, arrival in enumerate(arrivals):
            while leaving and leaving[0][0] <= arrival.time:
                self._remove(heapq.heappop(leaving)[1])
            if arrival.time >= _WARM_UP:
                # Poisson arrivals see the mean over time.
                in_use.append(sum(len(gpus) for _, gpus in self._held.values()))
            else:
                self._counts.clear()
            if self._place(f"p{i}", arrival.row):
                heapq.heappush(leaving, (arrival.leaves, f"p{i}"))
        return {
            "GPUs allocated, %": 100 * statistics.mean(in_use) / (_NODES * _GPUS),
            **self._counts,
        }

    def _place(self, name: str, row: Row) -> bool:
        count = int(row["num_gpu"])
        matching = self._contender == Contender.MATCHING and 1 < count <= _GPUS_IN_A_NUMA_NODE
        constraints = [{"matchAttribute": _NUMA_NODE}] * matching
        claim = self._api.create(resource_claim(name, request(count), constraints=constraints))
        made = self._api.create(claiming_for(name, row, claim))

        def tried() -> Json | None:
            now = self._api.get(made)
            return now if node_of(now) or refusal_of(now) else None

        if not (host := node_of(wait_for(tried, f"{name} to be tried"))):
            self._remove(name)
            return False
        gpus = {
            int(each["device"].removeprefix("gpu-")) for each in results_of(self._api.get(claim))
        }
        if count > 1:
            taken = {each for on, held in self._held.values() if on == host for each in held}
            got, every = self._worst_link(gpus), set(range(_GPUS))
            self._counts["claims of several GPUs placed"] += 1
            self._counts["below the best free set"] += got < self._best_link(every - taken, count)
            self._counts["below the empty node's best"] += got < self._best_link(every, count)
        self._held[name] = host, gpus
        return True

    def _remove(self, name: str) -> None:
        """As kube-controller-manager would, but at once."""
        self._held.pop(name, None)
        claim = resource_claim(name)
        self._api.delete(claiming(name))
        self._api.patch(claim, {"metadata": {"finalizers": None}})
        self._api.delete(claim)

    def _worst_link(self, gpus: Iterable[int]) -> int:
        """In NVLinks."""
        links = (self._links[a][b] for a, b in itertools.combinations(gpus, 2))
        return min(int(link[2:]) if link.startswith("NV") else 0 for link in links)

    def _best_link(self, among: set[int], count: int) -> int:
        return max(map(self._worst_link, itertools.combinations(among, count)))


def _objects_of(row: Row, links: Links) -> list[Json]:
    made = node_from(row | {"gpu": "0"})
    made["metadata"]["annotations"] = topology(row["sn"], links)
    gpus = [gpu(row["sn"], i) for i in range(_GPUS)]
    for i, each in enumerate(gpus):
        each["attributes"][_NUMA_NODE] = {"int": i // _GPUS_IN_A_NUMA_NODE}
    return [made, resource_slice(row["sn"], gpus)]


def replay(
    nodes: list[Row], arrivals: list[Arrival], links: Links, contender: Contender
) -> dict[str, float]:
    with Sandbox() as sandbox:
        plane = ControlPlane(sandbox)
        with closing(plane.api) as api:
            api.create_all([device_class(), *(o for row in nodes for o in _objects_of(row, links))])
            strategy = "LeastAllocated" if contender == Contender.FIRST_FIT else "MostAllocated"
            scoring = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": strategy}}}
            config: Json = {"profiles": [{"schedulerName": PROFILE, "pluginConfig": [scoring]}]}
            if contender == Contender.BERTH:
                berth = Berth(sandbox, "--kubeconfig", plane.kubeconfig).wait_ready()
                config = shipped_config(berth.url)
            start_scheduler(sandbox, plane.kubeconfig, config, 0)
            return _Replay(api, links, contender).play(arrivals)


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m tests.bench.gpu_trace.links", description=__doc__)
    parser.add_argument("trace", type=Path, help="the folder that holds the openb_*.csv files")
    parser.add_argument("matrix", type=Path, help="`nvidia-smi topo -m` of 8 GPUs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pods", type=int, default=3000)
    parser.add_argument(
        "--load", type=float, default=1.0, help="GPUs asked for, over all there are"
    )
    parser.add_argument("--only", action="append", type=Contender, choices=list(Contender))
    arguments = parser.parse_args()
    drawn = draw(arguments.trace, arguments.seed, arguments.pods, arguments.load)
    contenders = arguments.only or list(Contender)
    runs = [replay(*drawn, read_links(arguments.matrix), each) for each in contenders]
    print(f"| | {' | '.join(contenders)} |\n|---{'|---:' * len(runs)}|")
    for name in runs[0]:
        print(f"| {name} | {' | '.join(f'{run[name]:.3g}' for run in runs)} |")


if __name__ == "__main__":
    main()
