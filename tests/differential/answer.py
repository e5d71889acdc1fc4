"""What either side says about one pod."""

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass
class Answer:
    feasible: set[str] = field(default_factory=set)
    # Weighted, by plugin and then by node.
    scores: dict[str, dict[str, int]] = field(default_factory=dict)
    # The node and its victims.
    preemption: tuple[str, set[str]] | None = None
    # From Berth only: the plugins that refuse each node.
    refusals: dict[str, set[str]] = field(default_factory=dict)
    # From kube-scheduler only: why it gave up.
    error: str = ""


def differences(real: Answer, ours: Answer) -> Iterator[str]:
    if real.feasible != ours.feasible:
        if extra := ours.feasible - real.feasible:
            yield f"only Berth accepts {sorted(extra)}; kube-scheduler: {real.error}"
        for node in sorted(real.feasible - ours.feasible):
            yield f"only Berth refuses {node}: {sorted(ours.refusals.get(node, []))}"
        return
    # kube-scheduler does not score a lone node.
    if len(real.feasible) > 1:
        for plugin in sorted(real.scores.keys() | ours.scores.keys()):
            theirs, mine = real.scores.get(plugin, {}), ours.scores.get(plugin, {})
            pairs = {node: (theirs.get(node), mine.get(node)) for node in sorted(real.feasible)}
            if unequal := {node: pair for node, pair in pairs.items() if pair[0] != pair[1]}:
                yield f"{plugin} scores (kube-scheduler, Berth): {unequal}"
    if real.preemption != ours.preemption:
        yield f"preemption: kube-scheduler {real.preemption}, Berth {ours.preemption}; {real.error}"
