"""A cluster with its own scheduler and controllers, in which Helm installs the chart."""

from pathlib import Path

from hack.manifests import NAMESPACE
from tests.lab import ROOT, Json
from tests.lab.berth import binary
from tests.lab.kubelet import Kubelet
from tests.lab.pod import Pod, find
from tests.lab.sandbox import Process, Sandbox
from tests.lab.scheduler import start_scheduler, stock_config
from tests.lab.site import Site, run

_CONTROLLERS = ("deployment", "replicaset", "statefulset", "disruption", "garbagecollector")
_KINDS = ("Deployment", "CronJob", "ConfigMap", "Secret", "Service")
_WEBHOOK_PORT = 8443


class Installation(Site):
    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__("installation", sandbox)
        self.plane.start_controllers(*_CONTROLLERS)
        start_scheduler(sandbox, self.kubeconfig, stock_config(), 0)
        self.kubelet = Kubelet(self.api)
        self.replica: dict[str, Process] = {}

    def close(self) -> None:
        self.kubelet.close()
        super().close()

    def shell(self, command: str, status: int = 0, folder: Path = ROOT) -> str:
        """As a user whose kubectl, helm and berth reach this cluster."""
        home = f"KUBECONFIG={self.kubeconfig}", f"HOME={self.sandbox.dir}"
        script = f'PATH="$0:$PATH"; {command}'
        program = binary().absolute().parent
        return run("env", "-C", folder, *home, "sh", "-c", script, program, status=status)

    def installed(self) -> list[Json]:
        return [each for kind in _KINDS for each in self.api.items(kind, namespace=NAMESPACE)]

    def start_replica(self) -> None:
        """Runs the containers of one of the scheduler's pods that do not run, at its Service."""
        objects = self.installed()
        address = find(objects, "Service", "berth-scheduler")["spec"]["clusterIP"]
        if not self.replica:
            self._pod = Pod(self.plane, objects, "berth-scheduler", ip=address)
            self._pod.ports[_WEBHOOK_PORT] = _WEBHOOK_PORT
        for name in self._pod.containers:
            if name not in self.replica or self.replica[name].popen.poll() is not None:
                self.replica[name] = self._pod.spawn(name)
                self._await(name)

    def _await(self, name: str) -> None:
        self.replica[name].wait_until(lambda: self._pod.passes(name, "readiness"), "to be ready")
