"""Shows `berth federate` place a workload on three clusters, fail over, and stop a bad release."""

import argparse
import sys
import time
from contextlib import closing

from hack.demo.console import exit_on_signals, progress, require_programs
from tests.lab import Json
from tests.lab.federation import Federation
from tests.lab.objects import deployment, node, pod
from tests.lab.ready_count import ReadyCount
from tests.lab.scheduler import STOCK
from tests.lab.wait import wait_for

KIND = "ReplicaSchedulingPreference"
TOTAL = 10
WEIGHTS = {"a": 3, "b": 1, "c": 1}
CPUS = {"a": 5, "b": 8, "c": 8}
FAILOVER, FAILBACK, TIMEOUT = "3s", "3s", "3s"


def preference() -> Json:
    return {
        "apiVersion": "scheduling.federation.k8s.io/v1alpha1",
        "kind": KIND,
        "metadata": {"name": "web"},
        "spec": {
            "targetTemplate": deployment(pod("web", scheduler=STOCK, cpu="1"), TOTAL),
            "totalReplicas": TOTAL,
            "clusters": [{"name": name, "weight": weight} for name, weight in WEIGHTS.items()],
            "rebalance": True,
        },
    }


def show_when_settled(federation: Federation, since: float) -> None:
    """Waits until every living member has a share and runs just that, and prints what runs."""
    living = {name for name, member in federation.members.items() if member.alive}

    def settled() -> dict[str, Json] | None:
        status = federation.hub.get(KIND, "web").get("status", {})
        clusters = {c["name"]: c for c in status.get("clusters", [])}
        shares = {name: c["share"] for name, c in clusters.items() if c.get("share")}
        return clusters if shares.keys() == living and federation.ready() == shares else None

    clusters = wait_for(settled, "the replicas to settle", 60)
    seconds = time.monotonic() - since
    ready = federation.ready()
    for name in federation.members:
        count, reason = ready.get(name, 0), clusters.get(name, {}).get("reason", "")
        print(f"   {name}  {count:2} {'#' * count:{TOTAL}}  {reason}".rstrip())
    print(f"   {sum(ready.values())} of {TOTAL} ready after {seconds:.1f} s")


def show_images(federation: Federation) -> dict[str, str]:
    images = {}
    for name, member in federation.members.items():
        (container,) = member.get("Deployment", "web")["spec"]["template"]["spec"]["containers"]
        images[name] = container["image"]
        print(f"   {name}  {container['image']:10}{member.ready()} ready")
    return images


def release_a_bad_image(federation: Federation) -> bool:
    def wait_rollout(text: str) -> Json:
        def reported() -> Json | None:
            rollout = federation.hub.get(KIND, "web")["status"].get("rollout", {})
            return rollout if text in f"{rollout.get('phase')} {rollout.get('message')}" else None

        return wait_for(reported, f"the rollout to report {text}", 60)

    stages = {"stages": [{"clusterNames": ["b"]}], "timeout": TIMEOUT, "onFailure": "Rollback"}
    federation.hub.patch(KIND, "web", {"spec": {"rollout": stages}})
    wait_rollout("Complete")
    template = preference()["spec"]["targetTemplate"]
    (container,) = template["spec"]["template"]["spec"]["containers"]
    good, container["image"] = container["image"], "web:bad"
    federation.hub.patch(KIND, "web", {"spec": {"targetTemplate": template}})
    print(f"   {wait_rollout('ImagePullBackOff')['message']}")
    stopped = show_images(federation)
    wait_rollout("RolledBack")
    wait_for(lambda: "bad" not in str(federation.b.items("Pod")), "the bad pod to go")
    print(f"   After {TIMEOUT} it is rolled back:")
    return list(stopped.values()).count(good) == 2 and set(show_images(federation).values()) == {
        good
    }


def play(federation: Federation) -> bool:
    weights, cpus = (", ".join(map(str, each.values())) for each in (WEIGHTS, CPUS))
    print(f"1. {TOTAL} replicas of one CPU, weighted {weights}, on clusters with {cpus} CPUs")
    start = time.monotonic()
    federation.hub.create(preference())
    show_when_settled(federation, start)
    placed = federation.ready()

    print(f"\n2. The API server of a is killed; --failover-after is {FAILOVER}")
    start = time.monotonic()
    federation.a.kill()
    show_when_settled(federation, start)

    print(f"\n3. It comes back; --failback-after is {FAILBACK}")
    federation.a.revive()
    start = time.monotonic()
    with closing(ReadyCount(federation.members.values())) as count:
        show_when_settled(federation, start)
    print(f"   The fewest ready at any moment of the move back: {count.lowest}")
    recovered = count.lowest >= TOTAL and federation.ready() == placed

    print("\n4. An image that cannot be pulled is released, with b as the first stage")
    return release_a_bad_image(federation) and recovered


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m hack.demo.federation", description=__doc__)
    parser.parse_args()
    require_programs(parser, "demo-federation", "kubectl")
    exit_on_signals()
    progress("Starting a hub and three members")
    with Federation() as federation:
        for name, member in federation.members.items():
            member.set_nodes(node(f"{name}-0", cpu=str(CPUS[name])))
        federation.join_all()
        federation.start(failover_after=FAILOVER, failback_after=FAILBACK)
        progress("")
        return 0 if play(federation) else 1


if __name__ == "__main__":
    sys.exit(main())
