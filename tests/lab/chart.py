"""The Helm chart's accounts and rights, in a lab's API server."""

import functools
import re
from collections.abc import Iterable
from contextlib import suppress

from hack.manifests import NAMESPACE, RELEASE_NAMESPACE, render
from tests.lab import Json
from tests.lab.api import Api, ApiError
from tests.lab.berth import Berth
from tests.lab.control_plane import ControlPlane
from tests.lab.pod import Pod
from tests.lab.sandbox import Process
from tests.lab.wait import wait_for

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


def _in_force(api: Api, binding: Json) -> bool:
    """Whether the authorizer's cache allows the last rule of the binding's role."""
    (account,) = binding["subjects"]
    namespace, role = account["namespace"], binding["roleRef"]
    named = {"kind": role["kind"], "metadata": {"name": role["name"], "namespace": namespace}}
    rule = api.get(named)["rules"][-1]
    resource, _, subresource = rule["resources"][0].partition("/")
    attributes = {
        "verb": rule["verbs"][0],
        "group": rule["apiGroups"][0],
        "resource": resource,
        "subresource": subresource,
        "namespace": namespace,
        "name": rule.get("resourceNames", [""])[0],
    }
    user = f"system:serviceaccount:{namespace}:{account['name']}"
    review = {"spec": {"user": user, "resourceAttributes": attributes}}
    reply = api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
    return bool(reply["status"]["allowed"])


def grant(api: Api, part: str) -> None:
    """Creates the part's account and rights, unless they exist, and none of its workloads."""
    for obj in shipped(part):
        if obj["kind"] in _ACCESS_KINDS:
            try:
                api.create(obj)
            except ApiError as error:
                if error.status != 409:
                    raise
    bindings = [obj for obj in shipped(part) if obj["kind"].endswith("RoleBinding")]
    wait_for(lambda: all(_in_force(api, each) for each in bindings), f"the rights of the {part}")


def denials(processes: Iterable[Process]) -> list[str]:
    """What the API server denied the chart's accounts. A program may well go on without it."""
    denial = r'serviceaccount:[\w-]+:berth-(?:scheduler|federate|agent|rebalance)\\*" cannot .*'
    return [found for process in processes for found in re.findall(denial, process.log())]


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

    def start_kube_scheduler(self, berth: Berth, *flags: str) -> Process:
        """It leads at once, even if its predecessor was killed."""
        lease = {"kind": "Lease", "metadata": {"name": "berth-scheduler", "namespace": NAMESPACE}}
        with suppress(ApiError):
            self._plane.api.delete(lease)
        pod = self._pod()
        pod.ports[8888] = int(berth.url.rpartition(":")[2])
        return pod.spawn("kube-scheduler", "--secure-port=0", *flags)
