"""The specs of the two kinds of policy."""

from hack.crds.schema import (
    Schema,
    count,
    flag,
    integer,
    label_selector,
    record,
    records,
    text,
    texts,
    untyped,
    whole,
)

WORKLOADS = "Deployment ReplicaSet StatefulSet Job"
CLUSTER_NAMES = {
    "clusterNames": texts("Only these clusters."),
    "exclude": texts("None of these clusters."),
}
MATCH = {"clusterSelector": label_selector("Only clusters with these labels."), **CLUSTER_NAMES}
EFFECTS = "NoSchedule, PreferNoSchedule or NoExecute"

DIVISION = {
    "clusters": records(
        "Weights and bounds. With a list, a cluster that has no entry gets nothing.",
        name=text('A cluster, or "*" for those that no other entry serves.'),
        weight=count("Its part of the replicas, against the other weights. Default: 0."),
        minReplicas=count("The least that each such cluster runs, room allowing."),
        maxReplicas=count("The most that each such cluster runs."),
        **MATCH,
    ),
    "strategy": untyped(
        "How clusters are weighed: a name, or a map with name and args.",
        name=text(
            "StaticWeight (the default), DynamicWeight, LeastLoaded, GeoAffinity, Aggregated, "
            "or a strategy of your own."
        ),
        args=whole("The strategy's arguments."),
    ),
    "clusterTolerations": records(
        "The clusters' taints that are tolerated, as a pod tolerates a node's.",
        key=text("The taint's key. Empty, with Exists, tolerates every taint."),
        operator=text("Equal (the default) or Exists."),
        value=text("The taint's value, for Equal."),
        effect=text(f"{EFFECTS}. Empty tolerates all three."),
        tolerationSeconds=integer("Accepted with a warning, and ignored."),
    ),
}

DELIVERY = {
    "retainReplicas": flag(
        "A share is only a copy's first count; then the member's own autoscaler sets it."
    ),
    "propagateSecrets": flag(
        "Also sends the Secrets that the pods name, to members joined with --allow-secrets."
    ),
    "conflictResolution": text(
        "Abort, the default, reports an object of the same name in a member. Overwrite adopts it.",
        "Abort Overwrite",
    ),
    "preserveResourcesOnDeletion": flag(
        "Deleting this object or the workload leaves the members' copies running."
    ),
    "moveWithoutData": flag(
        "Lets replicas that have a bound claim move to another member, where they start empty."
    ),
    "dependentOverrides": texts("Nothing is sent until the OverridePolicies of these names exist."),
}


DURATION = "A duration, such as 90s or 5m."

ROLLOUT = {
    "rollout": record(
        "Sends a change to the clusters in stages, and keeps the last good revision.",
        stages=records(
            "Sets of clusters, updated in order. Those in none come last.",
            soak=text(f"In place of the rollout's soak. {DURATION}"),
            **MATCH,
        ),
        soak=text(f"How long a stage must stay ready. {DURATION} Default: 10s."),
        timeout=text(f"How long a stage may take to be ready. {DURATION} Default: 10m."),
        onFailure=text(
            "Stop, the default, leaves the clusters as they are. Rollback sends them the last good "
            "revision.",
            "Stop Rollback",
        ),
        paused=flag("No further stage starts. Counts are still sent."),
    ),
}

OPERATIONS = {
    "suspend": untyped(
        "Nothing is sent: with true to any cluster, and with a map to those that it matches.",
        **MATCH,
    ),
    "failover": record(
        "When replicas move, beyond the loss of a cluster.",
        application=record(
            "Moves replicas that stay unready in one cluster while another runs the same revision.",
            tolerationSeconds=count("How long they may stay unready. Default: 300."),
        ),
    ),
}


def affinity(description: str) -> Schema:
    term = (
        "A term has clusterSelector, clusterNames and exclude, which match clusters; and "
        "workloadNames, workloadSelector or sameLabel, with which it holds only where such a "
        "workload of the namespace is planned to run."
    )
    return record(
        description,
        requiredDuringSchedulingIgnoredDuringExecution=untyped(
            f"A term, or a list of terms that must all hold. {term}"
        ),
        preferredDuringSchedulingIgnoredDuringExecution=untyped(
            "A term or a list of terms, each with a weight of 1 to 100; beside the weight, the "
            f"term may stand under preference. The best-scoring clusters are filled first. {term}"
        ),
    )


def resource_selectors(description: str) -> Schema:
    return records(
        description,
        "kind",
        apiVersion=text("Such as apps/v1."),
        kind=text("Such as Deployment."),
        namespace=text("Only objects of this namespace. A policy that has one may name no other."),
        name=text("Only the object of this name."),
        labelSelector=label_selector("Only objects with these labels."),
    )


PREFERENCE = record(
    "The workload, its total, and how that is divided.",
    "targetTemplate",
    targetTemplate=record(
        "A workload of this namespace by name, or with spec the whole workload.",
        "kind metadata",
        apiVersion=text("apps/v1, or batch/v1 for a Job."),
        kind=text("The workload's kind.", WORKLOADS),
        metadata=whole("The workload's metadata. It must have a name."),
        spec=whole("The workload's spec. A missing selector and pod labels are supplied."),
    ),
    totalReplicas=count("The replicas over all clusters. Without it the policy is Invalid."),
    selector=label_selector("Only clusters with these labels are used."),
    rebalance=flag("Moves running replicas to keep to the weights. Default: false."),
    **DIVISION,
    **DELIVERY,
    **ROLLOUT,
    **OPERATIONS,
)

PROPAGATION = record(
    "What is sent, and where.",
    "resourceSelectors",
    resourceSelectors=resource_selectors("The objects of this namespace that it acts on."),
    priority=integer("Of two policies for one workload, the higher is in force. Default: 0."),
    placement=record(
        "Which clusters are used, and how the replicas are divided among them.",
        replicas=count("The replicas over all clusters. Default: the workload's own count."),
        rebalance=flag("Moves running replicas to keep to the weights. Default: true."),
        duplicated=flag("Each cluster runs the whole count."),
        **DIVISION,
        clusterAffinity=affinity("The clusters to use."),
        clusterAntiAffinity=affinity("The clusters to avoid."),
        topologySpreadConstraints=records(
            "Evens out the replicas over the values of cluster labels.",
            "topologyKey maxSkew",
            topologyKey=text("A label of the clusters."),
            maxSkew=integer("By how many replicas two of its values may differ.", minimum=1),
            whenUnsatisfiable=text(
                "DoNotSchedule, the default, leaves replicas unplaced rather than break it.",
                "DoNotSchedule ScheduleAnyway",
            ),
        ),
        tiers=records("Sets of clusters, filled in order. A cluster must be in one.", **MATCH),
        groups=records(
            "How many values of a cluster label are used. Each gets at least one replica.",
            "topologyKey",
            topologyKey=text("A label of the clusters."),
            minGroups=count("The fewest values. Default: 1."),
            maxGroups=integer("The most values.", minimum=1),
        ),
    ),
    **DELIVERY,
    **ROLLOUT,
    **OPERATIONS,
)

CLUSTER_PROPAGATION = PROPAGATION | {
    "properties": {
        **{key: field for key, field in PROPAGATION["properties"].items() if key not in ROLLOUT},
        "resourceSelectors": resource_selectors("The objects, of any namespace or of none."),
    }
}
