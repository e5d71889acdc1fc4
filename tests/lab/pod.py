"""Stands in for a kubelet that runs one of the chart's pods: each container is a child process.

Arguments, files and the account are the template's. Only addresses and paths are rewritten.
"""

import base64
import http.client
import json
import re
import ssl
import tempfile
from contextlib import closing
from pathlib import Path

import yaml

from tests.lab import Json
from tests.lab.berth import binary, replacing
from tests.lab.control_plane import ControlPlane
from tests.lab.sandbox import Process, free_ports


def find(objects: list[Json], kind: str, name: str) -> Json:
    (found,) = (o for o in objects if (o["kind"], o["metadata"]["name"]) == (kind, name))
    return found


def containers(spec: Json) -> dict[str, Json]:
    return {c["name"]: c for c in (*spec.get("initContainers", []), *spec["containers"])}


class Pod:
    """Of the workload `name`. With `node`, its token names that node."""

    def __init__(
        self,
        plane: ControlPlane,
        objects: list[Json],
        name: str,
        *,
        ip: str = "127.0.0.1",
        node: str = "",
        kind: str = "Deployment",
    ) -> None:
        self._plane, self._objects, self._ip = plane, objects, ip
        workload = find(objects, "DaemonSet" if node else kind, name)
        self.namespace = workload["metadata"]["namespace"]
        self.spec = workload["spec"].get("jobTemplate", workload)["spec"]["template"]["spec"]
        self.containers = containers(self.spec)
        self._fields = {"status.podIP": ip, "spec.nodeName": node}
        # From the template's to the real ones.
        self.ports: dict[int, int] = {}
        holder = self._create(node) if node else None
        self.token = plane.token(self.namespace, self.spec["serviceAccountName"], holder)
        self.kubeconfig = plane.kubeconfig_for(self.token)

    def _create(self, node: str) -> Json:
        account = self.spec["serviceAccountName"]
        bare = [{"name": "main", "image": "pause"}]
        spec = {"nodeName": node, "serviceAccountName": account, "containers": bare}
        metadata = {"name": "", "generateName": f"{account}-", "namespace": self.namespace}
        return self._plane.api.create(
            {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
        )

    def port(self, container: str, port: int | str) -> int:
        """The real port for one of the template's, or for its name."""
        named = {p["name"]: p["containerPort"] for p in self.containers[container].get("ports", [])}
        number = named[port] if isinstance(port, str) else port
        while number not in self.ports:
            # One that was handed out may not be bound yet.
            if (free := free_ports(1)[0]) not in self.ports.values():
                self.ports[number] = free
        return self.ports[number]

    def _readdress(self, container: str, text: str) -> str:
        def real(match: re.Match[str]) -> str:
            return f"{match[1]}{self.port(container, int(match[2]))}"

        return re.sub(r"(127\.0\.0\.1:|\]:|-port=)(\d+)", real, text)

    def _files(self, volume: Json) -> dict[str, str]:
        if "configMap" in volume:
            return dict(find(self._objects, "ConfigMap", volume["configMap"]["name"])["data"])
        if "secret" in volume:
            data = find(self._objects, "Secret", volume["secret"]["secretName"])["data"]
            return {name: base64.b64decode(value).decode() for name, value in data.items()}
        return {}

    def _mount(self, container: str, volume: Json) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._plane.sandbox.dir))
        for name, text in self._files(volume).items():
            if name == "kube-scheduler.yaml":
                config = yaml.safe_load(self._readdress(container, text))
                config.setdefault("clientConnection", {})["kubeconfig"] = str(self.kubeconfig)
                text = json.dumps(config)
            (folder / name).write_text(text)
        return folder

    def arguments(self, container: str, *own: object) -> list[str]:
        """`own` replace the flags of the same name."""
        spec = self.containers[container]
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        swaps = {
            f"$({e['name']})": e.get("value")
            or self._fields[e["valueFrom"]["fieldRef"]["fieldPath"]]
            for e in spec.get("env", [])
        } | {
            f"={mount['mountPath']}/": f"={self._mount(container, volumes[mount['name']])}/"
            for mount in spec["volumeMounts"]
        }
        arguments = []
        for argument in spec["args"]:
            argument = self._readdress(container, argument)
            for old, new in swaps.items():
                argument = argument.replace(old, new)
            arguments.append(argument)
        # In a real pod, both programs find the account by themselves.
        uses = ("authentication-", "authorization-") if "command" in spec else ("",)
        return replacing([*arguments, *(f"--{u}kubeconfig={self.kubeconfig}" for u in uses)], *own)

    def flags(self, container: str, *own: object) -> list[str]:
        """The arguments after Berth's subcommand."""
        return self.arguments(container, *own)[1:]

    def spawn(self, container: str, *own: object) -> Process:
        (program,) = self.containers[container].get("command", [binary()])
        return self._plane.sandbox.spawn(program, *self.arguments(container, *own))

    def passes(self, container: str, probe: str) -> bool:
        """Makes the request of the container's `startup`, `liveness` or `readiness` probe."""
        request = self.containers[container][f"{probe}Probe"]["httpGet"]
        address = self._ip, self.port(container, request["port"])
        connection = http.client.HTTPConnection(*address, timeout=30)
        if request.get("scheme") == "HTTPS":
            # A kubelet checks no certificate either.
            trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
            connection = http.client.HTTPSConnection(*address, timeout=30, context=trusting)
        with closing(connection):
            try:
                connection.request("GET", request["path"])
                return connection.getresponse().status == 200
            except ConnectionError:
                return False
