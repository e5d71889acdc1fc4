"""Places the trace through DRA, with parts of a GPU as shares, beside what FGD published.

The method is FGD's: the whole pod list in random order, cut or filled up to 130% of the GPUs.
`berth serve` gets a Filter and a Bind for each pod, and so knows of none that is yet to come.
"""

import argparse
import random
from pathlib import Path
from statistics import mean

from tests.bench.gpu_trace.__main__ import markdown
from tests.bench.gpu_trace.workload import POD_LISTS, Row, claiming_for, node_from, read_rows
from tests.lab import Json
from tests.lab.berth import Berth, write_dump
from tests.lab.devices import (
    device_class,
    gpu,
    request,
    resource_slice,
    share,
    template,
)
from tests.lab.objects import with_uid
from tests.lab.sandbox import Sandbox

_LOADS = (100, 130)


def milli_of(row: Row) -> int:
    return int(row["num_gpu"]) * int(row["gpu_milli"])


def arrivals(rows: list[Row], milli: float, seed: int) -> list[Row]:
    dice = random.Random(seed)
    drawn = dice.sample(rows, len(rows))
    total = sum(map(milli_of, drawn))
    while total > milli:
        total -= milli_of(drawn.pop())
    while total + milli_of(row := dice.choice(rows)) <= milli:
        drawn.append(row)
        total += milli_of(row)
    return drawn


def _objects_of(row: Row) -> list[Json]:
    """A GPU has 1000Mi, so that a thousandth is a whole amount."""
    name, capacity = row["sn"], {"memory": {"value": "1000Mi"}}
    gpus = [gpu(name, i, shareable=True, capacity=capacity) for i in range(int(row["gpu"]))]
    return [node_from(row | {"gpu": "0"}), resource_slice(name, gpus)]


def _template_for(milli: int) -> Json:
    return template(f"t{milli}", request(milli // 1000) if milli >= 1000 else share(f"{milli}Mi"))


def allocated(trace: Path, pod_list: str, seed: int) -> dict[int, float]:
    """The percentage of GPUs allocated, by the percentage that has been asked for."""
    nodes = read_rows(trace / "openb_node_list_gpu_node.csv")
    names = [row["sn"] for row in nodes]
    percent = 10 * sum(int(row["gpu"]) for row in nodes)
    pods = arrivals(read_rows(trace / f"openb_pod_list_{pod_list}.csv"), _LOADS[-1] * percent, seed)
    templates = {milli: _template_for(milli) for milli in map(milli_of, pods) if milli}
    objects = [device_class(), *templates.values(), *(o for n in nodes for o in _objects_of(n))]
    asked, given, figures = 0, 0, dict[int, float]()
    with Sandbox() as sandbox:
        extender = Berth(sandbox, "-f", write_dump(sandbox, objects)).wait_ready().extender
        for i, row in enumerate(pods):
            milli = milli_of(row)
            made = with_uid(claiming_for(f"p{i}", row, *([templates[milli]] if milli else [])))
            asked += milli
            for host in extender.passing(made, names):
                if error := extender.bind(made, host):
                    raise RuntimeError(error)
                given += milli
            figures |= {load: given / percent for load in _LOADS if asked <= load * percent}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m tests.bench.gpu_trace.shares", description=__doc__)
    parser.add_argument("trace", type=Path, help="the folder that holds the openb_*.csv files")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(1, 11), metavar="N")
    parser.add_argument("--pod-lists", nargs="+", default=POD_LISTS, metavar="NAME")
    arguments = parser.parse_args()
    published = read_rows(arguments.trace / "published_allocation.csv")
    table: dict[str, dict[str, float]] = {}
    for name in arguments.pod_lists:
        runs = [allocated(arguments.trace, name, seed) for seed in arguments.seeds]
        (fgd,) = (row for row in published if (row["trace"], row["policy"]) == (name, "FGD"))
        for load in _LOADS:
            table.setdefault(name, {})[f"Berth at {load}%"] = mean(run[load] for run in runs)
            table[name][f"FGD at {load}%"] = float(fgd[f"alloc_at_{load}_mean"])
    print(markdown(table))


if __name__ == "__main__":
    main()
