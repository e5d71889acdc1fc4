"""Shows `berth federate` place a workload on three clusters, lose one, and get it back."""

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
FAILOVER, FAILBACK = "3s", "3s"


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
    return count.lowest >= TOTAL and federation.ready() == placed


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
