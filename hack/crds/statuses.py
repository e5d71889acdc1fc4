"""The status of a policy or a Federated kind, and a KubeFedCluster."""

from hack.crds.schema import Schema, flag, integer, moment, record, records, text, text_map, texts


def conditions(description: str) -> Schema:
    return records(
        description,
        "type status",
        type=text("Which condition this is."),
        status=text("Whether it holds.", "True False Unknown"),
        reason=text("Why, as one word."),
        message=text("Why, for people."),
        lastTransitionTime=moment("When the status last changed."),
        observedGeneration=integer("The generation that it was set for."),
    ) | {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}


PROGRESS = {
    "phase": text("Scheduled, PartialSchedule, NoSchedule, Invalid or NoTarget."),
    "desired": integer("The total."),
    "placed": integer("The sum of the shares."),
    "ready": integer("The replicas that are ready."),
}

STATUS = record(
    "What was planned, and how far the members have come.",
    observedGeneration=integer("The generation that this describes."),
    **PROGRESS,
    replicas=integer("The replicas that the members' copies ask for."),
    selector=text("The pods' labels, for the scale subresource."),
    conditions=conditions(
        "Scheduled; Applied, when each member has exactly its share; Ready, when those are ready."
    ),
    clusters=records(
        "Each cluster's part.",
        name=text("The cluster."),
        share=integer("The replicas planned for it."),
        replicas=integer("The replicas that its copy asks for."),
        ready=integer("Those that are ready."),
        reason=text("Why it has this share."),
        limit=record(
            "On a Federated kind: a ceiling on its share, after replicas stayed Pending there.",
            replicas=integer("The most that it is given."),
            reason=text("Why, as one word."),
            message=text("Why, for people."),
            until=moment("When it is tried again."),
        ),
        job=text("On a FederatedJob: Sent, Complete or Failed."),
    ),
    workloads=records(
        "On a policy that selects several workloads, the first 100.",
        kind=text("The workload's kind."),
        name=text("Its name."),
        **PROGRESS,
    ),
    problems=records(
        "What stands in the way. Each new one is also a Warning event.",
        reason=text("One word, such as Unplaced, Conflict or MoveBlocked."),
        message=text("The same for people."),
        workload=text("The workload that it concerns, if one."),
        cluster=text("The cluster that it concerns, if one."),
    ),
    rollout=record(
        "On a policy with spec.rollout: how far the hub's present revision has come.",
        phase=text("Progressing, Blocked, Paused, Failed, RolledBack or Complete."),
        message=text("What it waits for, or why it failed."),
        revision=text("A hash of all that the policy sends."),
        goodRevision=text("The last that passed every stage. The hub keeps it."),
        previousRevision=text("The good one before that."),
        stage=integer("The stage in hand, from 1."),
        started=flag("Whether that stage is being sent the revision."),
        since=moment("When the stage came up, and then when it started."),
        readySince=moment("Since when it has been ready."),
        request=text("The last request of `berth rollout` that was heeded."),
    ),
    observedGenerations={
        "description": "On a policy: by KIND/NAME, the generations of the first 100 workloads.",
        "type": "object",
        "additionalProperties": {"type": "integer", "format": "int64"},
    },
    revision=text("On a Federated kind: which edit the shares were made for."),
    loweredFrom=integer(
        "On a Federated kind: the total before it was lowered, until that is done."
    ),
    sourceUID=text("On a Federated kind: which object the shares were made for."),
)

MEMBER = record(
    "How the member is reached, and what may run in it.",
    apiEndpoint=text("The https URL of its API server."),
    caBundle=text("The PEM certificates that vouch for it, in base64. Default: the system's.")
    | {"format": "byte"},
    secretRef=record(
        "A Secret of this namespace, with a bearer token under the key token.",
        "name",
        name=text("The Secret's name."),
    ),
    proxyURL=text("A proxy through which it is reached."),
    disabledTLSValidations=texts('"*" leaves its certificate unchecked. Other values are ignored.'),
    taints=records(
        "Keep away the workloads whose policies do not tolerate them.",
        "key effect",
        key=text("The taint's key."),
        value=text("Its value."),
        effect=text("As on a node.", "NoSchedule PreferNoSchedule NoExecute"),
        timeAdded=moment("When it was added."),
    ),
    provider=text("Stands for the label berth.dev/provider."),
    region=text("Stands for the label topology.kubernetes.io/region."),
    zone=text("Stands for the label topology.kubernetes.io/zone."),
    zones=texts("Its zones. It is in each of them."),
)

MEMBER_STATUS = record(
    "What the controller last saw of the member.",
    observedGeneration=integer("The generation that this describes."),
    conditions=conditions(
        "Ready; FailedOver, while its replicas run elsewhere; Orphans, while it has copies that "
        "the hub no longer wants; Drained, during a drain."
    ),
    kubernetesVersion=text("The version of its API server."),
    region=text("From its nodes' labels."),
    zones=texts("From its nodes' labels."),
    nodes=integer("How many nodes it has."),
    allocatable=text_map("By resource, over the nodes that are not cordoned."),
    free=text_map("The part of allocatable that no pod requests."),
    kinds=texts("The further kinds of which it has copies."),
    protectedLabels=text_map("The values of the gate's protected labels, to notice a change."),
    observedAt=moment(
        "When the figures last changed; unless Ready, when they were last confirmed."
    ),
)
