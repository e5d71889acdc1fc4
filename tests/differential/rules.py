"""Random selectors, affinity, tolerations and spread constraints."""

from collections.abc import Mapping, Sequence

from tests.differential import vocabulary as v
from tests.differential.dice import Dice
from tests.lab import Json

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

Vocabulary = Mapping[str, Sequence[str]]


def _expression(dice: Dice, vocabulary: Vocabulary) -> Json:
    key = dice.choice(list(vocabulary))
    operator = dice.pick("In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist")
    values = dice.some(vocabulary[key], 1, 2) if operator.endswith("In") else []
    return {"key": key, "operator": operator, "values": values}


def label_selector(dice: Dice, vocabulary: Vocabulary) -> Json:
    if dice.chance(0.07):
        return {}
    if dice.chance(0.35):
        return {"matchExpressions": dice.several(lambda: _expression(dice, vocabulary), 1, 2)}
    keys = dice.some(list(vocabulary), 1, dice.pick(1, 1, 2))
    return {"matchLabels": {key: dice.choice(vocabulary[key]) for key in keys}}


def node_term(dice: Dice, nodes: Sequence[str]) -> Json:
    def expression() -> Json:
        if dice.chance(0.8):
            return _expression(dice, v.NODE_LABELS)
        bound = dice.pick("1", "2", "3", "9")
        return {"key": "generation", "operator": dice.pick("Gt", "Lt"), "values": [bound]}

    def field() -> Json:
        name = dice.choice([*nodes, "gone"])
        return {"key": "metadata.name", "operator": dice.pick("In", "NotIn"), "values": [name]}

    term = dice.maybe(0.85, matchExpressions=dice.several(expression, 1, 2))
    return term | dice.maybe(0.2, matchFields=dice.several(field, 1, 2))


def node_selector(dice: Dice, nodes: Sequence[str]) -> Json:
    return {"nodeSelectorTerms": dice.several(lambda: node_term(dice, nodes), 1, 3)}


def node_affinity(dice: Dice, nodes: Sequence[str]) -> Json:
    def preference() -> Json:
        return {"weight": dice.randint(1, 100), "preference": node_term(dice, nodes)}

    both = {REQUIRED: node_selector(dice, nodes), PREFERRED: dice.several(preference, 1, 3)}
    return dice.maybe(0.65, **both)


def toleration(dice: Dice) -> Json:
    effect = dice.maybe(0.5, effect=dice.choice(v.EFFECTS))
    if dice.chance(0.15):
        return {"operator": "Exists", **effect}
    key = dice.choice([*v.TAINT_KEYS, v.CORDON])
    if dice.chance(0.5):
        return {"key": key, "operator": "Exists", **effect}
    value = dice.choice(v.TAINT_VALUES)
    return {"key": key, "value": value, **dice.maybe(0.5, operator="Equal"), **effect}


def _pods_matching(dice: Dice, *key_fields: str) -> Json:
    if dice.chance(0.04):
        return {}
    if dice.chance(0.75):
        return {"labelSelector": label_selector(dice, v.POD_LABELS)}
    # The API server refuses a key that the selector has too.
    others = {key: values for key, values in v.POD_LABELS.items() if key != "rev"}
    return {"labelSelector": label_selector(dice, others), dice.choice(key_fields): ["rev"]}


def pod_affinity(dice: Dice, required: float) -> Json:
    def term() -> Json:
        return {
            "topologyKey": dice.choice(v.TOPOLOGY_KEYS),
            **_pods_matching(dice, "matchLabelKeys", "mismatchLabelKeys"),
            **dice.maybe(0.25, namespaces=dice.some(v.NAMESPACES, 1, 2)),
            **dice.maybe(0.25, namespaceSelector=label_selector(dice, v.NAMESPACE_LABELS)),
        }

    def preference() -> Json:
        return {"weight": dice.randint(1, 100), "podAffinityTerm": term()}

    hard = dice.maybe(required, **{REQUIRED: dice.several(term, 1, dice.pick(1, 2))})
    return hard | dice.maybe(0.6, **{PREFERRED: dice.several(preference, 1, 3)})


def spread_constraints(dice: Dice, *, with_selectors: bool = True) -> list[Json]:
    actions = ("DoNotSchedule", "ScheduleAnyway")
    pairs = [(key, action) for key in dict.fromkeys(v.TOPOLOGY_KEYS) for action in actions]
    return [
        {
            "topologyKey": key,
            "whenUnsatisfiable": action,
            "maxSkew": dice.pick(1, 1, 2, 4),
            **dice.maybe(0.3 if action == "DoNotSchedule" else 0, minDomains=dice.pick(2, 4, 30)),
            **dice.maybe(0.4, nodeAffinityPolicy=dice.pick("Honor", "Ignore")),
            **dice.maybe(0.4, nodeTaintsPolicy=dice.pick("Honor", "Ignore")),
            **(_pods_matching(dice, "matchLabelKeys") if with_selectors else {}),
        }
        for key, action in dice.some(pairs, 1, 3)
    ]
