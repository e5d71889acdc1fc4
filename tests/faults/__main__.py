"""The command line."""

import argparse
import sys
import time
from contextlib import closing
from functools import partial

from tests import faults
from tests.faults import campaign, soak
from tests.faults.rig import Rig
from tests.lab import ROOT


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python3 -m tests.faults",
        description=faults.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--faults", type=int, help="how many to inject")
    length.add_argument("--soak-minutes", type=float, help="how long to watch memory")
    parser.add_argument("--seed", type=int, default=1, help="of the faults and of the stream")
    arguments = parser.parse_args()
    soaking = arguments.faults is None
    if not (arguments.soak_minutes if soaking else arguments.faults) > 0:
        parser.error(f"{'--soak-minutes' if soaking else '--faults'} must be above 0")

    started, seed = time.monotonic(), arguments.seed
    say = partial(print, flush=True)
    with closing(Rig(seed, replicas=1, ballast=soak.BALLAST) if soaking else Rig(seed)) as rig:
        try:
            if soaking:
                soak.run(rig, arguments.soak_minutes, say)
            else:
                campaign.run(rig, arguments.faults, seed, say)
        except Exception:
            folder = ROOT / "build" / ("soak" if soaking else "faults")
            rig.keep_logs(folder)
            print(f"The logs are in {folder}.", file=sys.stderr)
            raise
        made, minutes = rig.stream.made, (time.monotonic() - started) / 60
        say(
            f"No violation in {minutes:.0f} min, {made['pods']:,} pods, {made['nodes']:,} nodes "
            f"and {rig.stream.jobs.evictions:,} evictions."
        )


if __name__ == "__main__":
    main()
