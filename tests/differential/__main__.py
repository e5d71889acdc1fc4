"""The command line."""

import argparse
import sys
import time
from functools import partial

from tests import differential
from tests.differential.run import run
from tests.lab import ROOT


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python3 -m tests.differential",
        description=differential.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--pods", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1, help="of the first cluster")
    parser.add_argument("--pods-per-cluster", type=int, default=100)
    arguments = parser.parse_args()
    if min(arguments.pods, arguments.pods_per_cluster) < 1:
        parser.error("counts must be 1 or more")

    started = time.monotonic()
    keep = ROOT / "build/differential"
    say = partial(print, flush=True)
    tally = run(arguments.pods, arguments.seed, arguments.pods_per_cluster, keep, say)
    print(tally.report())
    print(f"{time.monotonic() - started:9,.0f} seconds")
    for name in tally.blind_spots():
        print(f"The run proves too little: it saw no {name}.")
    return 1 if tally.differences or tally.blind_spots() else 0


if __name__ == "__main__":
    sys.exit(main())
