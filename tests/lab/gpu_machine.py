"""A GPU machine as `berth agent` sees it: a stand-in nvidia-smi, and a pod-resources socket."""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tests.lab.berth import Daemon, binary, replacing
from tests.lab.objects import GPU
from tests.lab.sandbox import Sandbox

_SMI = """#!/bin/sh
cd "$(dirname "$0")"
[ -e hang ] && exec tail -f /dev/null
[ -e "answer $*" ] || exit 9
exec cat "answer $*"
"""
QUERY = "--query-gpu=index,uuid,pci.bus_id --format=csv,noheader"


def uuid(gpu: int) -> str:
    return f"GPU-{gpu:08x}-1111-2222-3333-444444444444"


def bus_id(gpu: int) -> str:
    return f"00000000:{0x1A + gpu:02X}:00.0"


class GpuMachine:
    """Two sockets with half of the GPUs each. NVLink joins each run of `island` GPUs."""

    def __init__(self, sandbox: Sandbox, gpus: int = 4, island: int = 2) -> None:
        self._sandbox = sandbox
        self._dir = Path(tempfile.mkdtemp(dir=sandbox.dir))
        self._pods: dict[str, list[dict[str, list[str]]]] = {}
        self.socket = self._dir / "kubelet.sock"
        self.smi = self._dir / "nvidia-smi"
        self.smi.write_text(_SMI)
        self.smi.chmod(0o755)
        self.flags = ("--nvidia-smi", str(self.smi), "--kubelet-socket", str(self.socket))
        self.fit(gpus, island)
        self._replace("pods", "{}")
        self.start_kubelet()

    def _replace(self, name: str, text: str) -> None:
        (self._dir / "new").write_text(text)
        (self._dir / "new").replace(self._dir / name)

    def answer(self, arguments: str, text: str | None) -> None:
        """With None, nvidia-smi fails."""
        if text is None:
            (self._dir / f"answer {arguments}").unlink()
        else:
            self._replace(f"answer {arguments}", text)

    def hang(self) -> None:
        (self._dir / "hang").touch()

    def fit(self, gpus: int, island: int, *, switch: bool = False) -> None:
        def pcie(a: int, b: int) -> str:
            return " X " if a == b else "PXB" if 2 * a // gpus == 2 * b // gpus else "SYS"

        def link(a: int, b: int) -> str:
            return "NV4" if a != b and a // island == b // island else pcie(a, b)

        def matrix(cell: Callable[[int, int], str]) -> str:
            names = [f"GPU{a}" for a in range(gpus)]
            header = "\t".join([*names, "CPU Affinity", "NUMA Affinity", "GPU NUMA ID"])
            rows = [
                [names[a], *(cell(a, b) for b in range(gpus)), "0-7", str(2 * a // gpus), "\tN/A"]
                for a in range(gpus)
            ]
            return "\n".join([f"\t\x1b[4m{header}\x1b[0m", *map("\t".join, rows), "\nLegend:\n"])

        remotes = [
            f"GPU {a}: NVIDIA A100 (UUID: {uuid(a)})\n"
            f"\t Link 0: Remote Device {bus_id(99 if switch else a ^ 1)}: Link 3\n"
            for a in range(gpus)
        ]
        self.answer("topo -m", matrix(link))
        self.answer("topo -mp", matrix(pcie))
        self.answer("nvlink -R", "".join(remotes))
        self.answer(QUERY, "".join(f"{a}, {uuid(a)}, {bus_id(a)}\n" for a in range(gpus)))

    def grant(self, pod: str, *containers: list[int | str], resource: str = GPU) -> None:
        """Each container's devices, by index or ID. With none, the pod holds nothing."""
        self._pods[pod] = [
            {resource: [uuid(each) if isinstance(each, int) else each for each in devices]}
            for devices in containers
        ]
        self._replace("pods", json.dumps(self._pods))

    def start_kubelet(self) -> None:
        script = Path(__file__).with_name("pod_resources.py")
        self._kubelet = self._sandbox.spawn(
            sys.executable, "-I", script, self.socket, self._dir / "pods"
        )
        self._kubelet.wait_until(lambda: "serving" in self._kubelet.log(), "to serve")

    def stop_kubelet(self) -> None:
        self._kubelet.kill()
        self.socket.unlink()


class Agent(Daemon):
    """Listens once constructed, but may not be ready yet."""

    def __init__(self, sandbox: Sandbox, *flags: str | Path) -> None:
        complete = replacing(flags, "--interval=20ms", "--metrics-listen=127.0.0.1:0")
        self.process = sandbox.spawn(binary(), "agent", *complete)
        self.addresses = {"metrics": self.wait_event("listening")["metrics"]}

    def wait_metric(self, name: str, least: float) -> None:
        self.process.wait_until(lambda: self.metric(name) >= least, f"to count {least} in {name}")
