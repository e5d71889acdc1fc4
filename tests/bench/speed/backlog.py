"""What groups that only Berth refuses cost everybody else."""

import itertools
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from tests.bench.speed.pairs import Figure, ratios, take_turns
from tests.bench.speed.serving import filter_request, time_filters
from tests.bench.speed.testbed import Etcd, arrivals, cpu_seconds, guests
from tests.lab import Json
from tests.lab.api import collection
from tests.lab.berth import Berth, write_dump
from tests.lab.control_plane import ControlPlane
from tests.lab.gate import Gate
from tests.lab.groups import RACK, gang
from tests.lab.objects import node, pod, with_uid
from tests.lab.placement import wait_node
from tests.lab.sandbox import Sandbox
from tests.lab.scheduler import shipped_config, start_scheduler
from tests.lab.wait import wait_for

_NODES, _IN_A_RACK, _IN_A_GROUP = 1000, 4, 8
_PLAIN_PODS = 12


def _nodes(count: int, in_a_rack: int, first: int = 0) -> list[Json]:
    return [
        node(f"node-{i:05}", gpus=8, labels={RACK: f"r{i // in_a_rack}"})
        for i in range(first, first + count)
    ]


def _waiting(count: int, gated: bool) -> Iterator[Json]:
    """As the webhook would leave them."""
    gates = [{"name": "berth.dev/waiting-for-room"}] if gated else []
    for group in range(count // _IN_A_GROUP):
        for member in gang(f"g{group}", _IN_A_GROUP, within=RACK, schedulingGates=gates):
            yield member | {"status": {"phase": "Pending"}}


@dataclass(frozen=True)
class _Round:
    plain_wait: float
    scheduler_cores: float
    berth_cores: float
    room_to_bind: float


def _play(waiting: int, gated: bool) -> _Round:
    with Sandbox() as sandbox, ExitStack() as stack:
        plane = ControlPlane(sandbox)
        api = plane.api
        stack.callback(api.close)
        Etcd(plane).put(itertools.chain(_nodes(_NODES, _IN_A_RACK), _waiting(waiting, gated)))
        gate = Gate(sandbox)
        berth = Berth(sandbox, "--kubeconfig", plane.kubeconfig, *gate.flags).wait_ready()
        if gated:
            stack.enter_context(gate.registered(api, berth))
        start_scheduler(sandbox, plane.kubeconfig, shipped_config(berth.url), 0)
        wait_node(api, api.create(pod("first")), 600)
        calls = 0 if gated else waiting
        wait_for(lambda: berth.metric("berth_calls_total", verb="filter") > calls, "a sweep", 600)

        bindings = stack.enter_context(arrivals(api, collection("Pod"), "spec.nodeName!="))
        before, began = cpu_seconds(sandbox), time.monotonic()
        waits: list[float] = []
        # A plain pod each second, or as soon as the last is bound. Slow ones end the round early.
        while len(waits) < _PLAIN_PODS and time.monotonic() - began < 2 * _PLAIN_PODS:
            time.sleep(max(began + len(waits) - time.monotonic(), 0))
            created = time.monotonic()
            api.create(pod(f"plain-{len(waits)}"))
            waits.append(next(bindings) - created)
        elapsed = time.monotonic() - began
        cores = {
            name: (used - before[name]) / elapsed for name, used in cpu_seconds(sandbox).items()
        }

        room_to_bind = 0.0
        if waiting:
            more = _nodes(_IN_A_GROUP - _IN_A_RACK, _IN_A_RACK, _NODES)
            for each in more:
                each["metadata"]["labels"][RACK] = "r0"
            api.create_all(more)
            appeared = time.monotonic()
            room_to_bind = max(itertools.islice(bindings, _IN_A_GROUP)) - appeared
    return _Round(statistics.median(waits), cores["kube-scheduler"], cores["berth"], room_to_bind)


def _figures(sides: dict[str, tuple[int, bool]], rounds: int) -> Iterator[Figure]:
    played: dict[str, list[_Round]] = {name: [] for name in ("no backlog", *sides)}

    def side(name: str) -> float:
        played[name].append(_play(*sides.get(name, (0, False))))
        return 1000 * played[name][-1].plain_wait

    waits = take_turns({name: partial(side, name) for name in played}, rounds)
    for name, each in played.items():
        yield Figure(f"{name}, a plain pod's wait", waits[name], " ms")
        if name in sides:
            yield Figure(f"{name}, that / none", ratios(waits[name], waits["no backlog"]), "x")
            yield Figure(f"{name}, kube-scheduler", [r.scheduler_cores for r in each], " cores")
            yield Figure(f"{name}, Berth", [r.berth_cores for r in each], " cores")
            yield Figure(
                f"{name}, from room to the last Bind", [r.room_to_bind for r in each], " s"
            )


def gated(_: Sandbox, rounds: int) -> Iterator[Figure]:
    return _figures({f"{count} gated": (count, True) for count in (600, 5000)}, rounds)


def ungated(_: Sandbox, rounds: int) -> Iterator[Figure]:
    return _figures({f"{count} ungated": (count, False) for count in (600, 5000)}, rounds)


def half_placed(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    """A plain Filter beside 500 groups that hold room, and beside the same pods in no group."""
    nodes = _nodes(5000, 10)
    names = [each["metadata"]["name"] for each in nodes]
    requests = [filter_request(with_uid(pod(f"plain-{i}")), names) for i in range(500)]

    def median_milliseconds(in_groups: bool) -> float:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        members = []
        for group in range(500):
            for i, member in enumerate(gang(f"g{group}", 8, within=RACK)[:4]):
                member["spec"]["nodeName"] = names[10 * group + i]
                member["metadata"]["creationTimestamp"] = now
                if not in_groups:
                    member["metadata"]["annotations"] = {}
                members.append(with_uid(member))
        with guests(sandbox):
            berth = Berth(sandbox, "-f", write_dump(sandbox, [*nodes, *members])).wait_ready()
            held = berth.extender.passing(with_uid(pod("probe", gpus=8)), names[4:8]) == []
            if held != in_groups:
                raise RuntimeError("the groups hold no room")
            return statistics.median(time_filters(berth, requests))

    sides = {"half-placed groups": True, "no groups": False}
    times = take_turns({name: partial(median_milliseconds, sides[name]) for name in sides}, rounds)
    yield from (Figure(f"a plain Filter, {name}", times[name], " ms") for name in sides)
    yield Figure("a plain Filter, groups / none", ratios(*times.values()), "x")
