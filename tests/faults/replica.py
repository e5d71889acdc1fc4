"""A kube-scheduler that stands for election, and its own Berth, with a relay on each side of it."""

import http.client
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from tests.faults.relay import Relay, Rules
from tests.lab.berth import Berth, write_config
from tests.lab.control_plane import ControlPlane, write_kubeconfig
from tests.lab.sandbox import Process, Sandbox
from tests.lab.scheduler import shipped_config

# The timers are shorter than the shipped ones, and in the same order, so that faults outlast them.
BOOKING_TTL_SECONDS = 2
_MAX_CACHE_AGE = "15s"
_ELECTION = {"leaderElect": True, "leaseDuration": "7s", "renewDeadline": "5s", "retryPeriod": "1s"}
_LONGEST_BACKOFF_SECONDS = 2


def start_relayed_berth(
    sandbox: Sandbox, relay: Relay, max_cache_age: str = _MAX_CACHE_AGE
) -> Berth:
    return Berth(
        sandbox,
        *("--kubeconfig", write_kubeconfig(sandbox, {"server": relay.url}, {})),
        *("--config", write_config(sandbox, bookingTtl=f"{BOOKING_TTL_SECONDS}s")),
        *("--max-cache-age", max_cache_age),
    )


class Replica:
    """Its kube-scheduler is started again whenever it ends, as it does on losing the lease."""

    def __init__(self, sandbox: Sandbox, plane: ControlPlane, rules: Rules) -> None:
        self._sandbox = sandbox
        api = plane.api
        self._behind = Relay(rules, partial(api.connect, timeout=None), api.authorization)
        self.berth = start_relayed_berth(sandbox, self._behind)
        address = self.berth.addresses["http"]
        self._before = Relay(rules, partial(http.client.HTTPConnection, address))
        config = shipped_config(self._before.url)
        config["leaderElection"] |= _ELECTION
        config["clientConnection"] = {"kubeconfig": str(plane.kubeconfig)}
        config["podMaxBackoffSeconds"] = _LONGEST_BACKOFF_SECONDS
        self._config = sandbox.write("kube-scheduler.json", json.dumps(config))
        self.scheduler = self._start_scheduler()
        self._supervision = threading.Lock()
        self._closed = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise, daemon=True)
        self._supervisor.start()

    def close(self) -> None:
        self._closed.set()
        self._supervisor.join()
        self._before.close()
        self._behind.close()

    def owns(self, relay: Relay) -> bool:
        return relay in (self._before, self._behind)

    @contextmanager
    def unsupervised(self) -> Iterator[None]:
        """Whatever is killed in the block stays down until the block ends."""
        with self._supervision:
            yield
        if self.berth.process.popen.poll() is not None:
            self.berth.restart()

    def _start_scheduler(self) -> Process:
        return self._sandbox.spawn("kube-scheduler", f"--config={self._config}", "--secure-port=0")

    def _supervise(self) -> None:
        while not self._closed.wait(0.5):
            with self._supervision:
                if self.scheduler.popen.poll() is not None:
                    self.scheduler = self._start_scheduler()
