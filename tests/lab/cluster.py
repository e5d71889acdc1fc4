"""A control plane with its controllers and stand-ins, ready for schedulers."""

from contextlib import ExitStack, closing
from pathlib import Path

from tests.lab import Json
from tests.lab.berth import Berth
from tests.lab.chart import ShippedScheduler
from tests.lab.control_plane import ControlPlane
from tests.lab.kubelet import Kubelet
from tests.lab.provisioner import Provisioner
from tests.lab.sandbox import Process, Sandbox
from tests.lab.scheduler import start_scheduler
from tests.lab.wait import wait_for

_CONTROLLERS = (
    "deployment",
    "replicaset",
    "garbagecollector",
    "persistentvolume-binder",
    "ephemeral-volume",
    "resourceclaim-controller",
)
# Owners come first, or they would replace what is deleted.
_CLEARED_KINDS = (
    "Deployment",
    "ReplicaSet",
    "Pod",
    "PodDisruptionBudget",
    "PersistentVolumeClaim",
    "PersistentVolume",
    "CSIStorageCapacity",
    "Node",
    "ResourceClaim",
    "ResourceClaimTemplate",
    "ResourceSlice",
    "DeviceClass",
)


class Cluster:
    control_plane = ControlPlane
    cleared_kinds: tuple[str, ...] = _CLEARED_KINDS

    def __init__(self) -> None:
        with ExitStack() as stack:
            self.sandbox = stack.enter_context(Sandbox())
            self.plane = plane = self.control_plane(self.sandbox)
            plane.start_controllers(*_CONTROLLERS)
            self.kubeconfig = plane.kubeconfig
            self.api = stack.enter_context(closing(plane.api))
            stack.enter_context(closing(Kubelet(self.api)))
            self.provisioner = stack.enter_context(closing(Provisioner(self.api)))
            self.shipped = ShippedScheduler(plane)
            self._permanent = len(self.sandbox.processes)
            self._stack = stack.pop_all()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start_scheduler(self, config: Json, verbosity: int = 0) -> Process:
        """As the administrator, and with no election. `shipped` starts the chart's."""
        return start_scheduler(self.sandbox, self.kubeconfig, config, verbosity)

    def start_berth(self, *flags: str | Path, kubeconfig: Path | None = None) -> Berth:
        """The chart's. Returns once it is ready, and so knows every object created before."""
        access = [f"--kubeconfig={kubeconfig}"] if kubeconfig else []
        return self.shipped.start_berth(*access, *flags)

    def guests(self) -> list[Process]:
        """The schedulers and Berths started since the last reset."""
        return self.sandbox.processes[self._permanent :]

    def reset(self) -> None:
        """Stops the guests, and deletes what the builders can make."""
        for process in self.guests():
            process.kill()
            self.sandbox.processes.remove(process)
        self.provisioner.reset()
        kinds = [kind for kind in self.cleared_kinds if self.api.serves(kind)]
        wait_for(lambda: not sum(map(self.api.delete_all, kinds)), "an empty cluster", 120)
        for priority_class in self.api.items("PriorityClass"):
            if not priority_class["metadata"]["name"].startswith("system-"):
                self.api.delete(priority_class)
        # A claim may have been tried while the rest was being deleted.
        self.provisioner.reset()
