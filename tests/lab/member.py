"""A member cluster: its controllers, kube-scheduler, a stand-in kubelet and one roomy node."""

from contextlib import AbstractContextManager

from tests.lab import Json
from tests.lab.berth import Berth
from tests.lab.chart import ShippedScheduler
from tests.lab.kubelet import Kubelet
from tests.lab.objects import node
from tests.lab.placement import is_ready, node_of
from tests.lab.sandbox import Sandbox
from tests.lab.scheduler import start_scheduler, stock_config
from tests.lab.site import Site
from tests.lab.wait import wait_for

_CONTROLLERS = (
    "deployment",
    "replicaset",
    "statefulset",
    "job",
    "garbagecollector",
    "persistentvolume-binder",
    "horizontalpodautoscaling",
    "resourcequota",
    "serviceaccount-token",
)
# Owners come first, or they would replace what is deleted.
_CLEARED_KINDS = (
    "Deployment",
    "ReplicaSet",
    "StatefulSet",
    "CronJob",
    "Job",
    "Pod",
    "Service",
    "ConfigMap",
    "Secret",
    "ServiceAccount",
    "PersistentVolumeClaim",
    "PodDisruptionBudget",
    "HorizontalPodAutoscaler",
    "ResourceQuota",
    "Ingress",
    "NetworkPolicy",
    "Role",
    "RoleBinding",
)


class Member(Site):
    def __init__(self, name: str, sandbox: Sandbox) -> None:
        super().__init__(name, sandbox)
        self._start_clients()
        self.set_nodes(node(f"{name}-0"))

    def _start_clients(self) -> None:
        self._manager = self.plane.start_controllers(*_CONTROLLERS)
        self.scheduler = start_scheduler(self.sandbox, self.kubeconfig, stock_config(), 0)
        self._guests = len(self.sandbox.processes)
        self.kubelet = Kubelet(self.api)

    def close(self) -> None:
        self.kubelet.close()
        super().close()

    def set_nodes(self, *nodes: Json) -> None:
        self.api.delete_all("Node")
        self.api.create_all(nodes)

    def bound(self, app: str = "web") -> list[Json]:
        pods = self.items("Pod", f"app={app}")
        return [p for p in pods if node_of(p) and "deletionTimestamp" not in p["metadata"]]

    def ready(self, app: str = "web") -> int:
        return sum(map(is_ready, self.bound(app)))

    def start_berth(self) -> Berth:
        """Serves the pods whose schedulerName is one of Berth's, until the next reset."""
        shipped = ShippedScheduler(self.plane)
        berth = shipped.start_berth()
        shipped.start_kube_scheduler(berth)
        return berth

    @property
    def alive(self) -> bool:
        return self.plane.api_server.popen.poll() is None

    def kill(self) -> None:
        """Kills the API server. Its data, and so its pods, are there again after `revive`."""
        self.kubelet.close()
        # Left running, the clients would back off for up to 30 s.
        for process in (self.plane.api_server, self._manager, self.scheduler):
            process.kill()

    def revive(self, *flags: str) -> None:
        self.plane.start_api_server(*flags)
        self.api.close()
        self._start_clients()

    def stalled(self) -> AbstractContextManager[None]:
        """The API server takes connections, but answers nothing until the block ends."""
        return self.plane.api_server.frozen()

    def reset(self) -> None:
        for process in self.sandbox.processes[self._guests :]:
            process.kill()
        if not self.alive:
            self.revive()
        wait_for(
            lambda: not sum(self.purge(kind, self.namespace) for kind in _CLEARED_KINDS),
            f"an empty namespace in {self.name}",
        )
        for kind in ("PersistentVolume", "StorageClass"):
            self.api.delete_all(kind)
        self.set_nodes(node(f"{self.name}-0"))
