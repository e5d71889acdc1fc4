"""A temporary folder and child processes, none of which outlive their owner."""

import itertools
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tests.lab.wait import wait_for

T = TypeVar("T")


def free_ports(count: int) -> list[int]:
    """For programs that cannot be told to listen on port 0."""
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [s.getsockname()[1] for s in sockets]
    for s in sockets:
        s.close()
    return ports


@dataclass(frozen=True)
class Process:
    name: str
    popen: "subprocess.Popen[bytes]"
    log_path: Path

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """It keeps its connections, but does nothing until the block ends."""
        self.popen.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.popen.send_signal(signal.SIGCONT)

    def wait_until(self, check: Callable[[], T | None], what: str, seconds: float = 60) -> T:
        """As wait_for, but gives up at once if the process ends."""

        def while_alive() -> T | None:
            if (status := self.popen.poll()) is not None:
                raise RuntimeError(f"{self.name} exited with {status}:\n{self.log()[-2000:]}")
            return check()

        return wait_for(while_alive, f"{self.name} {what}", seconds)


class Sandbox:
    def __init__(self) -> None:
        self.dir = Path(tempfile.mkdtemp(prefix="berth-lab-"))
        self.processes: list[Process] = []
        self._serial = itertools.count(1)
        self._janitor = subprocess.Popen(
            [sys.executable, "-I", Path(__file__).with_name("janitor.py"), self.dir],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        )

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for process in reversed(self.processes):
            process.kill()
        # The janitor's output ends when the folder is gone.
        self._janitor.communicate()

    def write(self, name: str, text: str) -> Path:
        """Makes a new file, whose name ends in `name`."""
        path = self.dir / f"{next(self._serial)}-{name}"
        path.write_text(text)
        return path

    def spawn(self, program: str | Path, *arguments: str | Path) -> Process:
        name = Path(program).name
        log_path = self.write(f"{name}.log", "")
        with log_path.open("ab") as log:
            popen = subprocess.Popen(
                [program, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # libcurl would send even loopback traffic to a proxy.
                env={k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")},
                process_group=self._janitor.pid,
            )
        self.processes.append(process := Process(name, popen, log_path))
        return process
