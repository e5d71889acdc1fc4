"""Injects faults one after another, and checks the cluster after each."""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from random import Random
from statistics import median

from tests.faults.kinds import FAULTS
from tests.faults.rig import Rig


def _order(seed: int) -> Iterator[str]:
    """Rounds, each of which has every kind once."""
    random = Random(seed)
    while True:
        yield from random.sample(sorted(FAULTS), len(FAULTS))


def strike(rig: Rig, kind: str, random: Random) -> tuple[str, float]:
    """Returns the proof that it struck, and the seconds from its end until all was well."""
    try:
        proof = FAULTS[kind](rig, random)
    finally:
        # A fault that waits for a Bind waits in vain once a violation has stopped the stream.
        rig.stream.check()
    ended = time.monotonic()
    rig.settle()
    return proof, time.monotonic() - ended


def run(rig: Rig, faults: int, seed: int, say: Callable[[str], None]) -> None:
    rig.settle()
    recoveries = defaultdict(list)
    for number, kind in enumerate(itertools.islice(_order(seed), faults), 1):
        try:
            proof, seconds = strike(rig, kind, Random(f"{seed}/{number}"))
        except Exception as error:
            error.add_note(f"in fault {number} of seed {seed}, {kind}")
            raise
        recoveries[kind].append(seconds)
        say(f"{number:4} {kind:23} settled in {seconds:4.1f} s: {proof}")
    say(f"\n{'fault':23} count  seconds to settle: median, most")
    for kind, times in sorted(recoveries.items()):
        say(f"{kind:23} {len(times):5} {median(times):5.1f} {max(times):5.1f}")
