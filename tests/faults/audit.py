"""Judges a list of nodes and pods by arithmetic of its own. Knows only what tests.faults makes."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

from tests.lab import Json
from tests.lab.api import Api
from tests.lab.objects import GPU, ZONE
from tests.lab.placement import node_of

GROUP = "berth.dev/group"
JOB = "kueue.x-k8s.io/pod-group-name"
ZONES = ("a", "b", "c")
# A group has twice as many pods as there are zones, and never gains another. Under a skew of 1,
# no zone gets a third of them, in whatever order they are bound and deleted.
MOST_IN_A_ZONE = 2

_UNITS: dict[str, Decimal | int] = {
    "m": Decimal("0.001"),
    "k": 10**3,
    "M": 10**6,
    "Gi": 2**30,
    "Mi": 2**20,
}


def name_of(obj: Json) -> str:
    return str(obj["metadata"]["name"])


def label_of(obj: Json, key: str) -> str:
    return str(obj["metadata"].get("labels", {}).get(key, ""))


def is_finished(pod: Json) -> bool:
    return bool(pod.get("status", {}).get("phase") == "Succeeded")


def _amount(resources: Json, name: str) -> Decimal:
    text = resources.get(name, "0")
    digits = text.rstrip("mkMGi")
    return Decimal(digits) * _UNITS.get(text[len(digits) :], 1)


def _request(pod: Json, name: str) -> Decimal:
    return _amount(pod["spec"]["containers"][0]["resources"]["requests"], name)


@dataclass(frozen=True)
class Listing:
    nodes: list[Json]
    pods: list[Json]

    @staticmethod
    def of(api: Api) -> "Listing":
        return Listing(api.items("Node"), api.items("Pod"))

    def pending(self) -> list[Json]:
        return [pod for pod in self.pods if not node_of(pod)]

    def on(self, node: Json) -> list[Json]:
        return [p for p in self.pods if node_of(p) == name_of(node) and not is_finished(p)]

    def free(self, node: Json, resource: str) -> Decimal:
        used = sum(_request(pod, resource) for pod in self.on(node))
        return _amount(node["status"]["allocatable"], resource) - used

    def overbooked(self) -> list[str]:
        found = [
            f"{name_of(node)} is {-free} short of {resource}"
            for node in self.nodes
            for resource in ("cpu", "memory", GPU)
            if (free := self.free(node, resource)) < 0
        ]
        found += [
            f"{name_of(node)} has one NVLink pair for {', '.join(map(name_of, holders))}"
            for node in self.nodes
            if len(holders := self._pair_holders(node)) > 1
        ]
        for group in {label_of(pod, GROUP) for pod in self.pods} - {""}:
            counts = self._per_zone(group)
            if max(counts.values(), default=0) > MOST_IN_A_ZONE:
                found.append(f"the group {group} is spread as {dict(sorted(counts.items()))}")
        return found

    def left_waiting(self) -> list[str]:
        return [
            f"{name_of(pod)} is unbound but fits {name_of(node)}"
            for pod in self.pending()
            for node in self.nodes
            if not label_of(pod, JOB) and self._fits(pod, node)
        ]

    def _pair_holders(self, node: Json) -> list[Json]:
        return [pod for pod in self.on(node) if _request(pod, GPU)]

    def _per_zone(self, group: str) -> Counter[str]:
        return Counter(
            label_of(node, ZONE)
            for node in self.nodes
            for pod in self.on(node)
            if label_of(pod, GROUP) == group
        )

    def _fits(self, pod: Json, node: Json) -> bool:
        if any(label_of(node, key) != value for key, value in pod["spec"]["nodeSelector"].items()):
            return False
        if any(_request(pod, name) > self.free(node, name) for name in ("cpu", "memory", GPU)):
            return False
        if group := label_of(pod, GROUP):
            counts = self._per_zone(group)
            return counts[label_of(node, ZONE)] == min(counts[zone] for zone in ZONES)
        return not (_request(pod, GPU) and self._pair_holders(node))
