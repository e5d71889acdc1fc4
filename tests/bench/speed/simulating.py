"""`berth simulate`: against kube-scheduler, by kind of pod, and as the cluster grows."""

import itertools
import json
import random
import subprocess
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from tests.bench.speed import synthetic
from tests.bench.speed.pairs import Figure, Side, compare_two, ratios, take_turns
from tests.bench.speed.throughput import EVERY_NODE, Race
from tests.lab import Json
from tests.lab.berth import binary, write_dump
from tests.lab.sandbox import Sandbox
from tests.lab.scheduler import STOCK

_SLICE = 300
_FEWER = 6000
_SHUFFLED = 15_000


def _simulate(dump: Path) -> tuple[float, float]:
    """The whole command's seconds, and its peak memory in MB."""
    report, peak = dump.with_suffix(".out"), dump.with_suffix(".kb")
    # A child of ours would inherit this process's peak.
    command = "/usr/bin/time", "-f%M", f"-o{peak}", binary(), "simulate", "-f", dump, "-o", "json"
    start = time.monotonic()
    with report.open("w") as out:
        subprocess.run(command, stdout=out, check=True)
    return time.monotonic() - start, int(peak.read_text()) / 1000


def _rate(dump: Path, pods: int) -> float:
    return pods / _simulate(dump)[0]


def _dump(sandbox: Sandbox, pods: Iterable[Json], nodes: int = synthetic.NODES) -> Path:
    return write_dump(sandbox, [*synthetic.nodes(nodes), *pods])


def against_kube_scheduler(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    dump = _dump(sandbox, synthetic.mixed(synthetic.PODS, "berth"))
    # Evenly spaced, so that it has the mix of the whole.
    sample = itertools.islice(
        synthetic.mixed(synthetic.PODS, "berth"), 0, None, synthetic.PODS // _SLICE
    )
    race = Race(sandbox)
    sides: dict[str, Side] = {
        "kube-scheduler": race.side("slice", race.alone, sample, EVERY_NODE),
        "Berth": partial(_rate, dump, synthetic.PODS),
    }
    rates = take_turns(sides, rounds)
    placed = len(json.loads(dump.with_suffix(".out").read_text())["placed"])
    if placed != synthetic.PODS:
        raise RuntimeError(f"only {placed} pods were placed")
    yield from (Figure(f"simulate, {side}", rates[side], " pods/s") for side in rates)
    yield Figure("simulate, Berth / alone", ratios(rates["Berth"], rates["kube-scheduler"]), "x")


def stock_costs(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    kinds = (
        synthetic.plain,
        synthetic.spread_over_zones,
        synthetic.one_to_a_node,
        synthetic.near_each_other,
    )
    dumps = {k.__name__: _dump(sandbox, synthetic.mixed(_FEWER, STOCK, {k: 1})) for k in kinds}
    rates = take_turns({name: partial(_rate, dump, _FEWER) for name, dump in dumps.items()}, rounds)
    for name, samples in rates.items():
        yield Figure(f"stock plugins, {name}", [1e6 / rate for rate in samples], " µs a pod")


def _shuffled() -> list[Json]:
    """With an image for each workload too, so that hardly two pods in a row are alike."""
    pods = list(synthetic.mixed(_SHUFFLED, "berth"))
    for each in pods:
        each["spec"]["containers"][0]["image"] = each["metadata"]["labels"]["app"]
    random.Random(1).shuffle(pods)
    return pods


def worst_order(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    pods = _shuffled()
    race = Race(sandbox)
    sides: dict[str, Side] = {
        "kube-scheduler": race.side("slice", race.alone, pods[:_SLICE], EVERY_NODE),
        "Berth": partial(_rate, _dump(sandbox, pods), _SHUFFLED),
    }
    yield from compare_two("shuffled", sides, " pods/s", rounds)


def growth(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    for nodes in (500, 5000, 50_000):
        dump = _dump(sandbox, synthetic.mixed(_FEWER, "berth"), nodes)
        seconds, megabytes = zip(*(_simulate(dump) for _ in range(rounds)), strict=True)
        yield Figure(f"growth, {nodes} nodes, time", seconds, " s")
        yield Figure(f"growth, {nodes} nodes, memory", megabytes, " MB")
