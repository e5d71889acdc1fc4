"""Compares a running Berth's cache with a list, through Prioritize and the metrics.

Prioritize books nothing, and names only the nodes that would take the pod. Each pod of the stream
asks for a random number of bytes, so a node's free memory is a checksum of the pods on it.
"""

from collections.abc import Iterable

from tests.faults.audit import Listing, name_of
from tests.lab.berth import Berth
from tests.lab.objects import pod, with_uid


def _takers(berth: Berth, nodes: list[str], memory: int, labels: dict[str, str]) -> set[str]:
    # Its priority lets it past the room that is kept for nominated pods.
    probe = with_uid(pod("probe", nodeSelector=labels, priority=1))
    probe["spec"]["containers"][0]["resources"] = {"requests": {"memory": str(memory)}}
    return set(berth.extender.prioritize(probe, nodes))


def differences(berth: Berth, listing: Listing, deleted_nodes: Iterable[str] = ()) -> list[str]:
    if not berth.ready():
        return ["it is not ready"]
    # Bookings count on their nodes, and could stand in for pods that the watch missed.
    if bookings := berth.metric("berth_bookings"):
        return [f"it holds {bookings:g} bookings"]
    found = []
    if (pending := berth.metric("berth_pending_pods")) != len(listing.pending()):
        found.append(f"it has {pending:g} unbound pods, not {len(listing.pending())}")
    for node in listing.nodes:
        name, labels = name_of(node), node["metadata"]["labels"]
        free = int(listing.free(node, "memory"))
        if not _takers(berth, [name], free, labels):
            found.append(f"{name} is missing, has old labels, or holds too much")
        elif _takers(berth, [name], free + 1, labels):
            found.append(f"{name} holds too little")
    if gone := sorted(set(deleted_nodes) - set(map(name_of, listing.nodes))):
        found += [f"{name} is still there" for name in _takers(berth, gone, 1, {})]
    return found
