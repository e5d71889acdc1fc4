"""Filter under berth-dra on 5,000 nodes of 8 GPUs, for pods with claims and without."""

import itertools
import random
import statistics
from collections.abc import Iterator
from functools import partial

from tests.bench.speed import synthetic
from tests.bench.speed.pairs import Figure, ratios, take_turns
from tests.bench.speed.serving import filter_request, time_filters
from tests.lab import Json
from tests.lab.berth import Berth, write_dump
from tests.lab.devices import (
    DRIVER,
    bridged,
    claiming,
    device_class,
    dra_node,
    request,
    resource_claim,
    selectors,
    template,
)
from tests.lab.objects import with_uid
from tests.lab.sandbox import Sandbox

_CALLS = 200
_LARGE = f"device.capacity['{DRIVER}'].memory.compareTo(quantity('40Gi')) >= 0"
_TEMPLATES = {
    "1 GPU": template("one", request()),
    "2 GPUs": template("two", request(2)),
    "4 GPUs by a selector": template("four", request(4, selectors=selectors(_LARGE))),
}


def _cluster(names: list[str]) -> Iterator[Json]:
    """Each node has from none to all of its GPUs in use."""
    dice = random.Random(1)
    yield from (device_class(), *_TEMPLATES.values())
    for name in names:
        yield from dra_node(name, bridged((0, 2), (1, 3), (4, 5), (6, 7)))
        if used := dice.sample(range(8), dice.randint(0, 8)):
            own = {"request": "gpu", "driver": DRIVER, "pool": name}
            results = [own | {"device": f"gpu-{i}"} for i in used]
            claim = resource_claim(name, request(len(used)))
            yield claim | {"status": {"allocation": {"devices": {"results": results}}}}
            holder = with_uid(claiming(name, claim))
            yield holder | {"spec": holder["spec"] | {"nodeName": name}}


def run(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    names = [f"node-{i:05}" for i in range(synthetic.NODES)]
    berth = Berth(sandbox, "-f", write_dump(sandbox, list(_cluster(names)))).wait_ready()
    numbers = itertools.count()
    first: dict[str, float] = {}

    def median_call(kind: str) -> float:
        sources = [_TEMPLATES[kind]] if kind in _TEMPLATES else []
        pods = [with_uid(claiming(f"p{next(numbers)}", *sources)) for _ in range(_CALLS)]
        times = time_filters(berth, [filter_request(each, names) for each in pods])
        first.setdefault(kind, times[0])
        return statistics.median(times)

    kinds = ("no claim", *_TEMPLATES)
    times = take_turns({kind: partial(median_call, kind) for kind in kinds}, rounds)
    yield Figure("Filter, no claim", times["no claim"], " ms")
    for kind in _TEMPLATES:
        yield Figure(f"Filter, {kind} / no claim", ratios(times[kind], times["no claim"]), "x")
        yield Figure(f"Filter, the first pod with {kind}", [first[kind]], " ms")
