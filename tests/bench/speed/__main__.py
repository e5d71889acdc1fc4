"""Prints each figure as its median, and its least and greatest. Run nothing else meanwhile."""

import argparse
from pathlib import Path

from tests.bench.chart import bar_chart
from tests.bench.speed import (
    backlog,
    claims,
    federating,
    planning,
    rebalancing,
    scaling,
    serving,
    simulating,
    throughput,
)
from tests.lab.sandbox import Sandbox

BENCHMARKS = {
    "throughput": throughput.run,
    "simulate": simulating.against_kube_scheduler,
    "shuffled": simulating.worst_order,
    "stock": simulating.stock_costs,
    "growth": simulating.growth,
    "scaling": scaling.run,
    "serve": serving.run,
    "claims": claims.run,
    "gated": backlog.gated,
    "ungated": backlog.ungated,
    "holds": backlog.half_placed,
    "rebalance": rebalancing.run,
    "plan": planning.run,
    "federate": federating.measure,
    "failover": federating.failover,
}


def chart(medians: dict[str, float]) -> str:
    sides = {
        "alone": "kube-scheduler alone",
        "limit": "with an extender that only returns one node",
        "Berth": "with Berth, deciding",
    }
    groups = {
        work: {label: medians[f"{work}, {side}"] for side, label in sides.items()}
        for work in ("every node", "zone spread", "plain pods")
    }
    return bar_chart("Pods bound in a second, on 5,000 nodes", groups, "{:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=BENCHMARKS, help="default: all")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--chart", type=Path, help="writes the throughput as SVG")
    flags = parser.parse_args()
    medians = {}
    for name in flags.only or BENCHMARKS:
        with Sandbox() as sandbox:
            for figure in BENCHMARKS[name](sandbox, flags.rounds):
                print(figure, flush=True)
                medians[figure.name] = figure.median
        if flags.chart and name == "throughput":
            flags.chart.write_text(chart(medians))


if __name__ == "__main__":
    main()
