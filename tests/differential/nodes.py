"""Random nodes."""

from tests.differential import vocabulary as v
from tests.differential.dice import Dice
from tests.lab import Json
from tests.lab.objects import GPU, HOST


def random_nodes(dice: Dice) -> list[Json]:
    # One size an image: where nodes disagree, kube-scheduler keeps whichever it heard of first.
    sizes = {image: dice.randint(10 << 20, 3 << 30) for image in v.IMAGES}
    labelled = dice.pick(0.6, 0.9, 0.9, 1.0)
    return [_node(dice, f"n{i}", sizes, labelled) for i in range(dice.randint(8, 25))]


def _node(dice: Dice, name: str, image_sizes: dict[str, int], labelled: float) -> Json:
    labels = dice.labels(v.NODE_LABELS, labelled)
    labels |= dice.labels({v.BETA_ZONE: v.ZONES, v.BETA_REGION: v.REGIONS}, 0.1)
    if dice.chance(0.95):
        labels[HOST] = name if dice.chance(0.9) else "twin"
    taints = [
        {"key": key, "value": dice.choice(v.TAINT_VALUES), "effect": dice.choice(v.EFFECTS)}
        for key in v.TAINT_KEYS
        if dice.chance(0.13)
    ]
    cordoned = dice.chance(0.08)
    if cordoned and dice.chance(0.5):
        taints.append({"key": v.CORDON, "effect": "NoSchedule"})
    allocatable = {
        "cpu": dice.pick("2", "3920m", "4", "8", "15500m"),
        "memory": dice.pick("4Gi", "7901234Ki", "8G", "16Gi", "32Gi"),
        "pods": dice.pick("4", "6", "110", "110", "110"),
        **dice.labels({"ephemeral-storage": ("10Gi", "50G")}, 0.85),
        **dice.labels({GPU: ("0", "2", "8"), v.FPGA: ("1", "4"), v.HUGE_PAGES: ("1Gi",)}, 0.5),
    }
    images = [{"names": [i], "sizeBytes": n} for i, n in image_sizes.items() if dice.chance(0.4)]
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": taints, "unschedulable": cordoned},
        "status": {
            "capacity": allocatable | {"cpu": "16"},
            "allocatable": allocatable,
            "images": images,
        },
    }
