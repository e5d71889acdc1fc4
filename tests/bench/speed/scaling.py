"""Offline commands on a small input and on a large one: how much more the large one costs."""

import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.bench.speed import synthetic
from tests.bench.speed.pairs import Figure, Side, compare_two
from tests.bench.speed.serving import filter_request, time_filters
from tests.bench.speed.testbed import guests
from tests.lab import Json
from tests.lab.berth import Berth, binary, write_dump
from tests.lab.objects import HOST, STORAGE_CLASS, ZONE, claim, deployment, node, pod, with_uid
from tests.lab.sandbox import Sandbox
from tests.lab.scheduler import STOCK


def _nodes(count: int) -> list[Json]:
    return [node(f"node-{i}", cpu="32", labels={ZONE: "abc"[i // 32 % 3]}) for i in range(count)]


def _running(nodes: int, each: int) -> list[Json]:
    """The nodes, with so many pods of one CPU on each, in workloads of 20."""
    made = (
        synthetic.replicas(f"app{i}", 20, STOCK, synthetic.plain, "1")
        for i in range(nodes * each // 20)
    )
    pods = [one for workload in made for one in workload]
    return _nodes(nodes) + [
        one | {"spec": one["spec"] | {"nodeName": f"node-{i % nodes}"}}
        for i, one in enumerate(pods)
    ]


def _local_volumes(nodes: int, each: int) -> list[Json]:
    def volume(host: str, disk: int) -> Json:
        term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [host]}]}
        return {
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": {"name": f"{host}-{disk}"},
            "spec": {
                "storageClassName": STORAGE_CLASS,
                "capacity": {"storage": "100Gi"},
                "accessModes": ["ReadWriteOnce"],
                "local": {"path": f"/mnt/{disk}"},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
            },
            "status": {"phase": "Available"},
        }

    of_class = {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": STORAGE_CLASS},
        "provisioner": "kubernetes.io/no-provisioner",
        "volumeBindingMode": "WaitForFirstConsumer",
    }
    volumes = [volume(f"node-{i}", disk) for i in range(nodes) for disk in range(each)]
    return [of_class, claim("data", "10Gi"), *volumes]


def _with_claim(nodes: int) -> list[Json]:
    waiting = pod("db", scheduler=STOCK, cpu="4", claims=["data"], priority=1000)
    return [*_running(nodes, 30), *_local_volumes(nodes, 1), waiting]


def _one_deployment(nodes: int) -> list[Json]:
    return [*_nodes(nodes), deployment(pod("web", scheduler=STOCK), 10 * nodes)]


def _daemon_sets(nodes: int) -> list[Json]:
    made = [deployment(pod(f"agent-{i}", scheduler=STOCK), 0) for i in range(10)]
    for each in made:
        each["kind"] = "DaemonSet"
        del each["spec"]["replicas"]
    return _nodes(nodes) + made


def _spread(nodes: int) -> list[Json]:
    rules = synthetic.spread_over_zones({"app": "web"})
    return [*_nodes(nodes), deployment(pod("web", scheduler=STOCK, **rules), 10)]


def _chain(length: int) -> list[Json]:
    """Each service needs the zone of the one after it."""

    def service(i: int) -> Json:
        term = {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": f"s{i + 1}"}}}
        terms = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
        affinity = {"podAffinity": terms} if i + 1 < length else {}
        return deployment(pod(f"s{i}", scheduler=STOCK, affinity=affinity), 2)

    return _nodes(500) + [service(i) for i in range(length)]


def _too_many(nodes: int) -> list[Json]:
    """Half of a StatefulSet's pods stay Pending."""
    big = deployment(pod("db", scheduler=STOCK, cpu="16"), 4 * nodes)
    return [*_nodes(nodes), big | {"kind": "StatefulSet"}]


@dataclass(frozen=True)
class Shape:
    objects: Callable[[int], list[Json]]
    command: str
    sizes: tuple[int, int] = (500, 5000)


_SHAPES = {
    "free local volumes": Shape(_with_claim, "explain"),
    "one Deployment": Shape(_one_deployment, "simulate"),
    "ten DaemonSets": Shape(_daemon_sets, "simulate"),
    "capacity under a spread": Shape(_spread, "capacity deployment/web", (100, 1000)),
    "losing each node": Shape(partial(_running, each=20), f"simulate --survive {HOST}"),
    "a chain of affinities": Shape(_chain, "simulate", (50, 500)),
    "a StatefulSet that is too large": Shape(_too_many, "simulate"),
}


def _seconds(command: str, dump: Path) -> float:
    start = time.monotonic()
    result = subprocess.run(
        [binary(), *command.split(), "-f", dump], capture_output=True, check=False
    )
    # 1 is an answer: something does not fit.
    if result.returncode not in (0, 1):
        raise RuntimeError(f"{command}: {result.stderr!r}")
    return time.monotonic() - start


def _filter(berth: Berth) -> float:
    names = [f"node-{i}" for i in range(500)]
    request = filter_request(with_uid(pod("db", claims=["data"])), names)
    return sorted(time_filters(berth, [request] * 21))[10]


def run(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    for name, shape in _SHAPES.items():
        dumps = {size: write_dump(sandbox, shape.objects(size)) for size in shape.sizes}
        sides: dict[str, Side] = {
            str(size): partial(_seconds, shape.command, dump) for size, dump in dumps.items()
        }
        yield from compare_two(name, sides, " s", rounds)
    with guests(sandbox):
        dumps = {n: write_dump(sandbox, _nodes(n) + _local_volumes(n, 4)) for n in (500, 5000)}
        servers = {n: Berth(sandbox, "-f", dump).wait_ready() for n, dump in dumps.items()}
        sides = {str(n): partial(_filter, berth) for n, berth in servers.items()}
        yield from compare_two("a Filter of 500 nodes with local volumes", sides, " ms", rounds)
