"""Shows where pods land under kube-scheduler alone and under Berth."""

import argparse
import os
import signal
import sys

from hack.demo import (
    background,
    claimed_pair,
    nvlink,
    scale_down,
    stuck_upgrade,
    three_causes,
    two_volumes,
    urgent_job,
)
from hack.demo.console import exit_on_signals, progress, require_programs
from hack.demo.report import render
from hack.demo.scene import Outcome, Scene
from tests.lab.cluster import Cluster
from tests.lab.scheduler import STOCK, shipped_config, stock_config

SCENES = (
    nvlink.SCENE,
    two_volumes.SCENE,
    scale_down.SCENE,
    three_causes.SCENE,
    stuck_upgrade.SCENE,
    urgent_job.SCENE,
    claimed_pair.SCENE,
)


def play_together(cluster: Cluster, scheduler: str, scenes: list[Scene]) -> dict[Scene, Outcome]:
    cluster.reset()
    for scene in scenes:
        scene.stage(cluster)
    stock = scheduler == STOCK
    cluster.start_scheduler(stock_config() if stock else shipped_config(cluster.start_berth().url))
    outcomes = {}
    for scene in scenes:
        progress(f"Scene {SCENES.index(scene) + 1} under {'kube-scheduler' if stock else 'Berth'}")
        outcomes[scene] = scene.play(cluster, scheduler)
    return outcomes


def play_all(cluster: Cluster, scheduler: str) -> list[Outcome]:
    outcomes: dict[Scene, Outcome] = {}
    # The shared cluster comes last, as it is the one that --keep leaves.
    for scenes in (*([s] for s in SCENES if s.alone), [s for s in SCENES if not s.alone]):
        outcomes |= play_together(cluster, scheduler, scenes)
    return [outcomes[scene] for scene in SCENES]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m hack.demo", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="leave the cluster running")
    keep = parser.parse_args().keep
    require_programs(parser, "demo")

    detach = background.fork() if keep else None
    exit_on_signals()
    progress("Starting the control plane")
    with Cluster() as cluster:
        try:
            stock, berth = play_all(cluster, STOCK), play_all(cluster, "berth")
        finally:
            progress("")
        print(render(zip(SCENES, stock, berth, strict=True)))
        if detach:
            print("\nThe cluster is still up, and Berth places pods with `schedulerName: berth`.")
            print(f"  Use it:   export KUBECONFIG={cluster.kubeconfig}")
            print(f"  Stop it:  kill {os.getpid()}")
            detach()
            signal.pause()
    return 0 if all(outcome.good for outcome in berth) else 1


if __name__ == "__main__":
    sys.exit(main())
