"""Builders of DRA objects, shaped like those of NVIDIA's driver. No driver runs."""

import json
from collections.abc import Mapping, Sequence

from tests.lab import Json
from tests.lab.api import Api
from tests.lab.cluster import Cluster
from tests.lab.control_plane import ControlPlane
from tests.lab.objects import GPU_TOPOLOGY, Strings, node, pod
from tests.lab.sandbox import Process

PROFILE = "berth-dra"
DRIVER = "gpu.nvidia.com"
PCIE_ROOT = "resource.kubernetes.io/pcieRoot"
# Those that are on from Kubernetes 1.36.
GATES = (
    "--feature-gates=DRAConsumableCapacity=true,DRAPartitionableDevices=true,"
    "DRADeviceTaints=true,DRAExtendedResource=true"
)

Links = Sequence[Sequence[str]]


class GatedControlPlane(ControlPlane):
    def _spawn_api_server(self, *flags: str) -> Process:
        return super()._spawn_api_server(
            GATES, "--runtime-config=resource.k8s.io/v1alpha3=true", *flags
        )


class DeviceCluster(Cluster):
    control_plane = GatedControlPlane
    cleared_kinds = (*Cluster.cleared_kinds, "DeviceTaintRule")


def _object(kind: str, name: str, spec: Json) -> Json:
    metadata = {"name": name}
    return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec}


def selectors(*expressions: str) -> list[Json]:
    return [{"cel": {"expression": each}} for each in expressions]


def device_class(driver: str = DRIVER, **spec: object) -> Json:
    """Named after the driver, all of whose devices it has."""
    own = selectors(f"device.driver == '{driver}'")
    return _object("DeviceClass", driver, {"selectors": own, **spec})


def device(name: str, attributes: Mapping[str, object], **fields: object) -> Json:
    """An attribute is a string, an int, a bool, or {"version": ...}."""
    types = {str: "string", int: "int", bool: "bool"}
    typed = {k: v if isinstance(v, dict) else {types[type(v)]: v} for k, v in attributes.items()}
    return {"name": name, "attributes": typed, **fields}


def gpu(host: str, index: int, *, shareable: bool = False, **fields: object) -> Json:
    """Each two share a PCIe root."""
    attributes = {
        "type": "gpu",
        "uuid": f"GPU-{host}-{index}",
        "productName": "NVIDIA A100 80GB PCIe",
        PCIE_ROOT: f"pci0000:{index // 2:02}",
    }
    usual: Json = {"capacity": {"memory": {"value": "80Gi"}}}
    usual |= {"allowMultipleAllocations": True} if shareable else {}
    return device(f"gpu-{index}", attributes, **usual | fields)


def resource_slice(host: str, devices: list[Json], driver: str = DRIVER, **spec: object) -> Json:
    pool = {"name": host, "generation": 1, "resourceSliceCount": 1}
    whole: Json = {"driver": driver, "nodeName": host, "pool": pool, "devices": devices, **spec}
    return _object("ResourceSlice", f"{host}-{driver}", whole)


def bridged(*pairs: tuple[int, int]) -> Links:
    """NVLink joins the two GPUs of each pair, and no others."""
    count = 2 * len(pairs)

    def link(a: int, b: int) -> str:
        return "X" if a == b else "NV12" if (min(a, b), max(a, b)) in pairs else "SYS"

    return [[link(a, b) for b in range(count)] for a in range(count)]


def topology(host: str, links: Links) -> Strings:
    """The agent's annotation."""
    rows = [{"links": row, "uuid": f"GPU-{host}-{i}"} for i, row in enumerate(links)]
    return {GPU_TOPOLOGY: json.dumps({"version": 1, "gpus": rows})}


def dra_node(
    name: str,
    gpus: int | Links,
    *,
    shareable: bool = False,
    labels: Strings | None = None,
) -> list[Json]:
    """A Node and its ResourceSlice."""
    count, annotations = (
        (gpus, None) if isinstance(gpus, int) else (len(gpus), topology(name, gpus))
    )
    devices = [gpu(name, i, shareable=shareable) for i in range(count)]
    return [node(name, labels=labels, annotations=annotations), resource_slice(name, devices)]


def request(count: int = 1, name: str = "gpu", of: str = DRIVER, **fields: object) -> Json:
    return {"name": name, "exactly": {"deviceClassName": of, "count": count, **fields}}


def share(memory: str) -> Json:
    return request(capacity={"requests": {"memory": memory}})


def resource_claim(name: str, *requests: Json, **devices: object) -> Json:
    return _object("ResourceClaim", name, {"devices": {"requests": list(requests), **devices}})


def template(name: str, *requests: Json, **devices: object) -> Json:
    spec = resource_claim(name, *requests, **devices)["spec"]
    return _object("ResourceClaimTemplate", name, {"spec": spec})


def claiming(
    name: str,
    *sources: Json,
    scheduler: str = PROFILE,
    labels: Strings | None = None,
    annotations: Strings | None = None,
) -> Json:
    """A pod with these claims, or claims from these templates."""
    made = pod(name, scheduler=scheduler, labels=labels, annotations=annotations)
    made["spec"]["resourceClaims"] = [
        {"name": f"c{i}", f"r{source['kind'][1:]}Name": source["metadata"]["name"]}
        for i, source in enumerate(sources)
    ]
    return made


def results_of(claim: Json) -> list[Json]:
    return list(claim.get("status", {}).get("allocation", {}).get("devices", {}).get("results", []))


def devices_by_pod(api: Api) -> dict[str, list[str]]:
    """Each as POOL/DEVICE, by the name of a pod that a claim is reserved for."""
    held: dict[str, list[str]] = {}
    for claim in api.items("ResourceClaim"):
        for consumer in claim["status"].get("reservedFor", []):
            names = [f"{each['pool']}/{each['device']}" for each in results_of(claim)]
            held[consumer["name"]] = sorted(held.get(consumer["name"], []) + names)
    return held
