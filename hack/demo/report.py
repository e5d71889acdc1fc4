"""Lays the outcomes out side by side, in at most 100 columns."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from hack.demo.scene import Outcome, Scene

INDENT = 3
LEFT = 45
RIGHT = 100 - INDENT - LEFT - len(" | ")


def _row(left: str, right: str) -> Iterator[str]:
    for a, b in zip_longest(textwrap.wrap(left, LEFT), textwrap.wrap(right, RIGHT), fillvalue=""):
        yield f"{'':{INDENT}}{a:{LEFT}} | {b}".rstrip()


def _cells(setting: str, outcome: Outcome) -> list[str]:
    return [setting, *outcome.lines, f"{'OK' if outcome.good else 'BAD'}: {outcome.verdict}"]


def render(results: Iterable[tuple[Scene, Outcome, Outcome]]) -> str:
    lines = list(_row("kube-scheduler alone, tuned", "with Berth"))
    for number, (scene, stock, berth) in enumerate(results, 1):
        lines += ["", *textwrap.wrap(f"{number}. {scene.title}", 100)]
        columns = _cells(scene.stock_setting, stock), _cells(scene.berth_setting, berth)
        for left, right in zip_longest(*columns, fillvalue=""):
            lines += _row(left, right)
    return "\n".join(lines)
