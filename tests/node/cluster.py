"""The lab's control plane, with the emulated machine as its only node."""

import json
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from hack.manifests import NAMESPACE, RELEASE_NAMESPACE
from tests.lab import Json
from tests.lab.api import ApiError, path_of
from tests.lab.control_plane import ControlPlane
from tests.lab.placement import is_ready
from tests.lab.sandbox import Process, Sandbox, free_ports
from tests.lab.scheduler import start_scheduler, stock_config
from tests.node import machine
from tests.node.images import Image

T = TypeVar("T")

NODE: Json = {"kind": "Node", "metadata": {"name": "real"}}
# For anything that the guest does. Emulation on a busy machine is very slow.
TIMEOUT = 900


class NodePlane(ControlPlane):
    """Admits pods as a real cluster does, and dials nodes and pods only through the guest."""

    # No controller would lift the taint.
    disabled_admission = "TaintNodesByCondition"

    def __init__(self, sandbox: Sandbox, proxy_port: int) -> None:
        # The API server speaks to a proxy without TLS only on a Unix socket.
        socket = sandbox.dir / "proxy.sock"
        sandbox.spawn("socat", f"UNIX-LISTEN:{socket},fork", f"TCP:127.0.0.1:{proxy_port}")
        transport = {"uds": {"udsName": str(socket)}}
        connection = {"proxyProtocol": "HTTPConnect", "transport": transport}
        config = {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        }
        self._egress = sandbox.write("egress.json", json.dumps(config))
        super().__init__(sandbox)

    def start_api_server(self, *flags: str) -> None:
        super().start_api_server(
            "--allow-privileged",
            # The lab's usual range is on loopback, which to a pod is its own.
            "--service-cluster-ip-range=10.96.0.0/24",
            f"--egress-selector-config-file={self._egress}",
            "--kubelet-preferred-address-types=InternalIP",
            # A webhook is called at a pod's address, so no kube-proxy is needed.
            "--enable-aggregator-routing",
            *flags,
        )


class Cluster:
    def __init__(self, plane: ControlPlane, qemu: Process) -> None:
        self.plane = plane
        self.api = plane.api
        self.qemu = qemu

    def wait(self, check: Callable[[], T | None], what: str) -> T:
        """Slowly, since a check may take the guest's time."""

        def paced() -> T | None:
            if not (result := check()):
                time.sleep(1)
            return result

        return self.qemu.wait_until(paced, f"for {what}", TIMEOUT)

    def find(self, obj: Json) -> Json | None:
        try:
            return self.api.get(obj)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def annotation(self, key: str) -> str | None:
        """The node's."""
        annotations: dict[str, str] = self.api.get(NODE)["metadata"].get("annotations", {})
        return annotations.get(key)

    def text(self, path: str) -> str:
        with closing(self.api.connect()) as connection:
            connection.request("GET", path, headers=self.api.authorization)
            response = connection.getresponse()
            body = response.read().decode()
        if response.status != 200:
            raise ApiError(response.status, f"GET {path}: {body}")
        return body

    def log(self, pod: Json, container: str = "") -> str:
        return self.text(f"{path_of(pod)}/log?container={container}")

    def start(self, pod: Json, saying: str) -> str:
        """Creates the pod. Returns its log once that holds `saying`."""
        name = self.api.create(pod)["metadata"]["name"]
        self.wait(lambda: self.phase(pod) != "Pending", f"{name} to start")

        def said() -> str:
            ended = self.phase(pod) != "Running"
            log = self.log(pod)
            assert saying in log or not ended, f"{name} ended:\n{log}"
            return log if saying in log else ""

        return self.wait(said, f"{name} to say {saying!r}")

    def phase(self, pod: Json) -> str:
        return str(self.api.get(pod)["status"]["phase"])

    def remove(self, *pods: Json) -> None:
        """Gracefully, so they are gone only once the kubelet has stopped them."""
        for pod in pods:
            self.api.request("DELETE", path_of(pod))
        self.wait(lambda: not any(map(self.find, pods)), "the pods to go")

    def helm(self, *arguments: str | Path, values: Json | None = None) -> str:
        """Helm reads `values` where an argument is --values=-."""
        return self._client(
            "helm", *arguments, f"--namespace={NAMESPACE}", stdin=json.dumps(values)
        )

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        return self._client("kubectl", *arguments, stdin=stdin)

    def _client(self, *command: str | Path, stdin: str) -> str:
        cache = f"KUBECACHEDIR={self.plane.kubeconfig.with_name('cache')}"
        complete = ["env", cache, "NO_PROXY=*", *command, f"--kubeconfig={self.plane.kubeconfig}"]
        result = subprocess.run(complete, input=stdin, capture_output=True, text=True)
        assert result.returncode == 0, f"{command}: {result.stderr}"
        return result.stdout

    def describe(self) -> str:
        """For a failed test."""
        parts = ["--- console", *self.qemu.log().splitlines()[-30:]]
        parts.append(self.kubectl("get", "pods", "--all-namespaces"))
        parts.append(self.kubectl("events", "--all-namespaces", "--types=Warning"))
        for pod in self.api.items("Pod", "!stream", None):
            for container in (*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]):
                parts.append(f"--- {pod['metadata']['name']}/{container['name']}")
                with suppress(ApiError, OSError):
                    parts += self.log(pod, container["name"]).splitlines()[-15:]
        return "\n".join(parts)


def start_cluster(sandbox: Sandbox, images: Iterable[Image]) -> Cluster:
    """Returns once the node is Ready. It runs until the sandbox closes."""
    (proxy_port,) = free_ports(1)
    plane = NodePlane(sandbox, proxy_port)
    # That one would take a slow guest for a dead one.
    plane.start_controllers("*", "-node-lifecycle-controller")
    start_scheduler(sandbox, plane.kubeconfig, stock_config(), 0)
    cluster = Cluster(plane, machine.boot(plane, images, proxy_port))
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "nvidia"}
    plane.api.create_all([RELEASE_NAMESPACE, runtime | {"metadata": {"name": "nvidia"}}])
    cluster.wait(lambda: (node := cluster.find(NODE)) and is_ready(node), "the node to be Ready")
    return cluster
