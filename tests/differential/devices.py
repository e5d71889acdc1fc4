"""One seed's devices, and pods that claim them.

kube-scheduler 1.34 visits pools and slices in no fixed order, so a class has one slice on a node.
It miscounts the shares of several devices (kubernetes/kubernetes#133706), so a node has one.
It passes `All` in a later alternative though a device is taken, so only a first one asks for that.
"""

from collections.abc import Iterator

from tests.differential.dice import Dice
from tests.differential.selectors import DRIVER, MODELS, SIZES, VERSIONS, random_selector
from tests.lab import Json
from tests.lab.devices import (
    PCIE_ROOT,
    claiming,
    device,
    device_class,
    resource_claim,
    resource_slice,
    selectors,
)
from tests.lab.objects import GPU, node, pod
from tests.lab.scheduler import STOCK

_NIC, _MIG, _SHARED, _FABRIC = (
    f"{each}.example.com" for each in ("nic", "mig", "shared", "fabric")
)
_TAINTS = ("example.com/hot", "example.com/repair")


class DeviceScene:
    """With `gated`, it has what the alpha gates of 1.34 add."""

    def __init__(self, seed: int, *, gated: bool) -> None:
        self._dice = Dice(seed)
        self._gated = gated
        self._classes = [*[DRIVER] * 6, _NIC, _NIC, _FABRIC, *[_MIG, _SHARED] * 2 * gated]
        self.objects = [
            device_class(DRIVER, **({"extendedResourceName": GPU} if gated else {})),
            *map(device_class, (_NIC, _MIG, _SHARED, _FABRIC)),
            self._fabric(),
            *(obj for i in range(self._dice.randint(6, 10)) for obj in self._node(f"n{i}")),
        ]

    def probe(self, name: str, allocated: list[Json]) -> tuple[Json, list[Json]]:
        """A pod, and its new claims. It may share one of the `allocated` ones."""
        dice = self._dice
        if self._gated and dice.chance(0.1):
            return pod(name, scheduler=STOCK, gpus=dice.randint(1, 3)), []
        own = [self._claim(f"{name}-{i}") for i in range(dice.pick(1, 1, 1, 1, 2))]
        shared = dice.some(allocated, 1, 1) if dice.chance(0.1) else []
        return claiming(name, *own, *shared, scheduler=STOCK), own

    def _fabric(self) -> Json:
        made = resource_slice("fabric", [self._device(i) for i in range(6)], _FABRIC)
        del made["spec"]["nodeName"]
        term = {"matchExpressions": [{"key": "rack", "operator": "In", "values": ["r1"]}]}
        made["spec"]["nodeSelector"] = {"nodeSelectorTerms": [term]}
        return made

    def _node(self, name: str) -> Iterator[Json]:
        dice = self._dice
        listed = dice.chance(0.1)
        yield node(name, gpus=4 if listed else 0, labels={"rack": dice.pick("r1", "r2")})
        if listed:
            return
        gpus = resource_slice(name, [self._device(i) for i in range(dice.pick(2, 4, 8, 8))], DRIVER)
        gpus["spec"]["pool"]["generation"] = 2
        yield gpus
        if dice.chance(0.3):
            outdated = resource_slice(name, [self._device(i) for i in range(8, 12)], DRIVER)
            yield outdated | {"metadata": {"name": f"{name}-outdated"}}
        if dice.chance(0.7):
            yield resource_slice(name, [self._device(i) for i in range(dice.randint(1, 4))], _NIC)
        if self._gated and dice.chance(0.5):
            yield self._partitions(name)
        if self._gated and dice.chance(0.5):
            policy = dice.pick(
                {},
                {"default": "10Gi", "validRange": {"min": "10Gi", "step": "10Gi"}},
                {"default": "20Gi", "validValues": ["20Gi", "40Gi"]},
            )
            memory = {"value": "80Gi"} | ({"requestPolicy": policy} if policy else {})
            shared = {"allowMultipleAllocations": True, "capacity": {"memory": memory}}
            yield resource_slice(name, [self._device(0) | shared], _SHARED)

    def _partitions(self, name: str) -> Json:
        def counters(first: int, size: int) -> Json:
            return {f"slice-{i}": {"value": "1"} for i in range(first, first + size)}

        places = [(first, size) for size in (1, 2, 4) for first in range(0, 4, size)]
        self._dice.shuffle(places)
        devices = [
            self._device(i)
            | {"consumesCounters": [{"counterSet": "gpu", "counters": counters(*at)}]}
            for i, at in enumerate(places)
        ]
        shared = [{"name": "gpu", "counters": counters(0, 4)}]
        return resource_slice(name, devices, _MIG, sharedCounters=shared)

    def _device(self, index: int) -> Json:
        dice = self._dice
        attributes = {
            f"{DRIVER}/model": dice.choice(MODELS),
            f"{DRIVER}/index": index,
            f"{DRIVER}/firmware": {"version": dice.choice(VERSIONS)},
            **dice.maybe(0.9, **{f"{DRIVER}/ecc": dice.chance(0.5), PCIE_ROOT: f"p{index // 2}"}),
        }
        taint = {"key": dice.choice(_TAINTS), "effect": dice.pick("NoSchedule", "NoExecute")}
        return device(
            f"dev-{index}",
            attributes,
            capacity={f"{DRIVER}/memory": {"value": dice.choice(SIZES)}},
            **dice.maybe(0.15 * self._gated, taints=[taint]),
        )

    def _claim(self, name: str) -> Json:
        dice = self._dice
        requests = [self._request(f"r{i}") for i in range(dice.pick(1, 1, 2))]
        attribute = dice.pick(PCIE_ROOT, PCIE_ROOT, f"{DRIVER}/model", f"{DRIVER}/firmware")
        constraint = {"matchAttribute": attribute, **dice.maybe(0.3, requests=["r0"])}
        return resource_claim(name, *requests, **dice.maybe(0.25, constraints=[constraint]))

    def _request(self, name: str) -> Json:
        dice = self._dice
        if dice.chance(0.2):
            first, second = self._asked(), self._asked()
            second.pop("allocationMode", None)
            both = [{"name": "first", **first}, {"name": "second", **second}]
            return {"name": name, "firstAvailable": both}
        return {"name": name, "exactly": self._asked() | dice.maybe(0.08, adminAccess=True)}

    def _asked(self) -> Json:
        dice = self._dice
        of = dice.choice(self._classes)
        toleration = {"key": dice.choice(_TAINTS), "operator": "Exists"}
        asked: Json = {"deviceClassName": of}
        asked |= dice.maybe(0.4 * self._gated, tolerations=[toleration])
        if of == _SHARED:
            memory = {"requests": {"memory": dice.pick("5Gi", "25Gi", "50Gi")}}
            return asked | dice.maybe(0.8, capacity=memory)
        asked |= dice.maybe(0.6, selectors=selectors(random_selector(dice)))
        return asked | dice.pick(
            {"allocationMode": "All"}, *({"count": n} for n in (1, 1, 1, 2, 3))
        )
