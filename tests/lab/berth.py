"""`berth serve` as a child process. The environment variable BERTH names another binary."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import yaml

from tests.lab import ROOT, Json
from tests.lab.extender import Extender, Reply, send
from tests.lab.sandbox import Process, Sandbox


def binary() -> Path:
    return Path(os.environ.get("BERTH") or ROOT / "build/berth")


def replacing(flags: Iterable[object], *own: object) -> list[str]:
    """`flags` and then `own`, less each --name=value of `flags` that `own` gives again."""
    names = {str(flag).partition("=")[0] for flag in own if str(flag).startswith("--")}
    return [*(str(f) for f in flags if str(f).partition("=")[0] not in names), *map(str, own)]


def write_config(sandbox: Sandbox, **fields: object) -> Path:
    """profiles/berth.yaml, with some top-level fields replaced."""
    config = yaml.safe_load((ROOT / "profiles/berth.yaml").read_text())
    return sandbox.write("berth.yaml", yaml.safe_dump({**config, **fields}))


def write_dump(sandbox: Sandbox, objects: list[Json]) -> Path:
    """As `kubectl get -o json` prints them."""
    dump = {"apiVersion": "v1", "kind": "List", "items": objects}
    return sandbox.write("dump.json", json.dumps(dump))


class Daemon:
    """A Berth command that logs JSON lines and serves metrics."""

    process: Process
    addresses: dict[str, str]

    def kill(self) -> None:
        self.process.kill()

    def events(self) -> list[Json]:
        """The log's JSON lines so far."""
        whole_lines = self.process.log().split("\n")[:-1]
        return [json.loads(line) for line in whole_lines if line.startswith("{")]

    def wait_event(self, name: str) -> Json:
        return self.process.wait_until(
            lambda: next((e for e in self.events() if e["event"] == name), None), f"to log {name}"
        )

    def probe(self, path: str) -> Reply:
        return send(self.addresses["metrics"], "GET", path)

    def ready(self) -> bool:
        return self.probe("/readyz").status == 200

    def wait_ready(self) -> Self:
        self.process.wait_until(self.ready, "to be ready")
        return self

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels."""
        text = self.probe("/metrics").body.decode()
        return sum(
            float(value)
            for found, value in re.findall(rf"^{name}(\{{.*\}})? (\S+)$", text, re.MULTILINE)
            if labels.items() <= dict(re.findall(r'(\w+)="([^"]*)"', found)).items()
        )


class Berth(Daemon):
    """Listens once constructed, but may not be ready yet."""

    def __init__(self, sandbox: Sandbox, *flags: str | Path) -> None:
        self._sandbox = sandbox
        self._flags = flags
        self.addresses = dict.fromkeys(("http", "grpc", "metrics"), "127.0.0.1:0")
        self._start()
        self.extender = Extender(self.addresses["http"])
        self.url = f"http://{self.addresses['http']}"

    def _start(self) -> None:
        flags = replacing(
            self._flags,
            f"--listen={self.addresses['http']}",
            f"--grpc-listen={self.addresses['grpc']}",
            f"--metrics-listen={self.addresses['metrics']}",
        )
        self.process = self._sandbox.spawn(binary(), "serve", *flags)
        listening = self.wait_event("listening")
        self.addresses = {name: listening[name] for name in self.addresses}

    def restart(self) -> None:
        """Kills it if it runs, and starts it on the same ports."""
        self.kill()
        self._start()
