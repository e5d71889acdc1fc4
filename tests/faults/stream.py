"""Keeps a small cluster full, while its pods and nodes come and go.

There are always more plain pods and GPU pods than fit. A GPU node has four GPUs but one free NVLink
pair, and the zones differ in size, so only Berth stands between those pods and overbooking.
"""

import http.client
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from tests.faults import Violation
from tests.faults.audit import GROUP, MOST_IN_A_ZONE, ZONES, Listing, is_finished, label_of, name_of
from tests.faults.jobs import POOL, Jobs
from tests.lab import Json
from tests.lab.api import Api, ApiError
from tests.lab.objects import GPU_LINK, SPREAD, ZONE, gpu_node, node, pod
from tests.lab.placement import node_of

_PLAIN_PODS = 14
_GPU_NODES, _GPU_PODS = 3, 5
_GROUPS = 2


class Stream:
    """Takes a step each `pause` seconds. Every object has `ballast` labels of its own."""

    def __init__(self, api: Api, seed: int, pause: float, ballast: int = 1) -> None:
        self._api, self._pause, self._ballast = api, pause, ballast
        self._random = Random(seed)
        self.made: Counter[str] = Counter()
        self.deleted_nodes: list[str] = []
        self._failure: Exception | None = None
        self._turn = threading.Lock()
        self._stopped = threading.Event()
        self._fill()
        self.jobs = Jobs(api, self._random, self._add_pod)
        self._thread = threading.Thread(target=self._run, name="stream", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopped.set()
        self._thread.join()

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._turn:
            self.check()
            yield

    def check(self) -> None:
        """Raises what stopped the stream, if anything did."""
        if self._failure is not None:
            raise self._failure

    def audited_listing(self) -> Listing:
        listing = Listing.of(self._api)
        if found := listing.overbooked():
            raise Violation(f"overbooked: {'; '.join(found)}")
        self.jobs.reap(listing)
        return listing

    def _run(self) -> None:
        while self._failure is None and not self._stopped.wait(self._pause):
            with self._turn:
                try:
                    # Nothing else deletes, so an overbooking lasts until a list has shown it.
                    self._step(self.audited_listing())
                except Exception as error:
                    self._failure = None if _is_outage(error) else error

    def _fill(self) -> None:
        for size, zone in enumerate(ZONES, 1):
            for _ in range(size):
                self._add_node(zone)
        for _ in range(_GPU_NODES):
            self._add_node("")
        for _ in range(_PLAIN_PODS):
            self._add_plain(self._name("plain"))
        for _ in range(_GPU_PODS):
            self._add_gpu(self._name("gpu"))

    def _step(self, listing: Listing) -> None:
        nodes = {"", *map(name_of, listing.nodes)}
        if remains := [p for p in listing.pods if is_finished(p) or node_of(p) not in nodes]:
            for remnant in remains:
                self._api.delete(remnant)
            return
        (what,) = self._random.choices(["plain", "gpu", "group", "job", "node"], [8, 8, 3, 10, 2])
        if what == "plain":
            self._add_plain(self._make_way(listing, "plain", _PLAIN_PODS))
        elif what == "gpu":
            self._add_gpu(self._make_way(listing, "gpu", _GPU_PODS))
        elif what == "group":
            self._replace_group(listing)
        elif what == "job":
            self.jobs.step(listing)
        else:
            changeable = [each for each in listing.nodes if label_of(each, "pool") != POOL]
            self._change_node(self._random.choice(changeable))

    def _name(self, prefix: str) -> str:
        return f"{prefix}-{self._random.getrandbits(48):012x}"

    def _labels(self, **labels: str) -> dict[str, str]:
        texts = (self._random.randbytes(30).hex() for _ in range(self._ballast))
        return labels | {text: text[::-1] for text in texts}

    def _make_way(self, listing: Listing, kind: str, most: int) -> str:
        """Ends a pod if there are enough. Returns a name for the next, at times the same one."""
        pods = [p for p in listing.pods if name_of(p).startswith(kind)]
        if len(pods) >= most:
            leaver, fate = self._random.choice(pods), self._random.random()
            if fate < 0.2 and node_of(leaver):
                self._api.patch(leaver, {"status": {"phase": "Succeeded"}}, "status")
            else:
                self._api.delete(leaver)
                if fate > 0.7:
                    return name_of(leaver)
        return self._name(kind)

    def _add_pod(self, template: Json, pool: str) -> None:
        template["metadata"]["labels"] |= self._labels()
        template["spec"]["nodeSelector"] = {"pool": pool}
        # For tests.faults.cache.
        memory = str(self._random.randrange(2**20, 2**30))
        template["spec"]["containers"][0]["resources"]["requests"]["memory"] = memory
        self._api.create(template)
        self.made["pods"] += 1

    def _add_plain(self, name: str) -> None:
        scheduler = self._random.choice(["berth", "berth-binpack"])
        self._add_pod(pod(name, scheduler=scheduler, cpu=self._random.choice("123")), "cpu")

    def _add_gpu(self, name: str) -> None:
        link = {GPU_LINK: "nvlink"}
        self._add_pod(pod(name, scheduler="berth-gpu", gpus=2, annotations=link), "gpu")

    def _replace_group(self, listing: Listing) -> None:
        groups = sorted({label_of(p, GROUP) for p in listing.pods} - {""})
        if len(groups) >= _GROUPS:
            leaving = self._random.choice(groups)
            for member in (p for p in listing.pods if label_of(p, GROUP) == leaving):
                self._api.delete(member)
        group = self._name("spread")
        # With an owner, Berth writes deletion costs too.
        owner: Json = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": group, "uid": group}
        for index in range(len(ZONES) * MOST_IN_A_ZONE):
            member = pod(
                f"{group}-{index}",
                scheduler="berth-binpack",
                labels={GROUP: group},
                annotations={SPREAD: f"{ZONE}=1"},
            )
            member["metadata"]["ownerReferences"] = [{**owner, "controller": True}]
            self._add_pod(member, "cpu")

    def _add_node(self, zone: str) -> None:
        """A GPU node has no zone."""
        name = self._name("node")
        self._api.create(
            node(name, cpu="4500m", labels=self._labels(pool="cpu") | {ZONE: zone})
            if zone
            else gpu_node(name, 4, island=2, in_use="0", labels=self._labels(pool="gpu"))
        )
        self.made["nodes"] += 1

    def _change_node(self, old: Json) -> None:
        if self._random.random() < 0.5:
            self._api.patch(old, {"metadata": {"labels": {"revision": self._name("r")}}})
            return
        # In this order, so that no zone is ever without a node.
        self._add_node(label_of(old, ZONE))
        self.deleted_nodes.append(name_of(old))
        self._api.delete(old)


def _is_outage(error: Exception) -> bool:
    """The API server is down or starting."""
    if isinstance(error, ApiError):
        return error.status == 429 or error.status >= 500
    return isinstance(error, OSError | http.client.HTTPException)
