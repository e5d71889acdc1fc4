"""One cluster of a federation, as a test sees it: through the namespace that the test was given."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.lab import Json
from tests.lab.api import ApiError, collection
from tests.lab.control_plane import ControlPlane
from tests.lab.sandbox import Sandbox


def run(*command: str | Path, status: int = 0, stdin: str = "") -> str:
    """Returns what it printed, on both streams."""
    result = subprocess.run(
        command,
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")},
        timeout=90,
    )
    if result.returncode != status:
        raise RuntimeError(f"{command} exited with {result.returncode}:\n{result.stdout}")
    return result.stdout


class Site:
    """Runs until its sandbox closes."""

    def __init__(self, name: str, sandbox: Sandbox) -> None:
        self.name = name
        self.sandbox = sandbox
        self.plane = ControlPlane(sandbox)
        self.api = self.plane.api
        self.kubeconfig = self.plane.kubeconfig
        self.namespace = "default"

    def close(self) -> None:
        self.api.close()

    def _named(self, kind: str, name: str) -> Json:
        return {"kind": kind, "metadata": {"name": name, "namespace": self.namespace}}

    def create(self, *objects: Json) -> None:
        for obj in objects:
            self.api.create({**obj, "metadata": {**obj["metadata"], "namespace": self.namespace}})

    def create_namespace(self) -> None:
        self.create({"apiVersion": "v1", **self._named("Namespace", self.namespace)})

    def get(self, kind: str, name: str) -> Json:
        """Empty if there is none."""
        try:
            return self.api.get(self._named(kind, name))
        except ApiError as error:
            if error.status != 404:
                raise
            return {}

    def items(self, kind: str, labels: str = "") -> list[Json]:
        return self.api.items(kind, labels, self.namespace)

    def names(self, kind: str) -> list[str]:
        return sorted(obj["metadata"]["name"] for obj in self.items(kind))

    def patch(self, kind: str, name: str, change: Json, subresource: str = "") -> Json:
        return self.api.patch(self._named(kind, name), change, subresource)

    def delete(self, kind: str, name: str) -> None:
        """As kubectl does, which lets dependents follow in the background."""
        path = f"{collection(kind, self.namespace)}/{name}"
        self.api.request("DELETE", path, {"propagationPolicy": "Background"})

    def purge(self, kind: str, namespace: str) -> int:
        """Deletes them all, whatever their finalizers. Returns how many there were."""
        found = self.api.items(kind, namespace=namespace)
        if found:
            self.api.delete_all(kind, namespace)
            for obj in self.api.items(kind, namespace=namespace):
                # It may have gone meanwhile.
                with suppress(ApiError):
                    self.api.patch(obj, {"metadata": {"finalizers": None}})
        return len(found)

    def kubectl(self, *arguments: str | Path, status: int = 0, stdin: str = "") -> str:
        """Works in the test's namespace, unless an object names another."""
        config = json.loads(self.kubeconfig.read_text())
        config["contexts"][0]["context"]["namespace"] = self.namespace
        return run(
            "kubectl",
            f"--kubeconfig={self.sandbox.write('kubeconfig', json.dumps(config))}",
            f"--cache-dir={self.sandbox.dir / 'kubectl'}",
            *arguments,
            status=status,
            stdin=stdin,
        )

    def token(self, namespace: str, service_account: str) -> str:
        return self.plane.token(namespace, service_account)
