"""How a demo starts, shows its progress and stops."""

import argparse
import shutil
import signal
import sys

from tests.lab.berth import binary

CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def require_programs(parser: argparse.ArgumentParser, target: str, *more: str) -> None:
    for program in (str(binary()), *CONTROL_PLANE, *more):
        if not shutil.which(program):
            parser.error(f"cannot find {program}; `make {target}` provides it")


def progress(message: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{message}", end="", file=sys.stderr, flush=True)


def _stop(number: int, _: object) -> None:
    # A second signal must not cut the clean-up short.
    for other in STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    sys.exit(128 + number)


def exit_on_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, _stop)
