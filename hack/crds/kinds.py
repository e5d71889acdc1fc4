"""Each kind, with its names, columns and subresources."""

from dataclasses import dataclass

from hack.crds.overrides import OVERRIDES, federated
from hack.crds.policies import CLUSTER_PROPAGATION, PREFERENCE, PROPAGATION, WORKLOADS
from hack.crds.schema import Schema, record
from hack.crds.statuses import MEMBER, MEMBER_STATUS, PROGRESS, STATUS


def column(name: str, kind: str, path: str) -> Schema:
    return {"name": name, "type": kind, "jsonPath": path}


AGE = column("Age", "date", ".metadata.creationTimestamp")
PROGRESS_COLUMNS = tuple(
    column(name.title(), field["type"], f".status.{name}") for name, field in PROGRESS.items()
)
MEMBER_COLUMNS = (
    column("Ready", "string", '.status.conditions[?(@.type=="Ready")].status'),
    column("Region", "string", ".status.region"),
    column("Nodes", "integer", ".status.nodes"),
    column("Free-CPU", "string", ".status.free.cpu"),
    column("Free-Memory", "string", ".status.free.memory"),
    column("Observed", "date", ".status.observedAt"),
)


@dataclass(frozen=True)
class Kind:
    name: str
    api_version: str
    description: str
    spec: Schema
    status: Schema
    columns: tuple[Schema, ...] = PROGRESS_COLUMNS
    total_path: str = ""  # Gives it the scale subresource.
    short_name: str = ""

    @property
    def plural(self) -> str:
        name = self.name.lower()
        return name[:-1] + "ies" if name.endswith("y") else name + "s"

    def subresources(self) -> Schema:
        scale = {
            "specReplicasPath": self.total_path,
            "statusReplicasPath": ".status.replicas",
            "labelSelectorPath": ".status.selector",
        }
        return {"status": {}, **({"scale": scale} if self.total_path else {})}

    def definition(self) -> Schema:
        group, version = self.api_version.split("/")
        metadata: Schema = {"name": f"{self.plural}.{group}"}
        if group.endswith(".k8s.io"):
            metadata["annotations"] = {
                "api-approved.kubernetes.io": "unapproved, Berth's own kind in a reserved group"
            }
        names: Schema = {"kind": self.name, "plural": self.plural, "singular": self.name.lower()}
        if self.short_name:
            names["shortNames"] = [self.short_name]
        schema = record(self.description, spec=self.spec, status=self.status)
        scope = "Cluster" if self.name.startswith("Cluster") else "Namespaced"
        served = {
            "name": version,
            "served": True,
            "storage": True,
            "subresources": self.subresources(),
            "additionalPrinterColumns": [*self.columns, AGE],
            "schema": {"openAPIV3Schema": schema},
        }
        return {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": metadata,
            "spec": {"group": group, "scope": scope, "names": names, "versions": [served]},
        }


KINDS = [
    Kind(
        "KubeFedCluster",
        "core.kubefed.io/v1beta1",
        "A member cluster. It counts only in kube-federation-system. `berth join` makes one.",
        MEMBER,
        MEMBER_STATUS,
        MEMBER_COLUMNS,
    ),
    Kind(
        "ReplicaSchedulingPreference",
        "scheduling.federation.k8s.io/v1alpha1",
        "Divides one workload's replicas among the member clusters.",
        PREFERENCE,
        STATUS,
        total_path=".spec.totalReplicas",
        short_name="rsp",
    ),
    Kind(
        "PropagationPolicy",
        "scheduling.karmada.io/v1alpha1",
        "Sends the objects that it selects to member clusters, and divides their replicas.",
        PROPAGATION,
        STATUS,
        total_path=".spec.placement.replicas",
    ),
    Kind(
        "OverridePolicy",
        "scheduling.karmada.io/v1alpha1",
        "Changes the copies that some member clusters are sent.",
        OVERRIDES,
        STATUS,
        columns=(),  # It places nothing.
    ),
    Kind(
        "ClusterPropagationPolicy",
        "scheduling.karmada.io/v1alpha1",
        "An administrator's PropagationPolicy, for cluster-scoped objects and every namespace.",
        CLUSTER_PROPAGATION,
        STATUS,
    ),
    Kind(
        "ClusterOverridePolicy",
        "scheduling.karmada.io/v1alpha1",
        "An OverridePolicy for cluster-scoped objects and for every namespace. For administrators.",
        OVERRIDES,
        STATUS,
        columns=(),
    ),
    *(
        Kind(
            f"Federated{workload}",
            "types.kubefed.io/v1beta1",
            f"A {workload} across the member clusters. Berth makes one unless you wrote it.",
            federated(workload),
            STATUS,
        )
        for workload in WORKLOADS.split()
    ),
]
