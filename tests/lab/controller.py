"""`berth federate` as a child process."""

from pathlib import Path

from tests.lab.berth import Daemon, binary, replacing
from tests.lab.sandbox import Sandbox

# Short, but longer than a busy two-core machine keeps a process waiting.
QUICK = {
    "probe_interval": "200ms",
    "failover_after": "3s",
    "failback_after": "1s",
    "move_pending_after": "1h",
    "lease_duration": "4s",
}


class Controller(Daemon):
    """Listens once constructed. failover_after="1h" replaces that flag of QUICK."""

    def __init__(self, sandbox: Sandbox, *flags: str | Path, **durations: str) -> None:
        timing = [f"--{k.replace('_', '-')}={v}" for k, v in (QUICK | durations).items()]
        complete = replacing(flags, "--metrics-listen=127.0.0.1:0", *timing)
        self.process = sandbox.spawn(binary(), "federate", *complete)
        listening = self.wait_event("listening")
        self.addresses = {k: listening[k] for k in ("metrics", "webhook") if k in listening}

    def wait_leading(self) -> "Controller":
        self.wait_event("leading")
        return self
