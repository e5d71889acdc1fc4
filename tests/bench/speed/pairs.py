"""Sides that take turns, and how their results are told."""

import statistics
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

Side = Callable[[], float]


def take_turns(sides: Mapping[str, Side], rounds: int) -> dict[str, list[float]]:
    """Each round runs every side once, and starts with another."""
    results: dict[str, list[float]] = {name: [] for name in sides}
    names = list(sides)
    for turn in range(rounds):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            results[name].append(sides[name]())
            print(f"  {name}: {results[name][-1]:.4g}", file=sys.stderr, flush=True)
    return results


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    return [a / b for a, b in zip(ours, theirs, strict=True)]


@dataclass(frozen=True)
class Figure:
    name: str
    samples: Sequence[float]
    unit: str

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def __str__(self) -> str:
        def shown(value: float) -> str:
            return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

        spread = f"{shown(min(self.samples))} to {shown(max(self.samples))}"
        return f"{self.name}: {shown(self.median)}{self.unit} ({spread})"


def compare_two(name: str, sides: Mapping[str, Side], unit: str, rounds: int) -> Iterator[Figure]:
    """Each side's figure, and then the second's over the first's."""
    results = take_turns(sides, rounds)
    yield from (Figure(f"{name}, {side}", samples, unit) for side, samples in results.items())
    first, second = results
    yield Figure(f"{name}, {second} / {first}", ratios(results[second], results[first]), "x")
