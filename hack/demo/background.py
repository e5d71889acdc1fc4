"""Lets the demo return to the shell while its cluster, stand-ins included, goes on."""

import os
import signal
import sys
from collections.abc import Callable


def fork() -> Callable[[], None]:
    """Returns only in a child, for which the parent waits until it calls the function returned.

    Call it before any thread starts, as threads do not survive a fork.
    """
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(writer)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: os.kill(child, received))
        if os.read(reader, 1):
            sys.exit(0)
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os.close(reader)

    def detach() -> None:
        sys.stdout.flush()
        os.setsid()
        # Whoever reads the demo's output waits until it is closed.
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nothing, stream)
        os.write(writer, b".")

    return detach
