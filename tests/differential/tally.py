"""What a run compared, and whether it looked at everything."""

from collections import Counter
from dataclasses import dataclass, field

from tests.differential.answer import Answer
from tests.differential.profiles import FILTERS, SCORERS

_EXPECTED = (
    *(f"refusals by {plugin} alone" for plugin in ("SchedulingGates", *FILTERS)),
    *(f"rankings by {plugin}" for plugin in SCORERS),
    "preemptions",
)


@dataclass
class Tally:
    expected: tuple[str, ...] = _EXPECTED
    counts: Counter[str] = field(default_factory=Counter)
    differences: list[str] = field(default_factory=list)

    def add(self, real: Answer, ours: Answer) -> None:
        counts = self.counts
        counts["pods"] += 1
        counts["node verdicts"] += len(ours.feasible) + len(ours.refusals)
        counts["scores"] += sum(map(len, real.scores.values()))
        counts["preemptions"] += real.preemption is not None
        # A fault in one filter shows only where no other refuses the node.
        for node, plugins in ours.refusals.items():
            if len(plugins) == 1 and node not in real.feasible:
                counts[f"refusals by {min(plugins)} alone"] += 1
        for plugin, scores in real.scores.items():
            counts[f"rankings by {plugin}"] += len(set(scores.values())) > 1

    def blind_spots(self) -> list[str]:
        return [name for name in self.expected if not self.counts[name]]

    def report(self) -> str:
        names = ("clusters", "pods", "node verdicts", "scores", *self.expected)
        rows = [(self.counts[name], name) for name in names if name in self.counts]
        rows.append((len(self.differences), "pods that differ"))
        return "\n".join(f"{count:9,} {name}" for count, name in rows)
