"""Builders of Kubernetes objects, in the namespace `default`."""

import json
from collections.abc import Mapping, Sequence

from tests.lab import Json

HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
GPU = "nvidia.com/gpu"
SPREAD = "berth.dev/spread"
GPU_LINK = "berth.dev/gpu-link"
GPU_TOPOLOGY = "berth.dev/gpu-topology"
GPUS_IN_USE = "berth.dev/gpus-in-use"
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
STORAGE_CLASS = "local"

Strings = Mapping[str, str]


def node(
    name: str,
    *,
    cpu: str = "64",
    gpus: int = 0,
    labels: Strings | None = None,
    annotations: Strings | None = None,
    tainted: bool = False,
) -> Json:
    amounts = {"cpu": cpu, "memory": "256Gi", "pods": "110"} | ({GPU: str(gpus)} if gpus else {})
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": {HOST: name, **(labels or {})},
            "annotations": dict(annotations or {}),
        },
        "spec": {"taints": [{"key": "reserved", "effect": "NoSchedule"}] if tainted else []},
        "status": {
            "capacity": amounts,
            "allocatable": amounts,
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def gpu_node(
    name: str, gpus: int, *, island: int, in_use: str = "", labels: Strings | None = None
) -> Json:
    """NVLink joins each run of `island` GPUs: 1 means none, 2 bridged pairs, `gpus` all."""

    def link(a: int, b: int) -> str:
        return "X" if a == b else "NV4" if a // island == b // island else "PHB"

    rows = [{"numaNode": 0, "links": [link(a, b) for b in range(gpus)]} for a in range(gpus)]
    annotations = {GPU_TOPOLOGY: json.dumps({"version": 1, "gpus": rows}), GPUS_IN_USE: in_use}
    return node(name, gpus=gpus, labels=labels, annotations=annotations)


def zoned_nodes(**sizes: int) -> list[Json]:
    """zoned_nodes(a=1, b=2) gives a-0, b-0 and b-1."""
    return [
        node(f"{zone}-{i}", labels={ZONE: zone})
        for zone, size in sizes.items()
        for i in range(size)
    ]


def pod(
    name: str,
    *,
    scheduler: str = "berth",
    cpu: str = "100m",
    gpus: int = 0,
    claims: Sequence[str] = (),
    labels: Strings | None = None,
    annotations: Strings | None = None,
    **spec: object,
) -> Json:
    limits = {GPU: str(gpus)} if gpus else {}
    resources = {"requests": {"cpu": cpu, "memory": "128Mi", **limits}, "limits": limits}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "namespace": "default",
            "labels": dict(labels or {}),
            "annotations": dict(annotations or {}),
        },
        "spec": {
            "schedulerName": scheduler,
            "containers": [{"name": "main", "image": "pause", "resources": resources}],
            "volumes": [{"name": c, "persistentVolumeClaim": {"claimName": c}} for c in claims],
            **spec,
        },
    }


def with_uid(obj: Json) -> Json:
    """For an object that never passes through an API server."""
    return {**obj, "metadata": {**obj["metadata"], "uid": f"uid-{obj['metadata']['name']}"}}


def deployment(template: Json, replicas: int) -> Json:
    """Takes the name of the pod `template`. Its pods are labelled app=NAME."""
    metadata = template["metadata"]
    app = {"app": metadata["name"]}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": metadata["name"]},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": app},
            "template": {
                "metadata": {
                    "labels": metadata["labels"] | app,
                    "annotations": metadata["annotations"],
                },
                "spec": template["spec"],
            },
        },
    }


def claim(name: str, size: str) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": name},
        "spec": {
            "storageClassName": STORAGE_CLASS,
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": size}},
        },
    }


def priority_class(name: str, value: int) -> Json:
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": name},
        "value": value,
    }
