"""`berth federate` with a backlog, and at a failover, against plain writers."""

import base64
import itertools
import json
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from tests.bench.speed import synthetic
from tests.bench.speed.pairs import Figure, Side, ratios, take_turns
from tests.bench.speed.testbed import Etcd, arrivals, guests
from tests.lab import ROOT, Json
from tests.lab.berth import binary
from tests.lab.objects import deployment, pod
from tests.lab.sandbox import Process, Sandbox
from tests.lab.scheduler import STOCK
from tests.lab.site import Site, run
from tests.lab.wait import wait_for

_WORKLOADS = 2000
_WRITERS_EACH = 4
# The statuses that tell of the outage are written first. No pod is ever scheduled here.
_FAILOVER_FLAGS = "--probe-interval=2s", "--failover-after=25s", "--move-pending-after=1h"
_SYSTEM = "namespaces/kube-federation-system"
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


@dataclass
class _Writer:
    """Applies the Deployments. By default they are bare, and it is the members' administrator."""

    metadata: Json = field(default_factory=dict)
    tokens: dict[str, str] = field(default_factory=dict)  # By member.

    def _apply_some(self, member: Site, first: int, replicas: int) -> None:
        headers = member.api.authorization | {"Content-Type": "application/apply-patch+yaml"}
        if self.tokens:
            headers["Authorization"] = f"Bearer {self.tokens[member.name]}"
        with closing(member.api.connect()) as connection:
            for number in range(first, _WORKLOADS, _WRITERS_EACH):
                workload = _workload(number, replicas)
                workload["metadata"] |= self.metadata
                path = f"{_DEPLOYMENTS}/app-{number}?fieldManager=plain"
                connection.request("PATCH", path, json.dumps(workload).encode(), headers)
                response = connection.getresponse()
                if (text := response.read()) and response.status not in (200, 201):
                    raise RuntimeError(f"{member.name} answered {text!r}")

    def apply_all(self, members: list[Site], replicas: int) -> float:
        """Returns when it began."""
        began = time.monotonic()
        tasks = list(itertools.product(members, range(_WRITERS_EACH), [replicas]))
        with ThreadPoolExecutor(len(tasks)) as pool:
            list(pool.map(lambda task: self._apply_some(*task), tasks))
        return began


def _has_none_cached(member: Site) -> bool:
    return not member.api.request("GET", f"{_DEPLOYMENTS}?resourceVersion=0")["items"]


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
        for member in self._members:
            # The server closes a watch that the deletions flood, so its cache must have had them.
            wait_for(partial(_has_none_cached, member), "the deletions to be cached")
            # Or the next controller would start with a member that has failed over.
            self._hub.api.patch(self._registration(member), {"status": None}, "status")

    def _spawn(self, *flags: str) -> Process:
        access = f"--kubeconfig={self._hub.kubeconfig}", "--metrics-listen=127.0.0.1:0"
        return self._hub.sandbox.spawn(binary(), "federate", *access, *flags)

    def _start(self) -> float:
        began = time.monotonic()
        self._spawn()
        return began

    def _registration(self, member: Site) -> Json:
        path = f"/apis/core.kubefed.io/v1beta1/{_SYSTEM}/kubefedclusters/{member.name}"
        return self._hub.api.request("GET", path)

    def _token_of(self, member: Site) -> str:
        name = self._registration(member)["spec"]["secretRef"]["name"]
        secret = self._hub.api.request("GET", f"/api/v1/{_SYSTEM}/secrets/{name}")
        return base64.b64decode(secret["data"]["token"]).decode()

    def writer_like_berth(self) -> _Writer:
        """With Berth's service account, and the label and annotations that Berth gives a copy."""

        def copies() -> list[Json]:
            return list(self._members[0].api.request("GET", _DEPLOYMENTS)["items"])

        self._hub.api.create(_preference(0))
        with guests(self._hub.sandbox):
            self._spawn().wait_until(copies, "a copy")
            (copy,) = copies()
        self._clear()
        metadata = {key: copy["metadata"][key] for key in ("labels", "annotations")}
        return _Writer(metadata, {member.name: self._token_of(member) for member in self._members})

    def plain_writer(self, writer: _Writer) -> float:
        rate = self._rate(self._members, "ADDED", partial(writer.apply_all, self._members, 2))
        self._clear()
        return rate

    def berth(self) -> float:
        self._hub.api.create_all(map(_preference, range(_WORKLOADS)))
        with guests(self._hub.sandbox):
            rate = self._rate(self._members, "ADDED", self._start)
        self._clear()
        return rate

    def plain_failover(self, writer: _Writer) -> float:
        left = self._members[:-1]
        writer.apply_all(left, 2)
        rate = self._rate(left, "MODIFIED", partial(writer.apply_all, left, 3))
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


def _compare(
    name: str, backlog: Backlog, plain: Callable[[_Writer], float], berth: Side, rounds: int
) -> Iterator[Figure]:
    writers: dict[str, Side] = {
        "plain writer": partial(plain, _Writer()),
        "writer of the same copies": partial(plain, backlog.writer_like_berth()),
    }
    rates = take_turns(writers | {"Berth": berth}, rounds)
    yield from (Figure(f"{name}, {side}", rates[side], " workloads/s") for side in rates)
    for side in writers:
        yield Figure(f"{name}, Berth / {side}", ratios(rates["Berth"], rates[side]), "x")


def measure(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    with _backlog(sandbox) as backlog:
        yield from _compare("federate", backlog, backlog.plain_writer, backlog.berth, rounds)


def failover(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    with _backlog(sandbox) as backlog:
        plain, berth = backlog.plain_failover, backlog.berth_failover
        yield from _compare("failover", backlog, plain, berth, rounds)
