"""Random containers: their requests, ports and images."""

from tests.differential import vocabulary as v
from tests.differential.dice import Dice
from tests.lab import Json
from tests.lab.objects import GPU
from tests.lab.scheduler import minor_version

_SMALL = {"cpu": ("0", "50m", "333m", "0.5", "1"), "memory": ("0", "100M", "256Mi", "1Gi", "1.5Gi")}
_LARGE = {"cpu": ("1500m", "2", "3", "7"), "memory": ("3Gi", "6G", "12Gi")}
_DEVICES = {GPU: ("0", "1", "2"), v.FPGA: ("1", "2"), v.HUGE_PAGES: ("512Mi",)}
# An image without a tag means :latest.
_IMAGES = (*v.IMAGES, "app", "db", "registry:5000/ml", "absent")


def random_containers(dice: Dice, *, large: bool) -> Json:
    """Fields of a pod's spec."""
    host_network = dice.chance(0.06)
    free_ports = dice.some((80, 443, 9100), 3, 3)
    # The API server wants the pod's own requests to cover those of its containers.
    pod_level = dice.chance(0.12)

    def container(name: str, amounts: Json) -> Json:
        requests = dice.labels(amounts, 0.75)
        requests |= dice.labels({"ephemeral-storage": ("0", "1Gi", "6Gi")}, 0.12)
        limits = dice.labels(_DEVICES, 0.06)
        if pod_level or not requests.keys() & _SMALL.keys():
            limits.pop(v.HUGE_PAGES, None)
        resources = {"requests": requests, "limits": limits}
        if dice.chance(0.1):
            resources = {"limits": requests | limits}
        ports = []
        if free_ports and dice.chance(0.6 if host_network else 0.12):
            ports.append(_port(dice, free_ports.pop(), host_network))
        return {"name": name, "image": dice.choice(_IMAGES), "resources": resources, "ports": ports}

    small: Json = {"cpu": ("0", "50m", "200m"), "memory": ("0", "100M")} if pod_level else _SMALL
    spec: Json = {
        "hostNetwork": host_network,
        "containers": [
            container(f"c{i}", _LARGE if large and i == 0 and not pod_level else small)
            for i in range(dice.pick(1, 1, 2))
        ],
        "initContainers": [
            container(f"i{i}", small) | dice.maybe(0.5, restartPolicy="Always")
            for i in range(dice.pick(0, 0, 0, 1, 2, 3))
        ],
        **dice.maybe(0.12, runtimeClassName=v.SANDBOXED),
    }
    # kube-scheduler 1.33.4 overlooks them, a bug that Berth does not copy.
    if minor_version() == 33:
        for each in spec["initContainers"]:
            each["ports"] = []
    if pod_level:
        whole = dice.labels(_LARGE if large else {"cpu": ("1", "1.2"), "memory": ("1Gi",)}, 0.65)
        spec["resources"] = {dice.pick("requests", "requests", "limits"): whole}
    return spec


def resizing(dice: Dice) -> Json:
    """The status of a pod whose first container does not have the size that it asks for."""
    actual = {"requests": dice.labels(_SMALL, 0.8)}
    pending = {"type": "PodResizePending", "status": "True"}
    return {
        "containerStatuses": [
            {"name": "c0", "resources": actual, "allocatedResources": dice.labels(_SMALL, 0.8)}
        ],
        "conditions": [pending | {"reason": dice.pick("Deferred", "Infeasible")}],
    }


def _port(dice: Dice, number: int, host_network: bool) -> Json:
    return {
        "containerPort": number,
        **dice.maybe(0.3 if host_network else 0.9, hostPort=number),
        **dice.maybe(0.4, protocol=dice.pick("TCP", "UDP", "SCTP")),
        **dice.maybe(0.4, hostIP=dice.pick("0.0.0.0", "10.0.0.1", "10.0.0.2", "::")),
    }
