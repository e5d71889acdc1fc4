"""A workload through `berth simulate`."""

import json
import subprocess

from tests.bench.gpu_trace.workload import PROFILE, Workload
from tests.lab.berth import binary


def simulate(workload: Workload, *flags: str) -> float:
    """The percentage of GPUs allocated."""
    dump = {"apiVersion": "v1", "kind": "List", "items": workload.nodes + workload.pods}
    result = subprocess.run(
        [binary(), "simulate", "--profile", PROFILE, "-f", "-", "-o", "json", *flags],
        input=json.dumps(dump),
        capture_output=True,
        text=True,
    )
    if result.returncode not in (0, 1):  # 1 says that some pods are pending.
        raise RuntimeError(f"berth simulate exited with {result.returncode}: {result.stderr}")
    placed = json.loads(result.stdout)["placed"]
    return workload.allocated(each["pod"].removeprefix("default/") for each in placed)
