"""Builders of groups of pods, and of the racks that they run in."""

from tests.lab import Json
from tests.lab.objects import node, pod

RACK = "network.topology.nvidia.com/leaf"
GROUP = "berth.dev/group"
SIZE = "berth.dev/group-size"
WITHIN = "berth.dev/group-within"
TOGETHER = {"berth.dev/group-start": "together"}


def racks(**sizes: int) -> list[Json]:
    """racks(a=1, b=2) gives a-0, b-0 and b-1, with 8 GPUs each."""
    return [
        node(f"{rack}-{i}", gpus=8, labels={RACK: rack})
        for rack, size in sizes.items()
        for i in range(size)
    ]


def gang(name: str, size: int, *, gpus: int = 8, within: str = "", **spec: object) -> list[Json]:
    """The pods NAME-0 and on, which start together."""
    annotations = TOGETHER | {SIZE: str(size)} | ({WITHIN: within} if within else {})
    made = [
        pod(
            f"{name}-{i}",
            scheduler="berth-gpu",
            gpus=gpus,
            labels={GROUP: name},
            annotations=annotations,
        )
        for i in range(size)
    ]
    for member in made:
        member["spec"] |= spec
    return made


def indexed_job(template: Json, size: int) -> Json:
    """Takes the name of the pod `template`."""
    metadata = template["metadata"]
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": metadata["name"]},
        "spec": {
            "completionMode": "Indexed",
            "completions": size,
            "parallelism": size,
            "template": {
                "metadata": {key: metadata[key] for key in ("labels", "annotations")},
                "spec": template["spec"] | {"restartPolicy": "Never"},
            },
        },
    }
