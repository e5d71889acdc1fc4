"""The names that the generators share. They are few, so that rules often meet."""

from tests.lab import Json
from tests.lab.objects import GPU, HOST, ZONE, priority_class

REGION = "topology.kubernetes.io/region"
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
BETA_REGION = "failure-domain.beta.kubernetes.io/region"
ZONES = ("z1", "z2", "z3")
REGIONS = ("east", "west")
NODE_LABELS = {
    ZONE: ZONES,
    REGION: REGIONS,
    "rack": ("r1", "r2", "r3", "r4", "r5", ""),
    "disk": ("ssd", "hdd"),
    "generation": ("1", "2", "03", "10", "new"),
}
TOPOLOGY_KEYS = (HOST, HOST, ZONE, ZONE, REGION, "rack")
POD_LABELS = {"app": ("web", "db", "cache"), "tier": ("front", "back"), "rev": ("1", "2")}
NAMESPACE_LABELS = {"team": ("a", "b"), "kubernetes.io/metadata.name": ("default", "team-a")}
NAMESPACES = ("default", "team-a", "team-b")

CORDON = "node.kubernetes.io/unschedulable"
TAINT_KEYS = ("dedicated", "spot", "example.com/repair")
TAINT_VALUES = ("", "x", "y")
EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule")

FPGA = "example.com/fpga"
HUGE_PAGES = "hugepages-2Mi"
RESOURCES = ("cpu", "memory", "ephemeral-storage", GPU, FPGA, HUGE_PAGES)
IMAGES = ("app:latest", "db:1", "registry:5000/ml:latest", "tool@sha256:" + "ab" * 32)

DRIVERS = ("local.example.com", "net.example.com", "ebs.csi.aws.com", "pd.csi.storage.gke.io")
PRIORITIES = {"idle": -5, "low": 10, "middle": 100, "high": 1000}
PATIENT = "patient"
SANDBOXED = "sandboxed"


def make(kind: str, name: str, namespace: str | None = None, **fields: object) -> Json:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"kind": kind, "metadata": metadata, **fields}


def fixtures() -> list[Json]:
    """What every cluster has."""
    overhead = {"podFixed": {"cpu": "250m", "memory": "120Mi"}}
    return [
        {"kind": "Namespace", "metadata": {"name": "team-a", "labels": {"team": "a"}}},
        {"kind": "Namespace", "metadata": {"name": "team-b", "labels": {"team": "b"}}},
        *(priority_class(name, value) for name, value in PRIORITIES.items()),
        priority_class(PATIENT, 100) | {"preemptionPolicy": "Never"},
        make("RuntimeClass", SANDBOXED, handler="sandbox", overhead=overhead),
    ]
