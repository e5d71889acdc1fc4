"""One seed's cluster, scheduler configuration and probe pods."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tests.differential import profiles, rules
from tests.differential import vocabulary as v
from tests.differential.containers import random_containers, resizing
from tests.differential.dice import Dice
from tests.differential.nodes import random_nodes
from tests.differential.storage import Storage
from tests.lab import Json

_CONTROLLERS = {"ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "ReplicationController": "v1"}


@dataclass(frozen=True)
class Scene:
    config: Json
    objects: list[Json]
    probes: list[Json]


def random_scene(seed: int, probes: int) -> Scene:
    dice = Dice(seed)
    nodes = random_nodes(dice)
    names = [node["metadata"]["name"] for node in nodes]
    config = profiles.random_config(dice, names)
    storage = Storage(dice, names)
    pods = _Pods(dice, names, storage)
    # No two start at once, so kube-scheduler never has to draw lots among victims or their nodes.
    count = int(len(nodes) * dice.uniform(1.5, 5))
    running = [
        pods.running(f"run-{i}", age) for i, age in enumerate(dice.sample(range(999), count))
    ]
    nominees = [pods.nominee(f"nominee-{i}") for i in range(dice.pick(0, 0, 2, 4))]
    budgets = [_budget(dice, f"budget-{i}", running) for i in range(dice.randint(0, 5))]
    services = [_service(dice, f"service-{i}") for i in range(dice.randint(1, 4))]
    controllers = [_controller(dice, kind) for kind in _CONTROLLERS]
    pending = [pods.probe(f"probe-{i}") for i in range(probes)]
    objects = [*nodes, *running, *nominees, *budgets, *services, *controllers, *storage.objects]
    return Scene(config, objects, pending)


def _namespace(dice: Dice) -> str:
    return "default" if dice.chance(0.6) else dice.choice(v.NAMESPACES)


class _Pods:
    def __init__(self, dice: Dice, nodes: list[str], storage: Storage) -> None:
        self._dice = dice
        self._nodes = nodes
        self._storage = storage

    def running(self, name: str, age: int) -> Json:
        dice = self._dice
        pod = self._pod(name, running=True)
        pod["spec"]["nodeName"] = dice.choice(self._nodes) if dice.chance(0.98) else "gone"
        started = datetime(2025, 1, 1, tzinfo=UTC) - timedelta(minutes=age)
        phase = "Running" if dice.chance(0.93) else dice.pick("Pending", "Succeeded", "Failed")
        pod["status"] = {"phase": phase, "startTime": started.isoformat()}
        if phase == "Running" and dice.chance(0.1):
            pod["status"] |= resizing(dice)
        if phase == "Running" and dice.chance(0.1):
            pod["metadata"]["deletionTimestamp"] = None
        return pod

    def nominee(self, name: str) -> Json:
        """It fits nowhere and may not preempt, so its nomination stands."""
        pod = self._pod(name, running=True)
        pod["spec"] |= {"priorityClassName": v.PATIENT, "nodeSelector": {"disk": "none"}}
        pod["status"] = {"nominatedNodeName": self._dice.choice(self._nodes)}
        return pod

    def probe(self, name: str) -> Json:
        dice = self._dice
        pod = self._pod(name, running=False)
        pod["spec"] |= {
            "schedulerName": dice.choice(profiles.NAMES),
            **dice.maybe(0.02, schedulingGates=[{"name": "example.com/quota"}]),
            **dice.maybe(0.15, nodeSelector=dice.labels(v.NODE_LABELS, 0.25)),
            **dice.maybe(0.5, tolerations=dice.several(lambda: rules.toleration(dice), 1, 4)),
            **dice.maybe(0.35, topologySpreadConstraints=rules.spread_constraints(dice)),
            **dice.maybe(0.8, priorityClassName=dice.pick(*["high"] * 4, "middle", v.PATIENT)),
        }
        affinity = rules.node_affinity(dice, self._nodes)
        pod["spec"]["affinity"] |= dice.maybe(0.4, nodeAffinity=affinity)
        if dice.chance(0.4):
            kind, version = dice.choice(list(_CONTROLLERS.items()))
            owner = {"apiVersion": version, "kind": kind, "name": "owner", "uid": "owner"}
            pod["metadata"]["ownerReferences"] = [owner | {"controller": dice.chance(0.9)}]
        return pod

    def _pod(self, name: str, *, running: bool) -> Json:
        dice = self._dice
        namespace = _namespace(dice)
        spec = random_containers(dice, large=dice.chance(0.25 if running else 0.35))
        spec |= dice.maybe(0.7, priorityClassName=dice.choice(list(v.PRIORITIES)))
        spec["affinity"] = dice.maybe(
            0.15 if running else 0.22,
            podAffinity=rules.pod_affinity(dice, 0.5),
            podAntiAffinity=rules.pod_affinity(dice, 0.25 if running else 0.6),
        )
        if dice.chance(0.3):
            spec["volumes"] = self._storage.pod_volumes(name, namespace, running=running)
        pod = v.make("Pod", name, namespace, spec=spec)
        pod["metadata"]["labels"] = dice.labels(v.POD_LABELS, 0.75)
        return pod


def _budget(dice: Dice, name: str, running: list[Json]) -> Json:
    spec = {"minAvailable": 1} | dice.maybe(0.95, selector=rules.label_selector(dice, v.POD_LABELS))
    disrupted = {
        pod["metadata"]["name"]: "2025-01-01T00:00:00Z" for pod in dice.some(running, 0, 4)
    }
    status = {"disruptionsAllowed": dice.pick(0, 0, 1, 2), "disruptedPods": disrupted}
    status |= {"observedGeneration": 1, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1}
    return v.make("PodDisruptionBudget", name, _namespace(dice), spec=spec, status=status)


def _service(dice: Dice, name: str) -> Json:
    spec = {"clusterIP": "None", "selector": dice.labels(v.POD_LABELS, 0.4)}
    return v.make("Service", name, _namespace(dice), spec=spec)


def _controller(dice: Dice, kind: str) -> Json:
    labels = dice.labels(v.POD_LABELS, 1)
    key = dice.choice(list(labels))
    selector: Json = {key: labels[key]}
    if kind != "ReplicationController":
        exists = {"matchExpressions": [{"key": key, "operator": "Exists"}]}
        selector = dice.pick({"matchLabels": selector}, exists)
    containers = [{"name": "main", "image": "app"}]
    template = {"metadata": {"labels": labels}, "spec": {"containers": containers}}
    spec = {"replicas": 0, "selector": selector, "template": template}
    return v.make(kind, "owner", "default", spec=spec)
