"""Prints a large made-up cluster as `kubectl get nodes,pods -A -o json` or `-o yaml` would.

The Pending pods are in the namespace `pending`, such as pending/too-big-0.
"""

import argparse
import json
import random
import re
import sys
import textwrap
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

Json = dict[str, Any]

HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
GPU = "nvidia.com/gpu"
TIME = "2025-03-01T08:00:00Z"
PENDING_EACH = 6
# Printing an object is slow, so each kind of object is printed once, with XXslotXX to fill in.
SLOT = re.compile(r"XX([a-z]+)XX")


@dataclass(frozen=True)
class Pool:
    name: str
    share: int
    cpu: int
    tainted: bool = False
    gpus: int = 0


POOLS = (Pool("general", 14, 32), Pool("compute", 5, 64), Pool("gpu", 1, 96, True, 8))


@dataclass(frozen=True)
class Format:
    head: str
    separator: str
    tail: str
    item: Callable[[Json], str]


FORMATS = {
    "json": Format(
        '{\n    "apiVersion": "v1",\n    "items": [\n',
        ",\n",
        '\n    ],\n    "kind": "List",\n'
        '    "metadata": {\n        "resourceVersion": ""\n    }\n}\n',
        lambda obj: textwrap.indent(json.dumps(obj, indent=4, sort_keys=True), " " * 8),
    ),
    "compact-json": Format(
        '{"apiVersion":"v1","items":[',
        ",",
        '],"kind":"List","metadata":{"resourceVersion":""}}\n',
        lambda obj: json.dumps(obj, separators=(",", ":"), sort_keys=True),
    ),
    "yaml": Format(
        "apiVersion: v1\nitems:\n",
        "",
        'kind: List\nmetadata:\n  resourceVersion: ""\n',
        # The trip through JSON keeps shared parts from becoming anchors.
        lambda obj: str(yaml.dump([json.loads(json.dumps(obj))], Dumper=yaml.CSafeDumper)),
    ),
}


def image(app: int) -> str:
    return f"registry.example.com/apps/service-{app % 200}:v1.{app % 200 % 7}.0"


def condition(kind: str, status: str, **more: str | None) -> Json:
    return {"type": kind, "status": status, "lastTransitionTime": TIME, **more}


def node(pool: Pool, rng: random.Random) -> Json:
    capacity = {
        "cpu": str(pool.cpu),
        "ephemeral-storage": "209702892Ki",
        "hugepages-2Mi": "0",
        "memory": f"{pool.cpu * 4 << 20}Ki",
        "pods": "110",
    } | ({GPU: str(pool.gpus)} if pool.gpus else {})
    taints = [{"key": "dedicated", "value": pool.name, "effect": "NoSchedule"}]
    health = dict.fromkeys(("MemoryPressure", "DiskPressure", "PIDPressure"), "False")
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": "XXnodeXX",
            "uid": "XXuidXX",
            "resourceVersion": "1000",
            "creationTimestamp": TIME,
            "annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
            "labels": {
                HOST: "XXnodeXX",
                ZONE: "XXzoneXX",
                "topology.kubernetes.io/region": "west",
                "kubernetes.io/arch": "amd64",
                "kubernetes.io/os": "linux",
                "node.kubernetes.io/instance-type": f"m{pool.cpu}.large",
                "pool": pool.name,
            },
        },
        "spec": {"providerID": "example://XXnodeXX"} | ({"taints": taints} if pool.tainted else {}),
        "status": {
            "addresses": [
                {"type": "InternalIP", "address": "XXhostXX"},
                {"type": "Hostname", "address": "XXnodeXX"},
            ],
            "capacity": capacity,
            "allocatable": capacity | {"cpu": f"{pool.cpu * 1000 - 150}m"},
            "conditions": [
                condition(kind, status, lastHeartbeatTime=TIME, message="kubelet is healthy")
                for kind, status in (health | {"Ready": "True"}).items()
            ],
            "images": [
                {
                    "names": [f"{image(app).split(':')[0]}@sha256:{app:064x}", image(app)],
                    "sizeBytes": (app + 20) << 21,
                }
                for app in rng.sample(range(200), 25)
            ],
            "nodeInfo": {
                "architecture": "amd64",
                "containerRuntimeVersion": "containerd://2.0.4",
                "kernelVersion": "6.1.0",
                "kubeletVersion": "v1.34.1",
                "operatingSystem": "linux",
                "systemUUID": "XXuidXX",
            },
        },
    }


def pod(app: int, requests: Json, rules: Json, running: bool) -> Json:
    mounts = [
        {"name": "config", "mountPath": "/etc/app", "readOnly": True},
        {"name": "scratch", "mountPath": "/tmp"},
        {"name": "kube-api-access", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"},
    ]
    probe = {
        "httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"},
        "failureThreshold": 3,
        "periodSeconds": 10,
        "successThreshold": 1,
        "timeoutSeconds": 1,
    }
    resources = {"requests": requests, "limits": {k: v for k, v in requests.items() if k != "cpu"}}
    container = {
        "name": "main",
        "image": image(app),
        "imagePullPolicy": "IfNotPresent",
        "args": ["--config=/etc/app/config.yaml", "--port=8080"],
        "env": [
            {"name": f"{peer.upper()}_URL", "value": f"http://{peer}.XXnamespaceXX.svc:8080"}
            for peer in ("auth", "cache", "database", "queue", "search", "tracing")
        ],
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "livenessProbe": probe,
        "readinessProbe": probe,
        "resources": resources,
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "volumeMounts": mounts,
    }
    token = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    ]
    tolerations = [
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    ]
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "XXappXX-7d4b9c6f5"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": "XXnameXX",
            "generateName": "XXappXX-7d4b9c6f5-",
            "namespace": "XXnamespaceXX",
            "uid": "XXuidXX",
            "resourceVersion": "2000",
            "creationTimestamp": TIME,
            "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "8080"},
            "labels": {"app": "XXappXX", "pod-template-hash": "7d4b9c6f5", "tier": "backend"},
            "ownerReferences": [owner | {"uid": "XXownerXX", "controller": True}],
        },
        "spec": {
            "containers": [container],
            "dnsPolicy": "ClusterFirst",
            "enableServiceLinks": True,
            "preemptionPolicy": "PreemptLowerPriority",
            "priority": 0,
            "restartPolicy": "Always",
            "schedulerName": "default-scheduler",
            "securityContext": {"runAsNonRoot": True},
            "serviceAccountName": "default",
            "terminationGracePeriodSeconds": 30,
            "tolerations": tolerations,
            "volumes": [
                {"name": "config", "configMap": {"name": "XXappXX", "defaultMode": 420}},
                {"name": "scratch", "emptyDir": {}},
                {"name": "kube-api-access", "projected": {"defaultMode": 420, "sources": token}},
            ],
            **({"nodeName": "XXnodeXX"} if running else {}),
            **rules,
        },
        "status": running_status(container) if running else pending_status(),
    }


def running_status(container: Json) -> Json:
    stages = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady")
    status = {
        "allocatedResources": container["resources"]["requests"],
        "containerID": "containerd://XXdigestXX",
        "imageID": f"{container['image'].split(':')[0]}@sha256:XXdigestXX",
        "lastState": {},
        "ready": True,
        "restartCount": 0,
        "started": True,
        "state": {"running": {"startedAt": TIME}},
    } | {key: container[key] for key in ("name", "image", "resources", "volumeMounts")}
    return {
        "conditions": [condition(c, "True", lastProbeTime=None) for c in (*stages, "PodScheduled")],
        "containerStatuses": [status],
        "hostIP": "XXhostXX",
        "hostIPs": [{"ip": "XXhostXX"}],
        "phase": "Running",
        "podIP": "XXipXX",
        "podIPs": [{"ip": "XXipXX"}],
        "qosClass": "Burstable",
        "startTime": TIME,
    }


def pending_status() -> Json:
    refused = condition("PodScheduled", "False", reason="Unschedulable", message="no node fits")
    return {"conditions": [refused], "phase": "Pending", "qosClass": "Burstable"}


def apart(key: str, labels: Json) -> Json:
    term = {"topologyKey": key, "labelSelector": {"matchLabels": labels}, "namespaceSelector": {}}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    return {"affinity": {"podAntiAffinity": required}}


def spread(when: str, **more: int) -> Json:
    constraint = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": when, **more}
    selector = {"labelSelector": {"matchLabels": {"app": "XXappXX"}}}
    return {"topologySpreadConstraints": [constraint | selector]}


SMALL = {"cpu": "250m", "memory": "512Mi"}
NO_RULES: list[Json] = [{}] * 6
RULES: tuple[Json, ...] = (
    *NO_RULES,
    {"nodeSelector": {"kubernetes.io/os": "linux"}},
    apart(HOST, {"app": "XXappXX"}),
    spread("DoNotSchedule"),
    spread("ScheduleAnyway"),
)
PENDING: dict[str, tuple[Json, Json]] = {
    "too-big": ({"cpu": "62", "memory": "8Gi"}, {}),
    "preempts": ({"cpu": "62", "memory": "8Gi"}, {"priority": 1000}),
    "mistyped": (SMALL, {"nodeSelector": {"pool": "genral"}}),
    "untolerated": (SMALL | {GPU: "1"}, {}),
    "no-claim": (SMALL, {"volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "d"}}]}),
    "loner": (SMALL, apart(ZONE, {"tier": "backend"})),
    "fits": (SMALL, spread("DoNotSchedule")),
}


def items(nodes: int, pods: int, seed: int, render: Callable[[Json], str]) -> Iterator[str]:
    rng = random.Random(seed)

    def template(obj: Json) -> list[str]:
        return SLOT.split(render(obj))

    def uid() -> str:
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))

    def fill(parts: list[str], **slots: str) -> str:
        slots["uid"] = uid()
        return "".join(slots[part] if i % 2 else part for i, part in enumerate(parts))

    def address(number: int) -> str:
        return f"10.{number >> 16 & 255}.{number >> 8 & 255}.{number & 255}"

    kinds = [(p, template(node(p, rng))) for p in POOLS for _ in range(p.share)]
    hosts = []
    for number in range(nodes):
        pool, parts = kinds[number % len(kinds)]
        host = {"node": f"{pool.name}-{number}", "host": address(number)}
        yield fill(parts, zone=f"west-{'abc'[number % 3]}", **host)
        if not pool.tainted:
            hosts.append(host)

    shapes = []
    for app in range(200):
        cpu, memory = rng.choice((100, 250, 500, 1500)), rng.choice((256, 512, 1024, 4096))
        requests = {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}
        shapes.append(template(pod(app, requests, rng.choice(RULES), running=True)))
    made = app = 0
    while made < pods:
        app += 1
        parts = rng.choice(shapes)
        shared = {"app": f"service-{app}", "namespace": f"team-{app % 100}", "owner": uid()}
        # Taking the nodes in turn keeps replicas apart, as their rules ask.
        for _ in range(min(rng.choice((2, 3, 5, 10, 30, 100)), pods - made, len(hosts))):
            made += 1
            yield fill(
                parts,
                name=f"service-{app}-7d4b9c6f5-{made:05x}",
                ip=address((1 << 20) + made),
                digest=f"{rng.getrandbits(256):064x}",
                **shared,
                **hosts[made % len(hosts)],
            )

    for name, (requests, rules) in PENDING.items():
        parts, owner = template(pod(0, requests, rules, running=False)), uid()
        for number in range(PENDING_EACH):
            yield fill(parts, name=f"{name}-{number}", app=name, namespace="pending", owner=owner)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--pods", type=int, default=150_000, help="how many are running")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("-o", "--output", choices=FORMATS, default="json")
    flags = parser.parse_args()
    if flags.nodes < 1 or flags.pods < 0:
        parser.error("--nodes must be 1 or more, and --pods 0 or more")
    form = FORMATS[flags.output]
    for number, item in enumerate(items(flags.nodes, flags.pods, flags.seed, form.item)):
        sys.stdout.write((form.separator if number else form.head) + item)
    sys.stdout.write(form.tail)


if __name__ == "__main__":
    main()
