"""Waiting for a condition."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_for(check: Callable[[], T | None], what: str, seconds: float = 30) -> T:
    """Returns the first true value of `check`. A connection error counts as "not yet"."""
    deadline = time.monotonic() + seconds
    pause = 0.01
    while True:
        error = None
        try:
            if result := check():
                return result
        except ConnectionError as caught:
            error = caught
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}") from error
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
