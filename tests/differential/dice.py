"""Seeded random choices."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from tests.lab import Json

T = TypeVar("T")


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, *options: T) -> T:
        return self.choice(options)

    def some(self, options: Sequence[T], least: int, most: int) -> list[T]:
        """Distinct ones."""
        return self.sample(options, min(self.randint(least, most), len(options)))

    def several(self, make: Callable[[], T], least: int, most: int) -> list[T]:
        return [make() for _ in range(self.randint(least, most))]

    def maybe(self, probability: float, **fields: object) -> Json:
        """Each field with that probability."""
        return {key: value for key, value in fields.items() if self.chance(probability)}

    def labels(self, vocabulary: Mapping[str, Sequence[str]], probability: float) -> dict[str, str]:
        return self.maybe(probability, **{k: self.choice(v) for k, v in vocabulary.items()})
