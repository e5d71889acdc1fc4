"""kube-scheduler and its configuration."""

import functools
import json
import subprocess
from pathlib import Path

import yaml

from tests.lab import ROOT, Json
from tests.lab.sandbox import Process, Sandbox

STOCK = "default-scheduler"


@functools.cache
def minor_version() -> int:
    return int(subprocess.check_output(["kube-scheduler", "--version"]).split(b".")[1])


def stock_config() -> Json:
    return {"profiles": [{"schedulerName": STOCK}]}


def shipped_config(url: str | None = None, **extender: object) -> Json:
    """profiles/kube-scheduler.yaml, with Berth at `url` and any other extender fields replaced."""
    config: Json = yaml.safe_load((ROOT / "profiles/kube-scheduler.yaml").read_text())
    (entry,) = config["extenders"]
    entry.update(extender, urlPrefix=url or entry["urlPrefix"])
    return config


def start_scheduler(
    sandbox: Sandbox, kubeconfig: Path, config: Json, verbosity: int, *flags: str
) -> Process:
    complete = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        **config,
        "leaderElection": {"leaderElect": False},
        "clientConnection": {"kubeconfig": str(kubeconfig), "qps": 5000, "burst": 5000},
    }
    path = sandbox.write("kube-scheduler.json", json.dumps(complete))
    return sandbox.spawn(
        "kube-scheduler", f"--config={path}", "--secure-port=0", f"-v={verbosity}", *flags
    )
