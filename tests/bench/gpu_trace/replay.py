"""Replays arriving and leaving jobs on the real kube-scheduler, with and without Berth."""

import argparse
import queue
import statistics
import time
from collections import deque
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tests.bench.gpu_trace.jobs import MEAN_RUN_SECONDS, SECONDS, Job, draw_jobs
from tests.bench.gpu_trace.workload import PROFILE
from tests.lab import Json
from tests.lab.api import Api, ApiError
from tests.lab.berth import Berth
from tests.lab.control_plane import ControlPlane
from tests.lab.groups import RACK
from tests.lab.objects import GPU, pod, priority_class
from tests.lab.placement import node_of, wait_node
from tests.lab.sandbox import Sandbox
from tests.lab.scheduler import shipped_config, start_scheduler
from tests.lab.watch import Watch

_WARM_UP = 2 * MEAN_RUN_SECONDS


@dataclass
class _Attempt:
    job: Job
    number: int
    pods: list[Json]
    nodes: dict[str, str] = field(default_factory=dict)
    ends: float | None = None


class _Replay:
    """Plays the jobs' controllers and the kubelets. A job runs once all of its pods are bound. One
    that loses a pod is deleted, and submitted again from the start."""

    def __init__(self, api: Api, nodes: list[Json]) -> None:
        self._api = api
        self._racks = {n["metadata"]["name"]: n["metadata"]["labels"][RACK] for n in nodes}
        self._gpus = sum(int(n["status"]["allocatable"][GPU]) for n in nodes)
        self._live: dict[str, _Attempt] = {}  # By job.
        self._waits: dict[str, float] = {}  # Until its first start.
        self._in_one_rack: list[bool] = []
        self._victims = 0
        self._samples: list[tuple[int, int]] = []

    def play(self, jobs: list[Job]) -> dict[str, float]:
        events: queue.SimpleQueue[Json] = queue.SimpleQueue()
        arrivals, began = deque(jobs), time.monotonic()
        with closing(Watch(self._api, "Pod", events.put)):
            while (now := time.monotonic() - began) < SECONDS:
                while arrivals and arrivals[0].arrives <= now:
                    self._submit(arrivals.popleft(), 0)
                while not events.empty():
                    self._observe(events.get(), now)
                for attempt in list(self._live.values()):
                    if attempt.ends is not None and attempt.ends <= now:
                        self._delete(attempt)
                if now >= _WARM_UP + len(self._samples) / 4:
                    self._sample()
                time.sleep(0.01)
        return self._figures([job for job in jobs if job.arrives >= _WARM_UP])

    def _submit(self, job: Job, number: int) -> None:
        self._live[job.name] = _Attempt(job, number, list(map(self._api.create, job.pods(number))))

    def _delete(self, attempt: _Attempt) -> None:
        del self._live[attempt.job.name]
        for member in attempt.pods:
            with suppress(ApiError):
                self._api.delete(member)

    def _observe(self, seen: Json, now: float) -> None:
        name = seen["metadata"]["name"]
        attempt = self._live.get(name.partition("-")[0])
        if not attempt or not name.startswith(f"{attempt.job.name}-{attempt.number}-"):
            return
        job = attempt.job
        if "deletionTimestamp" in seen["metadata"]:
            self._victims += len(attempt.nodes)
            self._delete(attempt)
            self._submit(job, attempt.number + 1)
        elif node_of(seen) and attempt.ends is None:
            attempt.nodes[name] = node_of(seen)
            if len(attempt.nodes) == job.size:
                attempt.ends = now + job.runs
                self._waits.setdefault(job.name, now - job.arrives)
                if job.size > 1:
                    racks = {self._racks[node] for node in attempt.nodes.values()}
                    self._in_one_rack.append(len(racks) == 1)

    def _sample(self) -> None:
        running = sum(a.job.gpus for a in self._live.values() if a.ends is not None)
        bound = sum(len(a.nodes) * a.job.gpus // a.job.size for a in self._live.values())
        self._samples.append((running, bound - running))

    def _figures(self, jobs: list[Job]) -> dict[str, float]:
        running, idle = (statistics.mean(column) for column in zip(*self._samples, strict=True))
        figures = {
            "GPUs of running jobs, %": 100 * running / self._gpus,
            "GPUs of partly started jobs, %": 100 * idle / self._gpus,
        }
        for urgent, several in ((True, False), (True, True), (False, False), (False, True)):
            chosen = [job for job in jobs if (job.urgent, job.size > 1) == (urgent, several)]
            # One that never started counts with the time that it had waited.
            waits = [self._waits.get(job.name, SECONDS - job.arrives) for job in chosen]
            kind = f"{'urgent' if urgent else 'other'} {'multi-node jobs' if several else 'pods'}"
            figures[f"mean wait of {kind}, s"] = statistics.mean(waits or [0])
        return figures | {
            "multi-node starts": len(self._in_one_rack),
            "of those, in one rack": sum(self._in_one_rack),
            "pods lost to preemption": self._victims,
            "jobs that never started": sum(job.name not in self._waits for job in jobs),
        }


def replay(nodes: list[Json], jobs: list[Job], with_berth: bool) -> dict[str, float]:
    with Sandbox() as sandbox:
        plane = ControlPlane(sandbox)
        with closing(plane.api) as api:
            api.create_all([*nodes, priority_class("urgent", 1000)])
            config: Json = {"profiles": [{"schedulerName": PROFILE}]}
            if with_berth:
                berth = Berth(sandbox, "--kubeconfig", plane.kubeconfig).wait_ready()
                config = shipped_config(berth.url)
            start_scheduler(sandbox, plane.kubeconfig, config, 0)
            wait_node(api, api.create(pod("probe", scheduler=PROFILE, cpu="0")))
            return _Replay(api, nodes).play(jobs)


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m tests.bench.gpu_trace.replay", description=__doc__)
    parser.add_argument("trace", type=Path, help="the folder that holds the openb_*.csv files")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], metavar="N")
    arguments = parser.parse_args()
    drawn = [draw_jobs(arguments.trace, seed) for seed in arguments.seeds]
    runs = [[replay(*each, with_berth) for with_berth in (False, True)] for each in drawn]
    print("| For each seed | kube-scheduler's defaults | with Berth |\n|---|---|---|")
    for name in runs[0][0]:
        cells = (", ".join(f"{run[side][name]:.3g}" for run in runs) for side in (0, 1))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
