"""A workload through the real kube-scheduler. All pods have one priority, so none is preempted."""

from contextlib import closing
from enum import StrEnum

from tests.bench.gpu_trace.workload import PROFILE, Workload
from tests.lab import Json
from tests.lab.api import Api
from tests.lab.berth import Berth
from tests.lab.control_plane import ControlPlane
from tests.lab.objects import GPU, pod
from tests.lab.placement import node_of, refusal_of, wait_refusal
from tests.lab.sandbox import Process, Sandbox
from tests.lab.scheduler import shipped_config, start_scheduler
from tests.lab.watch import Watch


class Contender(StrEnum):
    DEFAULT = "kube-scheduler, default scoring"
    PACKING = "kube-scheduler, MostAllocated"
    BERTH = "kube-scheduler with Berth"


_PACKING = [
    {
        "name": "NodeResourcesFit",
        "args": {
            "scoringStrategy": {
                "type": "MostAllocated",
                "resources": [{"name": name, "weight": 1} for name in ("cpu", "memory", GPU)],
            }
        },
    },
    {"name": "PodTopologySpread", "args": {"defaultingType": "List", "defaultConstraints": []}},
]


def schedule(workload: Workload, contender: Contender, *berth_flags: str) -> float:
    """The percentage of GPUs allocated, on a control plane of its own."""
    with Sandbox() as sandbox:
        plane = ControlPlane(sandbox)
        with closing(plane.api) as api:
            api.create_all(workload.nodes)
            if contender is Contender.BERTH:
                berth = Berth(sandbox, "--kubeconfig", plane.kubeconfig, *berth_flags)
                config = shipped_config(berth.wait_ready().url)
            else:
                plugins = _PACKING if contender is Contender.PACKING else []
                config = {"profiles": [{"schedulerName": PROFILE, "pluginConfig": plugins}]}
            scheduler = start_scheduler(sandbox, plane.kubeconfig, config, 0)
            _wait_scheduling(api)
            return workload.allocated(_submit(api, scheduler, workload.pods))


def _wait_scheduling(api: Api) -> None:
    """Pods that kube-scheduler finds as it starts would be queued in no fixed order."""
    probe = api.create(pod("probe", scheduler=PROFILE, nodeSelector={"no": "node"}))
    wait_refusal(api, probe)
    api.delete(probe)


def _submit(api: Api, scheduler: Process, pods: list[Json]) -> list[str]:
    """Returns the names of those bound. No pod leaves, so a refusal is final."""
    bound = dict.fromkeys((each["metadata"]["name"] for each in pods), False)
    untried = set(bound)

    def note(seen: Json) -> None:
        name = seen["metadata"]["name"]
        if name in bound and (node_of(seen) or refusal_of(seen)):
            bound[name] = bool(node_of(seen))
            untried.discard(name)

    with closing(Watch(api, "Pod", note)):
        for each in pods:
            api.create(each)
        scheduler.wait_until(lambda: not untried, "to try every pod", 1800)
    return [name for name in bound if bound[name]]
