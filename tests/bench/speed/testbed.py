"""A control plane that holds the synthetic nodes, and nothing that would use its cores."""

import base64
import http.client
import itertools
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tests.lab import ROOT, Json
from tests.lab.api import Api
from tests.lab.control_plane import ControlPlane
from tests.lab.sandbox import Sandbox

_MOST_IN_A_TRANSACTION = 128


def native(program: str) -> Path:
    return ROOT / "build/tests/bench" / program


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


class Etcd:
    """Sets a scene many times faster than the API server would, which then serves it as usual."""

    def __init__(self, plane: ControlPlane) -> None:
        self._connection = http.client.HTTPConnection(plane.etcd.removeprefix("http://"))

    def _call(self, verb: str, body: Json) -> None:
        self._connection.request("POST", f"/v3/kv/{verb}", json.dumps(body))
        response = self._connection.getresponse()
        if (text := response.read()) and response.status != 200:
            raise RuntimeError(f"etcd answered {text!r}")

    def put(self, objects: Iterable[Json]) -> None:
        def request(obj: Json) -> Json:
            name = obj["metadata"]["name"]
            folder = "minions" if obj["kind"] == "Node" else "pods/default"
            assigned = {"uid": f"uid-{name}", "creationTimestamp": "2025-01-01T00:00:00Z"}
            value = json.dumps(obj | {"metadata": obj["metadata"] | assigned})
            key = f"/registry/{folder}/{name}"
            return {"requestPut": {"key": _encoded(key), "value": _encoded(value)}}

        requests = map(request, objects)
        while batch := list(itertools.islice(requests, _MOST_IN_A_TRANSACTION)):
            self._call("txn", {"success": batch})

    def clear(self, folder: str) -> None:
        start = f"/registry/{folder}"
        self._call(
            "deleterange", {"key": _encoded(start + "/"), "range_end": _encoded(start + "0")}
        )


def cpu_seconds(sandbox: Sandbox) -> dict[str, float]:
    """Of each program that is running, so far."""

    def used(pid: int) -> float:
        user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    return {p.name: used(p.popen.pid) for p in sandbox.processes if p.popen.poll() is None}


@contextmanager
def guests(sandbox: Sandbox) -> Iterator[None]:
    """Ends the processes that the block starts."""
    before = len(sandbox.processes)
    try:
        yield
    finally:
        for process in sandbox.processes[before:]:
            process.kill()


@contextmanager
def arrivals(
    api: Api, collection: str, selector: str = "", event: str = "ADDED"
) -> Iterator[Iterator[float]]:
    """When each event of that type comes. It parses nothing, to leave the cores to others."""
    start = f'{{"type":"{event}"'.encode()
    version = api.request("GET", f"{collection}?limit=1")["metadata"]["resourceVersion"]
    with closing(api.connect(timeout=120)) as connection:
        path = f"{collection}?watch=1&resourceVersion={version}&fieldSelector={selector}"
        connection.request("GET", path, headers=api.authorization)
        lines = connection.getresponse()
        yield (time.monotonic() for line in lines if line.startswith(start))
