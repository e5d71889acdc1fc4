"""The specs of OverridePolicy and the Federated kinds."""

from hack.crds.policies import CLUSTER_NAMES, DELIVERY, resource_selectors
from hack.crds.schema import (
    Schema,
    label_selector,
    record,
    records,
    text,
    text_map,
    texts,
    untyped,
    whole,
)

PATCH_VERBS = "add remove replace merge move copy test"
PATCH = {
    "path": text("A JSON pointer, such as /spec/template/spec/priorityClassName."),
    "value": untyped("Any value.") | {"nullable": True},
    "from": text("A JSON pointer, for move and copy."),
}


def words_overrider(field: str) -> Schema:
    return records(
        f"Edits a container's {field}.",
        "containerName operator",
        containerName=text("The container."),
        operator=text("add appends the words, and remove takes them out.", "add remove"),
        value=texts("The words."),
    )


def map_overrider(field: str) -> Schema:
    return records(
        f"Edits the object's {field}.",
        "operator value",
        operator=text("What is done with the keys.", "add remove replace"),
        value=text_map(f"The {field}."),
    )


OVERRIDE_RULE = {
    "targetCluster": record(
        "The clusters whose copies are changed. Default: all.",
        **CLUSTER_NAMES,
        labelSelector=label_selector("Only clusters with these labels."),
        fieldSelector=record(
            "Only clusters with this provider, region or zone.",
            matchExpressions=records(
                "Requirements that must all hold.",
                "key operator",
                key=text("The field.", "provider region zone"),
                operator=text("How it is tested.", "In NotIn"),
                values=texts("Its values."),
            ),
        ),
    ),
    "overriders": record(
        "The changes, in the order image, command, args, labels, annotations, storage class, field "
        "and plaintext.",
        imageOverrider=records(
            "Edits a part of the containers' images.",
            "component operator",
            component=text("The part.", "Registry Repository Tag"),
            operator=text("add appends to the part.", "add remove replace"),
            value=text("For add and replace."),
            predicate=record("Only one image.", path=text("A JSON pointer to the image.")),
        ),
        commandOverrider=words_overrider("command"),
        argsOverrider=words_overrider("args"),
        labelsOverrider=map_overrider("labels"),
        annotationsOverrider=map_overrider("annotations"),
        storageClassOverrider=records(
            "Sets the class of claims, claim templates and ephemeral volumes.",
            "value",
            **{"from": text("Only those of this class."), "value": text("The new class.")},
        ),
        plaintext=records(
            "JSON Patch operations.",
            "path",
            operator=text("The operation. merge merges a list by name.", PATCH_VERBS),
            op=text("Another spelling of operator.", PATCH_VERBS),
            **PATCH,
        ),
        fieldOverrider=untyped("Edits the JSON or YAML in a field: fieldPath, and json or yaml."),
    ),
}

OVERRIDES = record(
    "What is changed, and for which clusters. targetCluster and overriders here are one last rule.",
    resourceSelectors=resource_selectors("The objects that it acts on. Default: the namespace's."),
    overrideRules=records("The rules, applied in order.", "overriders", **OVERRIDE_RULE),
    **OVERRIDE_RULE,
)


def federated(workload: str) -> Schema:
    return record(
        "The workload, where it runs, and how the copies differ.",
        template=whole(f"The {workload}'s metadata and spec."),
        placement=record(
            "The clusters that each run the whole count, unless a policy selects the workload.",
            clusters=records(
                "A list, even an empty one, outranks the selector.", "name", name=text("A cluster.")
            ),
            clusterSelector=label_selector("The clusters with these labels."),
        ),
        overrides=records(
            "Changes to single clusters' copies.",
            "clusterName",
            clusterName=text("The cluster."),
            clusterOverrides=records(
                "JSON Patch operations.",
                "path",
                op=text("The operation. Default: replace.", PATCH_VERBS),
                **PATCH,
            ),
        ),
        **DELIVERY,
    )
