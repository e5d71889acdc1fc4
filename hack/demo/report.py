"""Lays the outcomes out side by side, in at most 100 columns."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from hack.demo.scene import Outcome, Scene

INDENT = 3
LEFT = 45
RIGHT = 100 - INDENT - LEFT - len(" | ")


def _row(left: list[str], right: list[str]) -> Iterator[str]:
    def wrap(paragraphs: list[str], width: int) -> list[str]:
        return [line for p in paragraphs for line in textwrap.wrap(p, width, subsequent_indent=" ")]

    for a, b in zip_longest(wrap(left, LEFT), wrap(right, RIGHT), fillvalue=""):
        yield f"{'':{INDENT}}{a:{LEFT}} | {b}".rstrip()


def _verdict(outcome: Outcome) -> str:
    return f"{'OK' if outcome.good else 'BAD'}: {outcome.verdict}"


def render(results: Iterable[tuple[Scene, Outcome, Outcome]]) -> str:
    lines = list(_row(["kube-scheduler alone, tuned"], ["with Berth"]))
    for number, (scene, stock, berth) in enumerate(results, 1):
        lines += ["", *textwrap.wrap(f"{number}. {scene.title}", 100)]
        lines += _row([scene.stock_setting], [scene.berth_setting])
        lines += _row(stock.lines, berth.lines)
        lines += _row([_verdict(stock)], [_verdict(berth)])
    return "\n".join(lines)
