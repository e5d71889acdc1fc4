"""The Helm release, with all three parts."""

import json
from pathlib import Path

from tests.lab import Json
from tests.lab.placement import is_ready
from tests.node.cluster import TIMEOUT, Cluster
from tests.node.images import KUBE_SCHEDULER, Image

OURS = "app.kubernetes.io/part-of=berth"
LIMIT = f"--timeout={TIMEOUT}s"
WAIT = ("--wait", LIMIT)
REPLICAS = {"berth-scheduler": 2, "berth-federate": 1, "berth-agent": 1}


def is_installed(cluster: Cluster) -> bool:
    return bool(cluster.helm("list", "--short").strip())


def install(cluster: Cluster, manifests: Path, image: Image) -> None:
    values = {
        "image": image.name,
        "scheduler": {
            "kubeScheduler": {"image": KUBE_SCHEDULER},
            # By a busy guest's slow clock a quiet watch ends too early to prove the cache fresh.
            "args": ["--max-cache-age=1h"],
        },
        "federation": {"enabled": True, "replicas": REPLICAS["berth-federate"]},
        "agent": {"enabled": True},
    }
    cluster.kubectl("apply", "-f", manifests / "crds")
    cluster.helm("install", "berth", manifests / "chart", "--values=-", *WAIT, values=values)
    _wait_settled(cluster)


def upgrade(cluster: Cluster, manifests: Path, values: Json) -> None:
    """As docs/install.md says."""
    cluster.kubectl("apply", "-f", manifests / "crds")
    flags = "--reset-then-reuse-values", "--values=-", *WAIT
    cluster.helm("upgrade", "berth", manifests / "chart", *flags, values=values)
    _wait_settled(cluster)


def uninstall(cluster: Cluster) -> None:
    cluster.helm("uninstall", "berth", "--ignore-not-found", *WAIT)
    cluster.wait(lambda: not pods(cluster), "Berth's pods to go")


def pods(cluster: Cluster, part: str = "") -> list[Json]:
    return cluster.api.items("Pod", f"app.kubernetes.io/name={part}" if part else OURS, None)


def statuses(pod: Json) -> dict[str, Json]:
    lists = (pod["status"].get(f"{kind}Statuses", []) for kind in ("initContainer", "container"))
    return {status["name"]: status for each in lists for status in each}


def _wait_settled(cluster: Cluster) -> None:
    """Helm does not wait for every replica, nor for the old ones to stop."""
    for kind in ("Deployment", "DaemonSet"):
        for each in cluster.api.items(kind, OURS, None):
            name, namespace = each["metadata"]["name"], each["metadata"]["namespace"]
            cluster.kubectl("rollout", "status", kind, name, "-n", namespace, LIMIT)
    for part in REPLICAS:
        wait_ready(cluster, part)


def wait_ready(cluster: Cluster, part: str) -> list[Json]:
    """The part's pods, once they are all Ready.

    The federation controller has no --max-cache-age, so it is not Ready while the guest's clock
    runs at less than half speed.
    """

    def ready() -> list[Json] | None:
        found = pods(cluster, part)
        return found if list(map(is_ready, found)) == [True] * REPLICAS[part] else None

    return cluster.wait(ready, f"{part} to be Ready")


def bound_by_berth(cluster: Cluster) -> list[str]:
    """NAMESPACE/NAME for each Bind in the logs of today's replicas."""
    logs = (cluster.log(pod, "berth") for pod in pods(cluster, "berth-scheduler"))
    events = (json.loads(line) for log in logs for line in log.splitlines())
    return [event["pod"] for event in events if event["event"] == "bound"]
