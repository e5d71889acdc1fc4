"""A workload through `berth simulate`."""

import json
import subprocess

from tests.bench.gpu_trace.workload import PROFILE, Workload
from tests.lab import Json
from tests.lab.berth import binary


def ask(command: str, objects: list[Json], *flags: str) -> Json:
    result = subprocess.run(
        [binary(), command, "-f", "-", "-o", "json", *flags],
        input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}),
        capture_output=True,
        text=True,
    )
    if result.returncode not in (0, 1):  # 1 says that some pods are pending.
        raise RuntimeError(f"berth {command} exited with {result.returncode}: {result.stderr}")
    return dict(json.loads(result.stdout))


def place(workload: Workload, *flags: str, profile: str = PROFILE) -> dict[str, str]:
    """The node of each pod that gets one, by the pod's name."""
    report = ask("simulate", workload.nodes + workload.pods, "--profile", profile, *flags)
    return {each["pod"].removeprefix("default/"): each["node"] for each in report["placed"]}


def simulate(workload: Workload, *flags: str) -> float:
    """The percentage of GPUs allocated."""
    return workload.allocated(place(workload, *flags))
