"""A control plane, the replicas and the stream, and the check that follows each fault."""

import shutil
from contextlib import ExitStack, closing
from pathlib import Path

from tests.faults import Violation, cache
from tests.faults.relay import Catch, Rules
from tests.faults.replica import Replica
from tests.faults.stream import Stream
from tests.lab.control_plane import ControlPlane
from tests.lab.sandbox import Sandbox
from tests.lab.wait import wait_for

# Well under the five minutes after which kube-scheduler would retry a forgotten pod by itself.
_SECONDS_TO_SETTLE = 120


class _Plane(ControlPlane):
    def start_api_server(self, *flags: str) -> None:
        # The watch cache would hide a compaction. The other kinds keep theirs.
        super().start_api_server("--watch-cache-sizes=pods#0", *flags)


class Rig:
    def __init__(self, seed: int, replicas: int = 2, pause: float = 0.4, ballast: int = 1) -> None:
        with ExitStack() as stack:
            self.sandbox = stack.enter_context(Sandbox())
            self.plane = _Plane(self.sandbox)
            self.api = stack.enter_context(closing(self.plane.api))
            self.rules = Rules()
            self.replicas = [
                stack.enter_context(closing(Replica(self.sandbox, self.plane, self.rules)))
                for _ in range(replicas)
            ]
            self.stream = stack.enter_context(closing(Stream(self.api, seed, pause, ballast)))
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._stack.close()

    def replica_at(self, catch: Catch) -> Replica:
        return next(replica for replica in self.replicas if replica.owns(catch.relay))

    def unsettled(self) -> list[str]:
        """What is still to be put right. Raises Violation for what never can be."""
        for replica in self.replicas:
            if (status := replica.berth.process.popen.poll()) is not None:
                raise Violation(f"Berth exited with {status}")
        listing = self.stream.audited_listing()
        return listing.left_waiting() + self.stream.jobs.unsettled(listing) or [
            f"the cache of replica {index}: {difference}"
            for index, replica in enumerate(self.replicas)
            for difference in cache.differences(replica.berth, listing, self.stream.deleted_nodes)
        ]

    def settle(self) -> None:
        """The stream stops meanwhile, since its events would rouse a pod that was forgotten."""
        problems: list[str] = []

        def settled() -> bool:
            problems[:] = self.unsettled()
            return not problems

        with self.stream.paused():
            try:
                wait_for(settled, "the cluster to settle", _SECONDS_TO_SETTLE)
            except TimeoutError as error:
                raise Violation(f"{error}: {'; '.join(problems)}") from error

    def keep_logs(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for process in self.sandbox.processes:
            shutil.copy(process.log_path, folder)
