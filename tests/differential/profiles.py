"""A random KubeSchedulerConfiguration."""

from collections.abc import Sequence

from tests.differential import rules
from tests.differential import vocabulary as v
from tests.differential.dice import Dice
from tests.lab import Json
from tests.lab.objects import GPU
from tests.lab.scheduler import STOCK

FILTERS = (
    "NodeUnschedulable",
    "TaintToleration",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "VolumeRestrictions",
    "NodeVolumeLimits",
    "VolumeBinding",
    "VolumeZone",
    "PodTopologySpread",
    "InterPodAffinity",
)
SCORERS = (
    "TaintToleration",
    "NodeAffinity",
    "NodeResourcesFit",
    "PodTopologySpread",
    "InterPodAffinity",
    "NodeResourcesBalancedAllocation",
    "ImageLocality",
)
STRATEGIES = ("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio")
NAMES = (STOCK, *(strategy.lower() for strategy in STRATEGIES))


def random_config(dice: Dice, nodes: Sequence[str]) -> Json:
    """The stock profile, and an altered one for each scoring strategy."""
    altered = [
        {
            "schedulerName": strategy.lower(),
            "plugins": _plugins(dice),
            "pluginConfig": _arguments(dice, strategy, nodes),
        }
        for strategy in STRATEGIES
    ]
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [{"schedulerName": STOCK}, *altered],
    }


def checks_ports(config: Json, scheduler: str) -> bool:
    (profile,) = (p for p in config["profiles"] if p["schedulerName"] == scheduler)
    points = profile.get("plugins", {}).values()
    return all({"name": "NodePorts"} not in point["disabled"] for point in points)


def _named(names: Sequence[str]) -> list[Json]:
    return [{"name": name} for name in names]


def _plugins(dice: Dice) -> Json:
    everything = list(dict.fromkeys((*FILTERS, *SCORERS, "DefaultPreemption")))
    off = dice.some(everything, 0, 2)

    def weighted() -> list[Json]:
        chosen = dice.some([name for name in SCORERS if name not in off], 0, 3)
        return [{"name": name, **dice.maybe(0.85, weight=dice.randint(1, 9))} for name in chosen]

    unscored = ["*"] if dice.chance(0.08) else dice.some(SCORERS, 0, 1)
    unfiltered = _named(dice.some(FILTERS, 0, dice.pick(0, 1)))
    return {
        "multiPoint": {"enabled": weighted(), "disabled": _named(off)},
        "preFilter": {"disabled": unfiltered},
        "filter": {"disabled": unfiltered},
        "score": {"enabled": weighted(), "disabled": _named(unscored)},
    }


def _arguments(dice: Dice, strategy: str, nodes: Sequence[str]) -> list[Json]:
    def resources(most_weight: int) -> Json:
        chosen = [
            {"name": name, **dice.maybe(0.9, weight=dice.randint(1, most_weight))}
            for name in dice.some(v.RESOURCES, 1, 5)
        ]
        return dice.maybe(0.7, resources=chosen)

    scoring: Json = {"type": strategy, **resources(10)}
    if strategy == "RequestedToCapacityRatio":
        steps = sorted(dice.some(range(0, 101, 5), 1, 4))
        shape = [{"utilization": step, "score": dice.randint(0, 10)} for step in steps]
        scoring["requestedToCapacityRatio"] = {"shape": shape}
    ignored = dice.maybe(0.2, ignoredResources=[GPU], ignoredResourceGroups=["example.com"])
    defaults = rules.spread_constraints(dice, with_selectors=False) if dice.chance(0.8) else []
    arguments = {
        "NodeResourcesFit": {"scoringStrategy": scoring, **ignored},
        "NodeResourcesBalancedAllocation": resources(1),
        "NodeAffinity": dice.maybe(0.25, addedAffinity=rules.node_affinity(dice, nodes)),
        "InterPodAffinity": dice.maybe(0.5, hardPodAffinityWeight=dice.pick(0, 5, 100))
        | dice.maybe(0.3, ignorePreferredTermsOfExistingPods=True),
        "PodTopologySpread": {"defaultingType": "List", "defaultConstraints": defaults}
        if dice.chance(0.4)
        else {},
    }
    return [{"name": name, "args": args} for name, args in arguments.items() if args]
