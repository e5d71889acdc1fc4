"""A real Prometheus, holding what node-exporter would have reported."""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping

from tests.lab.extender import send
from tests.lab.sandbox import Process, Sandbox, free_ports

_MEMORY = 2**36


def _exposition(load: Mapping[str, float]) -> Iterator[str]:
    """Every 15 s, from before the window of any rate until after the end of any test."""
    now = int(time.time())
    times = range(now - 300, now + 1800, 15)
    for instance, share in load.items():
        own = f'instance="{instance}",job="node"'
        for at in times:
            yield f"node_memory_MemTotal_bytes{{{own}}} {_MEMORY} {at}"
            yield f"node_memory_MemAvailable_bytes{{{own}}} {_MEMORY * (1 - share)} {at}"
            for mode, rate in ("idle", 1 - share), ("user", share):
                for cpu in range(2):
                    labels = f'{own},cpu="{cpu}",mode="{mode}"'
                    yield f"node_cpu_seconds_total{{{labels}}} {rate * (at - now + 1000)} {at}"
    yield "# EOF\n"


class Prometheus:
    """Its history is backfilled, since scraping would take minutes to fill a rate's window."""

    process: Process

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._address = f"127.0.0.1:{free_ports(1)[0]}"
        self.url = f"http://{self._address}"

    def start(self, load: Mapping[str, float]) -> None:
        """`load` is the share of CPU and of memory in use, by the label `instance`."""
        data = tempfile.mkdtemp(dir=self._sandbox.dir)
        history = self._sandbox.write("history.txt", "\n".join(_exposition(load)))
        backfill = "promtool", "tsdb", "create-blocks-from", "openmetrics", str(history), data
        subprocess.run(backfill, check=True, capture_output=True, timeout=60)
        self.process = self._sandbox.spawn(
            "prometheus",
            f"--config.file={self._sandbox.write('prometheus.yaml', '{}')}",
            f"--storage.tsdb.path={data}",
            f"--web.listen-address={self._address}",
        )
        self.process.wait_until(
            lambda: send(self._address, "GET", "/-/ready").status == 200, "to be ready"
        )

    def queries_answered(self) -> int:
        text = send(self._address, "GET", "/metrics").body.decode()
        series = r'prometheus_http_requests_total\{code="200",handler="/api/v1/query"\} (\d+)'
        return sum(map(int, re.findall(series, text)))
