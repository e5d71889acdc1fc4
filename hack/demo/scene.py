"""What a scene provides."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.lab.cluster import Cluster


@dataclass(frozen=True)
class Outcome:
    lines: list[str]
    good: bool
    verdict: str


@dataclass(frozen=True)
class Scene:
    """Scenes share a cluster, so each one's pods must fit only its own nodes."""

    title: str
    # What each side is told.
    stock_setting: str
    berth_setting: str
    # Creates the nodes, before any scheduler starts.
    stage: Callable[[Cluster], None]
    # Creates pods with the given schedulerName, and reads back where they landed.
    play: Callable[[Cluster, str], Outcome]
    # Gets a cluster of its own, for an outcome that mentions every node.
    alone: bool = False
