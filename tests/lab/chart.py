"""The Helm chart's accounts and rights, in a lab's API server."""

import functools
from contextlib import suppress

from hack.manifests import NAMESPACE, RELEASE_NAMESPACE, render
from tests.lab import Json
from tests.lab.api import Api, ApiError
from tests.lab.berth import Berth
from tests.lab.control_plane import ControlPlane
from tests.lab.pod import Pod
from tests.lab.sandbox import Process

_ACCESS_KINDS = (
    "Namespace",
    "ServiceAccount",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
)


@functools.cache
def shipped(part: str) -> list[Json]:
    """What the chart renders for `scheduler`, `federation` or `agent` alone. Do not change it."""
    namespace = [RELEASE_NAMESPACE] if part == "scheduler" else []
    return [*namespace, *render({"scheduler": {"enabled": False}} | {part: {"enabled": True}})]


def grant(api: Api, part: str) -> None:
    """Creates the part's account and rights, unless they exist, and none of its workloads."""
    for obj in shipped(part):
        if obj["kind"] in _ACCESS_KINDS:
            try:
                api.create(obj)
            except ApiError as error:
                if error.status != 409:
                    raise


class ShippedScheduler:
    """Starts the two containers of the chart's scheduler, one at a time."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        grant(plane.api, "scheduler")
        self.token = self._pod().token

    def _pod(self) -> Pod:
        return Pod(self._plane, shipped("scheduler"), "berth-scheduler")

    def start_berth(self, *flags: object) -> Berth:
        """The flags replace the chart's of the same name."""
        return Berth(self._plane.sandbox, *self._pod().flags("berth", *flags)).wait_ready()

    def start_kube_scheduler(self, berth: Berth) -> Process:
        """It leads at once, even if its predecessor was killed."""
        lease = {"kind": "Lease", "metadata": {"name": "berth-scheduler", "namespace": NAMESPACE}}
        with suppress(ApiError):
            self._plane.api.delete(lease)
        pod = self._pod()
        pod.ports[8888] = int(berth.url.rpartition(":")[2])
        return pod.spawn("kube-scheduler", "--secure-port=0")
