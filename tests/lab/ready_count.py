"""Follows how many of a workload's pods are ready in a whole federation."""

import functools
import threading
from collections.abc import Iterable

from tests.lab import Json
from tests.lab.member import Member
from tests.lab.placement import is_ready
from tests.lab.wait import wait_for
from tests.lab.watch import Watch


class ReadyCount:
    """`lowest` is the fewest that were ready at once since it was constructed."""

    def __init__(self, members: Iterable[Member], app: str = "web") -> None:
        self._app = app
        self._lock = threading.Lock()
        self._ready: dict[Member, set[str]] = {member: set() for member in members}
        self.lowest = sum(member.ready(app) for member in self._ready)
        self._watches = [Watch(m.api, "Pod", functools.partial(self._see, m)) for m in self._ready]
        wait_for(lambda: self._total() >= self.lowest, "the watches to catch up")

    def close(self) -> None:
        for watch in self._watches:
            watch.close()

    def _total(self) -> int:
        return sum(map(len, self._ready.values()))

    def _see(self, member: Member, pod: Json) -> None:
        metadata = pod["metadata"]
        app = metadata.get("labels", {}).get("app")
        if (metadata["namespace"], app) != (member.namespace, self._app):
            return
        with self._lock:
            ready = self._ready[member]
            if is_ready(pod):
                ready.add(metadata["uid"])
            elif metadata["uid"] in ready:
                ready.remove(metadata["uid"])
                if self._total() < self.lowest:
                    # Another member's watch may lag behind this one, which is no dip.
                    others = (m.ready(self._app) for m in self._ready if m is not member)
                    self.lowest = min(self.lowest, len(ready) + sum(others))
