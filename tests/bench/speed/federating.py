"""`berth federate` with a backlog, and at a failover, against a plain writer of the same copies."""

import itertools
import json
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from functools import partial

from tests.bench.speed import synthetic
from tests.bench.speed.pairs import Figure, compare_two
from tests.bench.speed.testbed import Etcd, arrivals, guests
from tests.lab import ROOT, Json
from tests.lab.berth import binary
from tests.lab.objects import deployment, pod
from tests.lab.sandbox import Process, Sandbox
from tests.lab.scheduler import STOCK
from tests.lab.site import Site, run

_WORKLOADS = 2000
_WRITERS_EACH = 4
# The statuses that tell of the outage are written first. No pod is ever scheduled here.
_FAILOVER_FLAGS = "--probe-interval=2s", "--failover-after=25s", "--move-pending-after=1h"
_DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"


def _workload(number: int, replicas: int = 2) -> Json:
    return deployment(pod(f"app-{number}", scheduler=STOCK, cpu="10m"), replicas)


def _preference(number: int) -> Json:
    return {
        "apiVersion": "scheduling.federation.k8s.io/v1alpha1",
        "kind": "ReplicaSchedulingPreference",
        "metadata": {"name": f"app-{number}"},
        "spec": {"targetTemplate": _workload(number), "totalReplicas": 6},
    }


def _apply_some(member: Site, first: int, replicas: int) -> None:
    headers = member.api.authorization | {"Content-Type": "application/apply-patch+yaml"}
    with closing(member.api.connect()) as connection:
        for number in range(first, _WORKLOADS, _WRITERS_EACH):
            path = f"{_DEPLOYMENTS}/app-{number}?fieldManager=plain"
            connection.request(
                "PATCH", path, json.dumps(_workload(number, replicas)).encode(), headers
            )
            response = connection.getresponse()
            if (text := response.read()) and response.status not in (200, 201):
                raise RuntimeError(f"{member.name} answered {text!r}")


def _apply_all(members: list[Site], replicas: int) -> float:
    """Returns when it began."""
    began = time.monotonic()
    tasks = list(itertools.product(members, range(_WRITERS_EACH), [replicas]))
    with ThreadPoolExecutor(len(tasks)) as pool:
        list(pool.map(lambda task: _apply_some(*task), tasks))
    return began


def _time_of_failover(process: Process) -> float:
    """When Berth decided, by its log."""
    line = r'"time":"([^"]+)".*"event":"member".*"state":"failed over"'
    found = process.wait_until(lambda: re.search(line, process.log()), "to fail over", 300)
    return time.monotonic() - (time.time() - datetime.fromisoformat(found[1]).timestamp())


class Backlog:
    """The members have 100 nodes each, and no controllers."""

    def __init__(self, hub: Site, members: list[Site]) -> None:
        self._hub, self._members = hub, members
        hub.kubectl("apply", "-f", ROOT / "manifests/crds")
        hub.kubectl("wait", "crd", "--all", "--for=condition=Established")
        for member in members:
            Etcd(member.plane).put(synthetic.nodes(100))
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._join, members))

    def _join(self, member: Site) -> None:
        access = f"--kubeconfig={self._hub.kubeconfig}", f"--member-kubeconfig={member.kubeconfig}"
        run(binary(), "join", member.name, *access)

    def _rate(self, members: list[Site], event: str, start: Callable[[], float]) -> float:
        """From the time that `start` returns, to the last member's last event."""

        def last(times: Iterator[float]) -> float:
            return next(itertools.islice(times, _WORKLOADS - 1, None))

        with ExitStack() as stack, ThreadPoolExecutor() as pool:
            watches = [
                stack.enter_context(arrivals(m.api, _DEPLOYMENTS, event=event)) for m in members
            ]
            ends = pool.map(last, watches)
            began = start()
            ended = max(ends)
        return _WORKLOADS / (ended - began)

    def _clear(self) -> None:
        for member in self._members:
            Etcd(member.plane).clear("deployments")
        for folder in ("scheduling.federation.k8s.io", "types.kubefed.io", "events", "leases"):
            Etcd(self._hub.plane).clear(folder)

    def _spawn(self, *flags: str) -> Process:
        access = f"--kubeconfig={self._hub.kubeconfig}", "--metrics-listen=127.0.0.1:0"
        return self._hub.sandbox.spawn(binary(), "federate", *access, *flags)

    def _start(self) -> float:
        began = time.monotonic()
        self._spawn()
        return began

    def plain_writer(self) -> float:
        rate = self._rate(self._members, "ADDED", partial(_apply_all, self._members, 2))
        self._clear()
        return rate

    def berth(self) -> float:
        self._hub.api.create_all(map(_preference, range(_WORKLOADS)))
        with guests(self._hub.sandbox):
            rate = self._rate(self._members, "ADDED", self._start)
        self._clear()
        return rate

    def plain_failover(self) -> float:
        left = self._members[:-1]
        _apply_all(left, 2)
        rate = self._rate(left, "MODIFIED", partial(_apply_all, left, 3))
        self._clear()
        return rate

    def berth_failover(self) -> float:
        *left, lost = self._members
        self._hub.api.create_all(map(_preference, range(_WORKLOADS)))
        with guests(self._hub.sandbox):
            process = self._spawn(*_FAILOVER_FLAGS)
            last = f"app-{max(map(str, range(_WORKLOADS)))}"
            process.wait_until(
                lambda: self._hub.get("ReplicaSchedulingPreference", last).get("status"),
                "to finish",
                300,
            )
            with lost.plane.api_server.frozen():
                rate = self._rate(left, "MODIFIED", partial(_time_of_failover, process))
        self._clear()
        return rate


@contextmanager
def _backlog(sandbox: Sandbox) -> Iterator[Backlog]:
    with ExitStack() as stack:
        members = [Site(name, stack.enter_context(Sandbox())) for name in "abc"]
        yield Backlog(Site("hub", sandbox), members)


def measure(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    with _backlog(sandbox) as backlog:
        sides = {"plain writer": backlog.plain_writer, "Berth": backlog.berth}
        yield from compare_two("federate", sides, " workloads/s", rounds)


def failover(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    with _backlog(sandbox) as backlog:
        sides = {"plain writer": backlog.plain_failover, "Berth": backlog.berth_failover}
        yield from compare_two("failover", sides, " workloads/s", rounds)
