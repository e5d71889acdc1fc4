"""Jobs that arrive and leave, drawn from the trace.

The nodes and the pods' requests are the trace's. Times, priorities, racks and the jobs of several
nodes are synthetic.
"""

import copy
import random
from dataclasses import dataclass
from pathlib import Path

from tests.bench.gpu_trace.workload import gpus_asked, node_from, pod_from, read_rows
from tests.lab import Json
from tests.lab.groups import GROUP, RACK, SIZE, TOGETHER, WITHIN

NODES, NODES_IN_A_RACK = 64, 8
SECONDS, MEAN_RUN_SECONDS = 120, 15
LOAD = 1.0  # GPU-seconds asked for, over those that there are.
URGENT_SHARE = 0.15
MULTI_NODE_SHARE = 0.5  # Of the pods with 8 GPUs, which become jobs of 2 to 4.


@dataclass(frozen=True)
class Job:
    name: str
    arrives: float
    runs: float
    urgent: bool
    size: int
    template: Json

    @property
    def gpus(self) -> int:
        return self.size * gpus_asked(self.template)

    def pods(self, attempt: int) -> list[Json]:
        made = [copy.deepcopy(self.template) for _ in range(self.size)]
        for index, member in enumerate(made):
            member["metadata"]["name"] = f"{self.name}-{attempt}-{index}"
            if self.urgent:
                member["spec"]["priorityClassName"] = "urgent"
            if self.size > 1:
                member["metadata"]["labels"] = {GROUP: f"{self.name}-{attempt}"}
                member["metadata"]["annotations"] = TOGETHER | {SIZE: str(self.size), WITHIN: RACK}
        return made


def draw_jobs(folder: Path, seed: int) -> tuple[list[Json], list[Job]]:
    """The nodes, and the jobs in order of arrival."""
    dice = random.Random(seed)
    rows = dice.sample(read_rows(folder / "openb_node_list_gpu_node.csv"), NODES)
    rows.sort(key=lambda row: (int(row["gpu"]), row["model"]))  # A rack's nodes are alike.
    nodes = [node_from(row) for row in rows]
    for index, each in enumerate(nodes):
        each["metadata"]["labels"][RACK] = f"rack-{index // NODES_IN_A_RACK}"

    pod_rows = [r for r in read_rows(folder / "openb_pod_list_multigpu50.csv") if int(r["num_gpu"])]
    left = LOAD * SECONDS * sum(int(row["gpu"]) for row in rows)
    jobs: list[Job] = []
    while left > 0:
        template = pod_from("", dice.choice(pod_rows))
        several = gpus_asked(template) == 8 and dice.random() < MULTI_NODE_SHARE
        runs = dice.expovariate(1 / MEAN_RUN_SECONDS)
        urgent, size = dice.random() < URGENT_SHARE, dice.randint(2, 4) if several else 1
        jobs.append(Job(f"j{len(jobs)}", dice.uniform(0, SECONDS), runs, urgent, size, template))
        left -= jobs[-1].gpus * runs
    return nodes, sorted(jobs, key=lambda job: job.arrives)
