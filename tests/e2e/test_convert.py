"""KubeFed's and Karmada's policies plan as they are, and the same once converted."""

import pytest
import yaml

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.hub import app, karmada, member
from tests.e2e.offline import cli_fixture  # noqa: F401

CLUSTERS = [
    member("a", {"stage": "dev", h.REGION: "us"}),
    member("b", {"stage": "prod", h.REGION: "us"}),
    member("c", {"stage": "prod", h.REGION: "eu"}),
]
PROD = {"matchLabels": {"stage": "prod"}}
DIVIDED = {"replicaSchedulingType": "Divided"}
DYNAMIC = DIVIDED | {"weightPreference": {"dynamicWeight": "AvailableReplicas"}}
TAG = [{"component": "Tag", "operator": "replace", "value": "2"}]


def names(*clusters, **more):
    return {"clusterNames": list(clusters), **more}


def static(*entries):
    listed = [{"targetCluster": where, "weight": weight} for where, weight in entries]
    return DIVIDED | {"weightPreference": {"staticWeightList": listed}}


def under_karmada(total, **placement):
    return [app(replicas=total), karmada(**placement)]


def federated(placement, **spec):
    template = {key: app(replicas=2)[key] for key in ("metadata", "spec")}
    spec |= {"template": template, "placement": placement}
    return o.obj("types.kubefed.io/v1beta1", "FederatedDeployment", "web", spec=spec)


def under_kubefed(total, clusters, placement=None, **spec):
    spec |= {"targetKind": "FederatedDeployment", "totalReplicas": total, "clusters": clusters}
    made = o.obj("scheduling.kubefed.io/v1alpha1", "ReplicaSchedulingPreference", "web", spec=spec)
    return [federated(placement or {"clusterSelector": {}}), made]


def converted(cli, objects):
    text = cli.text("convert", objects)
    versions = {each["apiVersion"] for each in yaml.safe_load_all(text) if each}
    of_kubernetes = {"v1", "apps/v1", "rbac.authorization.k8s.io/v1"}
    assert versions <= {h.OURS, h.PREFERENCE, "core.kubefed.io/v1beta1", *of_kubernetes}
    return f"--filename={cli.write('converted.yaml', text)}"


CASES = {
    "KubeFed's star": (under_kubefed(6, {"*": {"weight": 1}}), "", [2, 2, 2]),
    "KubeFed's star beside a name": (
        under_kubefed(8, {"*": {"weight": 1}, "b": {"weight": 2}}),
        "",
        [2, 4, 2],
    ),
    "KubeFed's bounds": (
        under_kubefed(
            9, {"a": {"weight": 9, "maxReplicas": 3}, "b": {"minReplicas": 2}, "c": {"weight": 1}}
        ),
        "",
        [3, 2, 4],
    ),
    "KubeFed's preference outranks the placement": (
        under_kubefed(6, {"*": {"weight": 1}}, {"clusterSelector": PROD}),
        "",
        [2, 2, 2],
    ),
    "KubeFed's intersection": (
        under_kubefed(
            6, {"*": {"weight": 1}}, {"clusterSelector": PROD}, intersectWithClusterSelector=True
        ),
        "",
        [0, 3, 3],
    ),
    "KubeFed leaves what runs": (
        under_kubefed(3, {"*": {"weight": 1}}),
        "--current=c=3",
        [0, 0, 3],
    ),
    "KubeFed's rebalance": (
        under_kubefed(3, {"*": {"weight": 1}}, rebalance=True),
        "--current=c=3",
        [1, 1, 1],
    ),
    "a FederatedDeployment by list": ([federated({"clusters": [{"name": "a"}]})], "", [2, 0, 0]),
    "a FederatedDeployment by selector": ([federated({"clusterSelector": PROD})], "", [0, 2, 2]),
    "duplicated by default": (under_karmada(3, clusterAffinity=names("a", "c")), "", [3, 0, 3]),
    "duplicated": (
        under_karmada(
            3,
            clusterAffinity={"exclude": ["c"]},
            replicaScheduling={"replicaSchedulingType": "Duplicated"},
        ),
        "",
        [3, 3, 0],
    ),
    "static weight": (
        under_karmada(10, replicaScheduling=static((names("a"), 3), ({"labelSelector": PROD}, 1))),
        "",
        [6, 2, 2],
    ),
    "dynamic weight": (
        under_karmada(6, replicaScheduling=DYNAMIC),
        "--capacity=a=10,b=20,c=30",
        [1, 2, 3],
    ),
    "aggregated": (
        under_karmada(6, replicaScheduling=DIVIDED | {"replicaDivisionPreference": "Aggregated"}),
        "--capacity=a=3,b=7,c=2",
        [0, 6, 0],
    ),
    "a field selector": (
        under_karmada(2, clusterAffinity={"fieldSelector": o.one_of("region", "eu")}),
        "",
        [0, 0, 2],
    ),
    "the first affinity group": (
        under_karmada(
            4,
            replicaScheduling=DIVIDED,
            clusterAffinities=[
                names("c", affinityName="first"),
                names("a", "b", affinityName="second"),
            ],
        ),
        "",
        [0, 0, 4],
    ),
    "the next affinity group": (
        under_karmada(
            4,
            replicaScheduling=DIVIDED,
            clusterAffinities=[
                names("c", affinityName="first"),
                names("a", "b", affinityName="second"),
            ],
        ),
        "--lose-cluster=c",
        [2, 2, 0],
    ),
    "duplicated keeps to the first affinity group": (
        under_karmada(
            4,
            clusterAffinities=[
                names("c", affinityName="first"),
                names("a", "b", affinityName="second"),
            ],
        ),
        "",
        [0, 0, 4],
    ),
    # https://github.com/karmada-io/karmada/issues/5986
    "each group that is asked for gets a replica": (
        under_karmada(
            4,
            clusterAffinity=names("a", "b"),
            replicaScheduling=DYNAMIC,
            spreadConstraints=[{"spreadByField": "cluster", "minGroups": 2, "maxGroups": 2}],
        ),
        "--capacity=a=100,b=5",
        [3, 1, 0],
    ),
    # https://github.com/karmada-io/karmada/issues/3187
    "spread by label": (
        under_karmada(
            2,
            clusterAffinity=names("a", "b"),
            replicaScheduling=DIVIDED,
            spreadConstraints=[{"spreadByLabel": "stage", "minGroups": 2, "maxGroups": 2}],
        ),
        "",
        [1, 1, 0],
    ),
    "maxGroups": (
        under_karmada(
            4,
            replicaScheduling=DYNAMIC,
            spreadConstraints=[{"spreadByField": "cluster", "maxGroups": 1}],
        ),
        "--capacity=a=5,b=9,c=5",
        [0, 4, 0],
    ),
}


@pytest.mark.parametrize(("objects", "flag", "want"), CASES.values(), ids=CASES)
def test_before_and_after(cli, objects, flag, want):
    flags = [flag] if flag else []
    ours = [*CLUSTERS, *(each for each in objects if each["kind"] == "Deployment")]
    before, after = [CLUSTERS + objects, *flags], [ours, converted(cli, objects), *flags]
    for arguments in before, after:
        assert [c["replicas"] for c in h.plan(cli, *arguments)["clusters"]] == want
    assert h.rendered(cli, *before, into="before") == h.rendered(cli, *after, into="after")


IMAGE = {"path": "/spec/template/spec/containers/0/image", "value": "pause:2"}


@pytest.mark.parametrize(
    "objects",
    [
        [*under_karmada(2), h.override(names("b"), version=h.KARMADA, imageOverrider=TAG)],
        [
            federated(
                {"clusterSelector": {}},
                overrides=[{"clusterName": "b", "clusterOverrides": [IMAGE]}],
            )
        ],
    ],
    ids=["Karmada", "KubeFed"],
)
def test_overrides_survive(cli, objects):
    before = h.rendered(cli, CLUSTERS + objects, into="before")
    images = [h.container(each["Deployment"])["image"] for each in before.values()]
    assert images == ["pause", "pause:2", "pause"]
    ours = [*CLUSTERS, *(each for each in objects if each["kind"] == "Deployment")]
    assert h.rendered(cli, ours, converted(cli, objects), into="after") == before


def with_spec(made, **fields):
    return made | {"spec": made["spec"] | fields}


COUNT = [{"clusterName": "a", "clusterOverrides": [{"path": "/spec/replicas", "value": 9}]}]
UNHONOURED = {
    "schedulerName": [app(), with_spec(karmada(), schedulerName="mine")],
    "failover": [app(), with_spec(karmada(), failover={"application": {"purgeMode": "Never"}})],
    "tolerationSeconds": under_karmada(
        1, clusterTolerations=[{"key": "k", "operator": "Exists", "tolerationSeconds": 5}]
    ),
    "staticWeightList": under_karmada(
        1, replicaScheduling=static((names("a"), 1)) | {"replicaDivisionPreference": "Aggregated"}
    ),
    "FederatedWidget": [
        *under_karmada(1),
        o.obj("types.kubefed.io/v1beta1", "FederatedWidget", "key", spec={}),
    ],
}


@pytest.mark.parametrize(("field", "objects"), UNHONOURED.items(), ids=UNHONOURED)
def test_a_field_that_is_not_honoured_is_named(cli, field, objects):
    for command in "plan", "convert":
        assert field in cli.run(command, CLUSTERS + objects, status=0).stderr
    (finding,) = cli.json("lint", CLUSTERS + objects)["findings"]
    assert finding["rule"] == "not-honoured"
    assert field in finding["message"]


def test_a_misspelt_field_stops_only_its_own_object(cli):
    sound = karmada()
    sound["metadata"]["name"] = "sound"
    result = cli.run("convert", [karmada(clusterAfinity=names("a")), sound], status=2)
    assert "clusterAffinity" in result.stderr
    assert [each["metadata"]["name"] for each in yaml.safe_load_all(result.stdout)] == ["sound"]


def test_overrides_of_the_count_become_limits(cli):
    objects = [federated({"clusterSelector": {}}, overrides=COUNT)]
    usual = objects[0]["spec"]["template"]["spec"]["replicas"]
    assert "/spec/replicas" in cli.run("plan", CLUSTERS + objects, status=0).stderr
    assert not cli.run("convert", objects, status=0).stderr
    plan = h.plan(cli, CLUSTERS, converted(cli, objects))
    assert [c["replicas"] for c in plan["clusters"]] == [9, usual, usual]


def test_other_federated_kinds_and_cluster_policies_send_the_same_afterwards(cli):
    def holding(kind, template, **more):
        spec = {"template": template, "placement": {"clusters": [{"name": "b"}]}, **more}
        return o.obj("types.kubefed.io/v1beta1", f"Federated{kind}", "web", spec=spec)

    verbs = [{"path": "/rules/0/verbs", "value": ["list"]}]
    high = o.obj("scheduling.k8s.io/v1", "PriorityClass", "high", value=1)
    selector = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    objects = [
        holding("Namespace", {}),
        holding("ConfigMap", {"data": {"a": "1"}}),
        holding(
            "Role",
            {"rules": [{"verbs": ["get"]}]},
            overrides=[{"clusterName": "b", "clusterOverrides": verbs}],
        ),
        o.obj(h.KARMADA, "ClusterPropagationPolicy", "all", spec={"resourceSelectors": [selector]}),
    ]
    before = h.rendered(cli, [*CLUSTERS, high], objects, into="before")
    assert set(before["b"]) == {"Namespace", "ConfigMap", "Role", "PriorityClass"}
    assert set(before["a"]) == {"PriorityClass"}
    assert before["b"]["Role"]["rules"] == [{"verbs": ["list"]}]
    assert h.rendered(cli, [*CLUSTERS, high], converted(cli, objects), into="after") == before


HANDLED = {
    "propagateSecrets: true": [app(), with_spec(karmada(), propagateDeps=True)],
    "suspend: true": [app(), with_spec(karmada(), suspension={"dispatching": True})],
    "suspend:\n    clusterNames:\n    - c": [
        app(),
        with_spec(karmada(), suspension={"dispatchingOnClusters": names("c")}),
    ],
    "tolerationSeconds: 60": [
        app(),
        with_spec(
            karmada(), failover={"application": {"decisionConditions": {"tolerationSeconds": 60}}}
        ),
    ],
    "retainReplicas: true": [federated({"clusterSelector": {}}, retainReplicas=True)],
    "conflictResolution: Overwrite": [app(), with_spec(karmada(), conflictResolution="Overwrite")],
    "preserveResourcesOnDeletion: true": [
        app(),
        with_spec(karmada(), preserveResourcesOnDeletion=True),
    ],
}


@pytest.mark.parametrize(("line", "objects"), HANDLED.items(), ids=HANDLED)
def test_a_field_for_the_controller_is_carried_over(cli, line, objects):
    result = cli.run("convert", CLUSTERS + objects, status=0)
    assert line in result.stdout
    assert not result.stderr
