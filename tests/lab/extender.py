"""Calls an extender as kube-scheduler does."""

import http.client
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from tests.lab import Json


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


def send(
    address: str,
    method: str,
    path: str,
    body: bytes | Iterable[bytes] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Reply:
    """One request on a connection of its own. An iterable body is sent in chunks."""
    with closing(http.client.HTTPConnection(address, timeout=30)) as connection:
        connection.connect()
        try:
            connection.request(
                method, path, body, {"Content-Type": "application/json", **(headers or {})}
            )
        except (BrokenPipeError, ConnectionResetError):
            # A server may answer, and close, before it has read the whole request.
            response = http.client.HTTPResponse(connection.sock)
            response.begin()
        else:
            response = connection.getresponse()
        with response:
            return Reply(response.status, response.read())


def filter_args(pod: Json, nodes: Sequence[str] | Sequence[Json]) -> Json:
    """For Filter and Prioritize. Whole nodes are what nodeCacheCapable: false sends."""
    if all(isinstance(node, str) for node in nodes):
        return {"Pod": pod, "Nodes": None, "NodeNames": nodes}
    return {"Pod": pod, "Nodes": {"metadata": {}, "items": nodes}, "NodeNames": None}


def bind_args(pod: Json, node: str) -> Json:
    metadata = pod["metadata"]
    return {
        "PodName": metadata["name"],
        "PodNamespace": metadata["namespace"],
        "PodUID": metadata["uid"],
        "Node": node,
    }


def meta_victims(victims: Mapping[str, Sequence[Json]]) -> Json:
    return {
        node: {"Pods": [{"UID": pod["metadata"]["uid"]} for pod in pods], "NumPDBViolations": 0}
        for node, pods in victims.items()
    }


def preempt_args(pod: Json, victims: Mapping[str, Sequence[Json]]) -> Json:
    return {"Pod": pod, "NodeNameToVictims": None, "NodeNameToMetaVictims": meta_victims(victims)}


class Extender:
    def __init__(self, address: str) -> None:
        self.address = address

    def post(self, verb: str, arguments: Json) -> Reply:
        return send(self.address, "POST", f"/{verb}", json.dumps(arguments).encode())

    def call(self, verb: str, arguments: Json) -> Any:
        reply = self.post(verb, arguments)
        if reply.status != 200:
            raise RuntimeError(f"{verb} answered {reply}")
        return reply.json()

    def filter(self, pod: Json, nodes: Sequence[str] | Sequence[Json]) -> Json:
        result: Json = self.call("filter", filter_args(pod, nodes))
        return result

    def passing(self, pod: Json, nodes: Sequence[str]) -> list[str]:
        """The names that Filter lets through."""
        result = self.filter(pod, nodes)
        if result.get("Error"):
            raise RuntimeError(f"filter failed: {result['Error']}")
        return result.get("NodeNames") or []

    def prioritize(self, pod: Json, nodes: Sequence[str] | Sequence[Json]) -> dict[str, int]:
        return {e["Host"]: e["Score"] for e in self.call("prioritize", filter_args(pod, nodes))}

    def bind(self, pod: Json, node: str) -> str:
        """Returns the error, which is empty on success."""
        return str(self.call("bind", bind_args(pod, node))["Error"])

    def preempt(self, pod: Json, victims: Mapping[str, Sequence[Json]]) -> Json:
        return self.call("preempt", preempt_args(pod, victims)).get("NodeNameToMetaVictims") or {}
