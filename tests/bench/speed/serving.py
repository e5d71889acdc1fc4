"""`berth serve` on a full cluster: its memory, and how long a Filter call takes."""

import itertools
import json
import multiprocessing
import os
import re
import socket
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from tests.bench.speed import synthetic
from tests.bench.speed.pairs import Figure, ratios, take_turns
from tests.bench.speed.testbed import Etcd, guests
from tests.lab import Json
from tests.lab.berth import Berth
from tests.lab.control_plane import ControlPlane
from tests.lab.extender import filter_args
from tests.lab.objects import pod, with_uid
from tests.lab.placement import wait_node
from tests.lab.sandbox import Process, Sandbox
from tests.lab.scheduler import STOCK, start_scheduler, stock_config

_EVENTS_A_SECOND = 1000
_CALLS = 1000
_BETWEEN_CALLS = 0.004


def _running(count: int) -> Iterator[Json]:
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    for i, each in enumerate(synthetic.mixed(count, STOCK)):
        spec = each["spec"] | {"nodeName": f"node-{i % synthetic.NODES:05}"}
        yield each | {"spec": spec, "status": status}


def _peak_megabytes(process: Process) -> float:
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1000


def _stand_aside(pid: int) -> None:
    """It gets a core only when the call does not need one, as if it had a machine of its own."""
    for thread in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setscheduler(int(thread.name), os.SCHED_IDLE, os.sched_param(0))


def _change_pods(plane: ControlPlane) -> None:
    _stand_aside(os.getpid())
    etcd, batch = Etcd(plane), 10
    pods = itertools.cycle(_running(10_000))
    start = time.monotonic()
    for tick in itertools.count():
        time.sleep(max(start + tick * batch / _EVENTS_A_SECOND - time.monotonic(), 0))
        status = {"status": {"phase": "Running", "message": str(tick)}}
        etcd.put(each | status for each in itertools.islice(pods, batch))


def filter_request(asking: Json, names: list[str]) -> bytes:
    body = json.dumps(filter_args(asking, names), separators=(",", ":")).encode()
    head = f"POST /filter HTTP/1.1\r\nHost: berth\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def _filter_requests(round_: int) -> list[bytes]:
    names = [each["metadata"]["name"] for each in synthetic.nodes()]
    pods = itertools.islice(
        synthetic.mixed(synthetic.PODS, "berth"), round_, None, synthetic.PODS // _CALLS
    )
    requests = []
    for each in pods:
        new = each | {"metadata": each["metadata"] | {"name": f"new-{each['metadata']['name']}"}}
        requests.append(filter_request(with_uid(new), names))
    return requests


def time_filters(berth: Berth, requests: list[bytes]) -> list[float]:
    host, _, port = berth.addresses["http"].rpartition(":")
    times = []
    with socket.create_connection((host, int(port))) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for request in requests:
            time.sleep(_BETWEEN_CALLS)
            start, reply = time.perf_counter(), b""
            connection.sendall(request)
            while b'"Error":' not in reply[-300:]:
                if not (more := connection.recv(1 << 20)):
                    raise ConnectionError("Berth closed the connection")
                reply += more
            times.append(1000 * (time.perf_counter() - start))
            if not re.search(rb'"NodeNames":\["node-\d+"\]', reply):
                raise RuntimeError(f"no node was chosen: {reply[:500]!r}")
    return times


class FullCluster:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._plane = ControlPlane(sandbox)
        self._plane.api_server.kill()
        Etcd(self._plane).put(itertools.chain(synthetic.nodes(), _running(synthetic.PODS)))
        self._plane.start_api_server()
        for process in sandbox.processes:
            if process.popen.poll() is None:
                _stand_aside(process.popen.pid)
        self._probes = itertools.count()
        self.calls: list[list[float]] = []
        self.events: list[float] = []

    def _pod_events_sent(self) -> float:
        """By the API server's own count."""
        with closing(self._plane.api.connect()) as connection:
            connection.request("GET", "/metrics", headers=self._plane.api.authorization)
            text = connection.getresponse().read().decode()
        series = r'^apiserver_watch_cache_events_received_total\{.*"pods".*\} (\S+)$'
        counts = re.findall(series, text, re.MULTILINE)
        return sum(map(float, counts))

    def kube_scheduler(self) -> float:
        """Its memory once it has bound a pod, and so has listed them all."""
        api = self._plane.api
        probe = api.create(pod(f"probe-{next(self._probes)}", scheduler=STOCK))
        with guests(self._sandbox):
            process = start_scheduler(self._sandbox, self._plane.kubeconfig, stock_config(), 0)
            wait_node(api, probe, 600)
            return _peak_megabytes(process)

    def berth(self) -> float:
        """Its memory after a round of calls, whose times are kept."""
        requests = _filter_requests(len(self.calls))
        with guests(self._sandbox):
            berth = Berth(self._sandbox, "--kubeconfig", self._plane.kubeconfig)
            berth.process.wait_until(berth.ready, "to be ready", 300)
            # The first calls build the indexes.
            time_filters(berth, requests[:50])
            events = multiprocessing.Process(target=partial(_change_pods, self._plane))
            before, began = self._pod_events_sent(), time.monotonic()
            events.start()
            self.calls.append(time_filters(berth, requests))
            elapsed = time.monotonic() - began
            events.kill()
            self.events.append((self._pod_events_sent() - before) / elapsed)
            return _peak_megabytes(berth.process)


def run(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    cluster = FullCluster(sandbox)
    memory = take_turns({"kube-scheduler": cluster.kube_scheduler, "Berth": cluster.berth}, rounds)
    yield from (Figure(f"memory, {side}", memory[side], " MB") for side in memory)
    yield Figure("memory, Berth / alone", ratios(memory["Berth"], memory["kube-scheduler"]), "x")
    for percentile in (50, 99):
        times = [statistics.quantiles(calls, n=100)[percentile - 1] for calls in cluster.calls]
        yield Figure(f"Filter, p{percentile}", times, " ms")
    yield Figure("Filter, pod events that arrived", cluster.events, " a second")
