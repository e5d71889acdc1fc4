"""Churns pods, nodes and names past one Berth, and checks that its memory stays flat."""

import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from tests.faults import Violation
from tests.faults.rig import Rig

# Labels that no other object has. Berth interns their keys and values, 60 bytes each.
BALLAST = 16
MOST_GROWTH_KIB = 1024
_SAMPLES = 60


def growth(samples: Sequence[int]) -> float:
    """From the second fifth of the run to the last. The first is for warming up."""
    fifth = len(samples) // 5
    return median(samples[-fifth:]) - median(samples[fifth : 2 * fifth])


def _resident_kib(pid: int) -> int:
    """Without the pages of mapped files, which the kernel takes and gives back as it likes."""
    (found,) = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found)


def run(rig: Rig, minutes: float, say: Callable[[str], None]) -> None:
    (replica,) = rig.replicas
    started = time.monotonic()
    samples = []
    for number in range(1, _SAMPLES + 1):
        time.sleep(max(0, started + minutes * 60 * number / _SAMPLES - time.monotonic()))
        rig.settle()
        samples.append(_resident_kib(replica.berth.process.popen.pid))
        elapsed = (time.monotonic() - started) / 60
        say(f"{elapsed:5.1f} min {rig.stream.made['pods']:7,} pods {samples[-1]:7,} KiB")
    say(f"Resident memory changed by {growth(samples):+,.0f} KiB after warming up.")
    if growth(samples) > MOST_GROWTH_KIB:
        raise Violation(f"resident memory grew by more than {MOST_GROWTH_KIB:,} KiB")
