"""`berth rebalance` on a cluster that has decayed, against only reading that cluster."""

import json
import random
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tests.bench.speed import synthetic
from tests.bench.speed.pairs import Figure, Side, ratios, take_turns
from tests.lab import Json
from tests.lab.berth import binary, write_dump
from tests.lab.sandbox import Sandbox


def _scattered(nodes: list[Json]) -> Iterator[Json]:
    """Each pod on a random node of its pool, whatever its rules for spreading."""
    dice = random.Random(1)
    pools: dict[bool, list[str]] = {True: [], False: []}
    for each in nodes:
        pools[bool(each["spec"]["taints"])].append(each["metadata"]["name"])
    for each in synthetic.mixed(synthetic.PODS, "berth"):
        node = dice.choice(pools["nodeSelector" in each["spec"]])
        yield each | {"spec": each["spec"] | {"nodeName": node}}


def _seconds(dump: Path, name: str, *arguments: str) -> float:
    start = time.monotonic()
    with dump.with_name(name).open("w") as out:
        subprocess.run([binary(), *arguments, "-f", dump, "-o", "json"], stdout=out, check=True)
    return time.monotonic() - start


def run(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    nodes = synthetic.nodes()
    dump = write_dump(sandbox, [*nodes, *_scattered(nodes)])
    goals = ("spread", "free-nodes")
    # With no pod Pending, explain only reads.
    sides: dict[str, Side] = {"reading": partial(_seconds, dump, "reading", "explain")}
    sides |= {g: partial(_seconds, dump, g, "rebalance", f"--goal={g}") for g in goals}
    times = take_turns(sides, rounds)
    yield Figure("rebalance, reading", times["reading"], " s")
    for goal in goals:
        moves = len(json.loads(dump.with_name(goal).read_text())["moves"])
        name = f"rebalance, {goal} in {moves} moves, with reading / reading"
        yield Figure(name, ratios(times[goal], times["reading"]), "x")
