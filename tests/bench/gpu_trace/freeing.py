"""How many nodes `berth rebalance` frees on openb, once a fifth of the pods have ended."""

import argparse
import itertools
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.bench.gpu_trace.simulated import ask, place
from tests.bench.gpu_trace.workload import POD_LISTS, PROFILE, draw, gpus_asked
from tests.lab import Json
from tests.lab.objects import GPU
from tests.lab.scheduler import STOCK


@dataclass(frozen=True)
class Result:
    moves: int
    freed: int
    bound: int  # The nodes with the fewest pods, wherever those would go.
    # The same without the nodes where one pod takes as many GPUs as any node has. Moving that pod
    # fills one node as it frees another.
    without_whole: int

    def __str__(self) -> str:
        shares = f"{self.freed / self.bound:.1%} and {self.freed / self.without_whole:.1%}"
        return f"{self.freed} nodes in {self.moves} moves: {shares} of the bounds"


def _most_freed(pods: list[Json], moves: int) -> int:
    sizes = sorted(Counter(each["spec"]["nodeName"] for each in pods).values())
    return sum(total <= moves for total in itertools.accumulate(sizes))


def running(made: Json, node: str) -> Json:
    """As the only pod of a ReplicaSet."""
    owner = {"kind": "ReplicaSet", "name": made["metadata"]["name"], "controller": True}
    return made | {
        "metadata": made["metadata"] | {"ownerReferences": [owner]},
        "spec": made["spec"] | {"nodeName": node},
    }


def measure(trace: Path, pod_list: str, seed: int, placed_by: str = PROFILE) -> Result:
    workload = draw(trace, pod_list, seed)
    nodes = place(workload, profile=placed_by)
    placed = [each for each in workload.pods if each["metadata"]["name"] in nodes]
    left = random.Random(seed).sample(placed, len(placed) * 4 // 5)
    pods = [running(each, nodes[each["metadata"]["name"]]) for each in left]
    allowed = len(pods) // 10
    plan = ask("rebalance", workload.nodes + pods, "--goal=free-nodes", f"--max-moves={allowed}")
    largest = max(int(each["status"]["allocatable"][GPU]) for each in workload.nodes)
    full = {each["spec"]["nodeName"] for each in pods if gpus_asked(each) == largest}
    others = [each for each in pods if each["spec"]["nodeName"] not in full]
    bounds = _most_freed(pods, allowed), _most_freed(others, allowed)
    return Result(len(plan["moves"]), len(plan["freedNodes"]), *bounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, help="the folder that holds the openb_*.csv files")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], metavar="N")
    flags = parser.parse_args()
    for placed_by, pod_list in itertools.product((PROFILE, STOCK), POD_LISTS):
        results = [measure(flags.trace, pod_list, seed, placed_by) for seed in flags.seeds]
        print(f"{pod_list}, placed by {placed_by}:", *results, sep="\n  ", flush=True)


if __name__ == "__main__":
    main()
