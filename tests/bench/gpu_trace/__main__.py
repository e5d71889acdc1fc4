"""Prints the percentage of GPUs allocated on each pod list of the openb trace."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path
from statistics import mean

from tests.bench.chart import bar_chart
from tests.bench.gpu_trace.live import Contender, schedule
from tests.bench.gpu_trace.simulated import simulate
from tests.bench.gpu_trace.workload import POD_LISTS, draw

Table = dict[str, dict[str, float]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tests.bench.gpu_trace", description=__doc__)
    parser.add_argument("trace", type=Path, help="the folder that holds the openb_*.csv files")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5], metavar="N")
    parser.add_argument("--config", help="Berth's configuration, in place of the built-in one")
    parser.add_argument(
        "--live", action="store_true", help="compare on the real kube-scheduler, on the first seed"
    )
    parser.add_argument("--chart", type=Path, metavar="SVG", help="with --live, draw the result")
    arguments = parser.parse_args()
    if not any(arguments.trace.glob("openb_*.csv")):
        parser.error(f"{arguments.trace} holds no openb_*.csv")
    if arguments.chart and not arguments.live:
        parser.error("--chart needs --live")
    return arguments


def simulated_table(trace: Path, seeds: list[int], flags: list[str]) -> Table:
    table: Table = {}
    for name in POD_LISTS:
        row = {f"Seed {seed}": simulate(draw(trace, name, seed), *flags) for seed in seeds}
        table[name] = row | {"Mean": mean(row.values())}
    return table


def live_table(trace: Path, seed: int, flags: list[str]) -> Table:
    table: Table = {name: {} for name in POD_LISTS}
    for contender in Contender:
        for name, row in table.items():
            row[contender] = schedule(draw(trace, name, seed), contender, *flags)
            print(f"{name}: {contender}: {row[contender]:.2f}%", file=sys.stderr)
    return table


def markdown(table: Mapping[str, Mapping[str, float]]) -> str:
    head = ["Pod list", *next(iter(table.values()))]
    rows = [[name, *(f"{value:.2f}%" for value in row.values())] for name, row in table.items()]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows))


def main() -> None:
    arguments = parse_arguments()
    flags = ["--config", arguments.config] if arguments.config else []
    if arguments.live:
        table = live_table(arguments.trace, arguments.seeds[0], flags)
    else:
        table = simulated_table(arguments.trace, arguments.seeds, flags)
    print(markdown(table))
    if arguments.chart:
        title = f"GPUs allocated on Alibaba's openb trace, seed {arguments.seeds[0]}"
        arguments.chart.write_text(bar_chart(title, table, "{:.2f}%"))


if __name__ == "__main__":
    main()
