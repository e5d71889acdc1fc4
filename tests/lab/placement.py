"""Reads where pods landed, and waits until they have."""

from collections import Counter
from collections.abc import Iterable

from tests.lab import Json
from tests.lab.api import Api
from tests.lab.objects import DELETION_COST, ZONE
from tests.lab.wait import wait_for


def node_of(pod: Json) -> str:
    """Empty while it is unbound."""
    return str(pod["spec"].get("nodeName", ""))


def is_ready(pod: Json) -> bool:
    """One that is being deleted no longer serves."""
    conditions = {c["type"]: c["status"] for c in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


def refusal_of(pod: Json, reason: str = "Unschedulable") -> str:
    """The scheduler's message, if its last attempt failed for this reason."""
    for condition in pod["status"].get("conditions", []):
        if condition["type"] == "PodScheduled" and condition.get("reason") == reason:
            return str(condition["message"])
    return ""


def wait_node(api: Api, pod: Json, seconds: float = 30) -> str:
    return wait_for(lambda: node_of(api.get(pod)), f"{pod['metadata']['name']} to bind", seconds)


def wait_refusal(api: Api, pod: Json, reason: str = "Unschedulable") -> str:
    what = f"{pod['metadata']['name']} to fail as {reason}"
    return wait_for(lambda: refusal_of(api.get(pod), reason), what)


def wait_bound(
    api: Api, count: int, *, refused: int = 0, labels: str = "", seconds: float = 60
) -> list[Json]:
    """Returns the bound pods once exactly `count` are bound and `refused` are unschedulable."""
    bound: list[Json] = []

    def settled() -> bool:
        pods = api.items("Pod", labels)
        bound[:] = filter(node_of, pods)
        return len(bound) == count and sum(bool(refusal_of(p)) for p in pods) == refused

    try:
        wait_for(settled, f"{count} bound and {refused} refused pods", seconds)
    except TimeoutError as error:
        error.add_note(f"{len(bound)} are bound")
        raise
    return bound


def wait_rollout(api: Api, deployment: Json, seconds: float = 90) -> list[Json]:
    """Returns a Deployment's pods once all are current and ready, and the others are gone."""

    def complete() -> list[Json] | None:
        current = api.get(deployment)
        status, replicas = current["status"], current["spec"]["replicas"]
        if status.get("observedGeneration") != current["metadata"]["generation"] or any(
            status.get(key) != replicas for key in ("replicas", "updatedReplicas", "readyReplicas")
        ):
            return None
        pods = api.items("Pod", f"app={current['metadata']['name']}")
        return pods if len(pods) == replicas else None

    return wait_for(complete, f"{deployment['metadata']['name']} to roll out", seconds)


def wait_deletion_costs(api: Api, deployment: Json) -> None:
    """Until each pod has a cost of its own. Berth mends them shortly after the pods change."""

    def ranked() -> bool:
        pods = api.items("Pod", f"app={deployment['metadata']['name']}")
        costs = {pod["metadata"].get("annotations", {}).get(DELETION_COST) for pod in pods}
        return costs == {str(-1 - place) for place in range(len(pods))}

    wait_for(ranked, f"deletion costs on {deployment['metadata']['name']}")


def per_node(pods: Iterable[Json]) -> Counter[str]:
    return Counter(map(node_of, pods))


def per_zone(api: Api, pods: Iterable[Json]) -> dict[str, int]:
    """Includes the zones that have no pod."""
    zones = {n["metadata"]["name"]: n["metadata"]["labels"][ZONE] for n in api.items("Node", ZONE)}
    counts = Counter(zones[node_of(pod)] for pod in pods)
    return {zone: counts[zone] for zone in sorted(set(zones.values()))}
