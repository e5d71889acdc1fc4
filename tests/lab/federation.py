"""A hub with no controllers, and the member clusters a, b and c.

with Federation() as federation:
    federation.join_all()
    federation.start()
    federation.hub.create(policy)
    federation.wait_ready(a=2, b=2)
"""

import itertools
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TypeVar

from tests.lab import ROOT, Json
from tests.lab.berth import binary
from tests.lab.chart import grant, shipped
from tests.lab.controller import Controller
from tests.lab.member import Member
from tests.lab.pod import Pod
from tests.lab.sandbox import Sandbox
from tests.lab.site import Site, run
from tests.lab.wait import wait_for

T = TypeVar("T")

SYSTEM = "kube-federation-system"
REGIONS = {"a": "us-east", "b": "us-east", "c": "eu-west"}
_CLEARED_KINDS = (
    "ClusterPropagationPolicy",
    "ClusterOverridePolicy",
    "ReplicaSchedulingPreference",
    "PropagationPolicy",
    "OverridePolicy",
    "FederatedDeployment",
    "FederatedStatefulSet",
    "FederatedReplicaSet",
    "FederatedJob",
    "Deployment",
    "StatefulSet",
    "ReplicaSet",
    "Job",
    "Service",
    "Secret",
)


def in_parallel(function: Callable[[T], object], items: Iterable[T]) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(function, items))


class Federation:
    def __init__(self) -> None:
        with ExitStack() as stack:
            hub_sandbox = stack.enter_context(Sandbox())
            sandboxes = [stack.enter_context(Sandbox()) for _ in REGIONS]
            with ThreadPoolExecutor() as pool:
                members = pool.map(Member, REGIONS, sandboxes)
                self.hub = stack.enter_context(closing(Site("hub", hub_sandbox)))
                self.hub.kubectl("apply", "-f", ROOT / "manifests/crds")
                self.hub.kubectl("wait", "crd", "--all", "--for=condition=Established")
                grant(self.hub.api, "federation")
                self.members = {m.name: stack.enter_context(closing(m)) for m in members}
            self.a, self.b, self.c = self.members.values()
            self.controllers: list[Controller] = []
            self._serial = itertools.count(1)
            self._next_namespace()
            self._stack = stack.pop_all()

    def __enter__(self) -> "Federation":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _next_namespace(self) -> None:
        """It exists only on the hub: making it in the members is the controller's work."""
        self.namespace = f"team-{next(self._serial)}"
        for site in (self.hub, *self.members.values()):
            site.namespace = self.namespace
        self.hub.create_namespace()

    def berth(self, *arguments: str | Path, status: int = 0) -> str:
        """Runs a command against the hub, as its administrator."""
        return run(binary(), *arguments, f"--kubeconfig={self.hub.kubeconfig}", status=status)

    def join(self, name: str, *flags: str) -> str:
        member = f"--member-kubeconfig={self.members[name].kubeconfig}"
        return self.berth("join", name, member, f"--label=region={REGIONS[name]}", *flags)

    def join_all(self) -> None:
        in_parallel(self.join, self.members)

    def unjoin(self, name: str, *flags: str) -> str:
        member = f"--member-kubeconfig={self.members[name].kubeconfig}"
        return self.berth("unjoin", name, member, *flags)

    def cluster(self, name: str) -> Json:
        """The member's KubeFedCluster."""
        metadata = {"name": name, "namespace": SYSTEM}
        return self.hub.api.get({"kind": "KubeFedCluster", "metadata": metadata})

    def patch_cluster(self, name: str, change: Json) -> None:
        self.hub.api.patch(self.cluster(name), change)

    def start_standby(
        self, *flags: str | Path, kubeconfig: Path | None = None, **durations: str
    ) -> Controller:
        """Starts `berth federate` as the chart does. It may or may not lead."""
        access = [f"--kubeconfig={kubeconfig}"] if kubeconfig else []
        pod = Pod(self.hub.plane, shipped("federation"), "berth-federate")
        complete = pod.flags("berth", "--webhook-listen=127.0.0.1:0", *access, *flags)
        self.controllers.append(Controller(self.hub.sandbox, *complete, **durations))
        return self.controllers[-1]

    def start(
        self, *flags: str | Path, kubeconfig: Path | None = None, **durations: str
    ) -> Controller:
        """Kills any controller with SIGKILL, and returns a new one once it leads."""
        self.stop()
        return self.start_standby(*flags, kubeconfig=kubeconfig, **durations).wait_leading()

    def stop(self) -> None:
        for controller in self.controllers:
            controller.kill()
        # Or the next one would wait for it to run out.
        self.hub.api.delete_all("Lease", SYSTEM)

    def ready(self, app: str = "web") -> dict[str, int]:
        """The ready pods labelled app=`app`, for each living member that has any."""
        counts = {name: m.ready(app) for name, m in self.members.items() if m.alive}
        return {name: count for name, count in counts.items() if count}

    def wait_ready(self, app: str = "web", **counts: int) -> None:
        """Until the living members have exactly these pods, and all are ready."""

        def pods() -> dict[str, int]:
            living = (m for m in self.members.values() if m.alive)
            return {m.name: n for m in living if (n := len(m.items("Pod", f"app={app}")))}

        try:
            wait_for(lambda: self.ready(app) == counts == pods(), f"{app} to run {counts}", 45)
        except TimeoutError as error:
            error.add_note(f"pods: {pods()}; ready: {self.ready(app)}")
            raise

    def reset(self) -> None:
        """Stops the controllers, forgets the members, and moves on to a fresh namespace."""
        self.stop()
        self.controllers.clear()
        # A test may have moved the hub to another namespace.
        for namespace in {self.namespace, self.hub.namespace}:
            for kind in _CLEARED_KINDS:
                self.hub.purge(kind, namespace)
        for kind in ("KubeFedCluster", "Secret", "Event"):
            self.hub.purge(kind, SYSTEM)
        for kind in ("StorageClass", "IngressClass"):
            self.hub.api.delete_all(kind)
        in_parallel(Member.reset, self.members.values())
        self._next_namespace()
