"""The command line."""

import argparse
import sys
import time
from functools import partial

from tests import differential
from tests.differential import allocating
from tests.differential.run import run
from tests.lab import ROOT


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python3 -m tests.differential",
        description=differential.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--pods", type=int, default=1000)
    parser.add_argument("--pods-with-claims", type=int, default=600)
    parser.add_argument("--seed", type=int, default=1, help="of the first cluster")
    parser.add_argument("--pods-per-cluster", type=int, default=100)
    arguments = parser.parse_args()
    if min(arguments.pods, arguments.pods_with_claims, arguments.pods_per_cluster - 1) < 0:
        parser.error("no count may be negative, and a cluster needs a pod")

    started = time.monotonic()
    keep = ROOT / "build/differential"
    say = partial(print, flush=True)
    tallies = []
    if arguments.pods:
        tallies.append(run(arguments.pods, arguments.seed, arguments.pods_per_cluster, keep, say))
    if arguments.pods_with_claims:
        tallies.append(allocating.run(arguments.pods_with_claims, arguments.seed, keep, say))
    for tally in tallies:
        print(tally.report(), end="\n\n")
        for name in tally.blind_spots():
            print(f"The run proves too little: it saw no {name}.")
    print(f"{time.monotonic() - started:9,.0f} seconds")
    return 1 if any(tally.differences or tally.blind_spots() for tally in tallies) else 0


if __name__ == "__main__":
    sys.exit(main())
