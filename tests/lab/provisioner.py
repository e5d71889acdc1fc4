"""Stands in for a CSI driver of node-local volumes."""

import threading
from dataclasses import dataclass

from tests.lab import Json
from tests.lab.api import Api
from tests.lab.objects import HOST, STORAGE_CLASS
from tests.lab.watch import Watch

DRIVER = "local.lab.berth.dev"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
USUAL_LAG = 2.0


@dataclass(frozen=True)
class Attempt:
    claim: str
    node: str
    succeeded: bool


def _bytes(quantity: str) -> int:
    for power, suffix in enumerate(("Ki", "Mi", "Gi", "Ti"), 1):
        if quantity.endswith(suffix):
            return int(quantity.removesuffix(suffix)) << (10 * power)
    return int(quantity)


def _capacity(node: str, free: int) -> Json:
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "CSIStorageCapacity",
        "metadata": {"name": node},
        "storageClassName": STORAGE_CLASS,
        "nodeTopology": {"matchLabels": {HOST: node}},
        "capacity": str(free),
    }


def _volume(claim: Json, node: str) -> Json:
    metadata = claim["metadata"]
    name = f"pvc-{metadata['uid']}"
    on_node = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [node]}]}
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": DRIVER}},
        "spec": {
            "storageClassName": STORAGE_CLASS,
            "capacity": claim["spec"]["resources"]["requests"],
            "accessModes": claim["spec"]["accessModes"],
            "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
            "csi": {"driver": DRIVER, "volumeHandle": name},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [on_node]}},
        },
    }


class Provisioner:
    """Serves WaitForFirstConsumer claims. Volumes are never reclaimed before `reset`.

    Like a real driver it publishes capacity late: `lag` seconds after it makes a volume.
    """

    def __init__(self, api: Api) -> None:
        self._api = api
        self._lock = threading.Lock()
        self._free: dict[str, int] = {}
        self._served: set[str] = set()
        self._unpublished: dict[str, threading.Timer] = {}
        self.attempts: list[Attempt] = []
        self.lag = USUAL_LAG
        storage = {"apiVersion": "storage.k8s.io/v1"}
        driver = {
            "kind": "CSIDriver",
            "metadata": {"name": DRIVER},
            "spec": {"attachRequired": False, "storageCapacity": True},
        }
        storage_class = {
            "kind": "StorageClass",
            "metadata": {"name": STORAGE_CLASS},
            "provisioner": DRIVER,
            "volumeBindingMode": "WaitForFirstConsumer",
        }
        api.create_all([storage | driver, storage | storage_class])
        self._watch = Watch(api, "PersistentVolumeClaim", self._sync)

    def close(self) -> None:
        self._watch.close()
        self.reset()

    def reset(self) -> None:
        """Forgets every disk and attempt."""
        with self._lock:
            for timer in self._unpublished.values():
                timer.cancel()
            self._unpublished.clear()
            self._free.clear()
            self._served.clear()
            self.attempts = []
            self.lag = USUAL_LAG

    def add_disk(self, node: str, size: str) -> None:
        with self._lock:
            self._free[node] = _bytes(size)
            self._api.create(_capacity(node, self._free[node]))

    def published(self) -> bool:
        """Whether the capacity objects show every volume made."""
        with self._lock:
            return not self._unpublished

    def _sync(self, seen: Json) -> None:
        if not self._wanted_on(seen):
            return
        with self._lock:
            # An old event must not count as a second attempt.
            claim = self._api.get(seen)
            if (node := self._wanted_on(claim)) is None:
                return
            size = _bytes(claim["spec"]["resources"]["requests"]["storage"])
            fits = size <= self._free.get(node, 0)
            self.attempts.append(Attempt(claim["metadata"]["name"], node, fits))
            if not fits:
                self._api.patch(claim, {"metadata": {"annotations": {SELECTED_NODE: None}}})
                return
            self._served.add(claim["metadata"]["uid"])
            self._free[node] -= size
            self._api.create(_volume(claim, node))
            if node not in self._unpublished:
                self._unpublished[node] = threading.Timer(self.lag, self._publish, [node])
                self._unpublished[node].start()

    def _wanted_on(self, claim: Json) -> str | None:
        metadata, spec = claim["metadata"], claim["spec"]
        served = spec.get("volumeName") or metadata["uid"] in self._served
        if served or spec.get("storageClassName") != STORAGE_CLASS:
            return None
        annotations: dict[str, str] = metadata.get("annotations", {})
        return annotations.get(SELECTED_NODE)

    def _publish(self, node: str) -> None:
        with self._lock:
            if self._unpublished.pop(node, None):
                capacity = _capacity(node, self._free[node])
                self._api.patch(capacity, {"capacity": capacity["capacity"]})
