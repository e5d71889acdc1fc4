"""Each finding of `berth lint`, made by one edit to a sound input."""

import pytest

from tests.e2e.offline import cli_fixture  # noqa: F401

FILES = {
    "clusters.yaml": """\
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata: {name: east, labels: {region: us, zone: us-1}}
---
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata: {name: west, labels: {region: eu, zone: eu-1}}
""",
    "apps.yaml": """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  annotations: {owner: us}
spec:
  template:
    metadata:
      annotations: {berth.dev/spread: kubernetes.io/hostname}
    spec: {containers: [{name: main, image: shop}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart}
spec: {template: {spec: {containers: [{name: main, image: cart}]}}}
""",
    "preference.yaml": """\
apiVersion: scheduling.federation.k8s.io/v1alpha1
kind: ReplicaSchedulingPreference
metadata: {name: shop}
spec:
  targetTemplate: {apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}}
  totalReplicas: 6
  clusters:
    - {name: east, weight: 2, minReplicas: 1, maxReplicas: 5}
    - {name: west, weight: 1, minReplicas: 2, maxReplicas: 3}
  selector: {matchExpressions: [{key: region, operator: In, values: [us, eu]}]}
  rebalance: false
""",
    "policy.yaml": """\
apiVersion: scheduling.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: cart-policy}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: cart}
  placement:
    clusterAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        clusterSelector: {matchExpressions: [{key: region, operator: In, values: [eu, us]}]}
    topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}
""",
}


def edited(cli, *edits):
    """The flags that name the files, after each (old, new) is replaced in the one that has it."""
    files = dict(FILES)
    for old, new in edits:
        (name,) = [name for name, text in files.items() if old in text]
        files[name] = files[name].replace(old, new)
    return [f"--filename={cli.write(name, text)}" for name, text in files.items()]


def summary(finding):
    return f"{finding['file']}:{finding['line']} {finding['severity']} {finding['rule']}"


# The edit, the finding, and a part of its suggestion.
MISTAKES = [
    ("weight: 2, minReplicas: 1", "weight: 0", "preference.yaml:8 error weight-zero", "1 or more"),
    ("weight: 2", "weight: 0", "preference.yaml:8 warning weight-zero", "only its minReplicas"),
    ("weight: 2, minReplicas: 1,", "", "preference.yaml:8 error weight-missing", "1 or more"),
    ("weight: 2", "weight: -2", "preference.yaml:8 error invalid-value", "weight"),
    ("  totalReplicas: 6\n", "", "preference.yaml:4 error total-replicas", "set it"),
    ("totalReplicas: 6", "totalReplicas: 0", "preference.yaml:6 warning total-replicas", "raise"),
    ("minReplicas: 2", "minReplicas: 4", "preference.yaml:9 error min-above-max", "lower"),
    ("totalReplicas: 6", "totalReplicas: 2", "preference.yaml:1 error minimums-above-total", "3"),
    ("totalReplicas: 6", "totalReplicas: 9", "preference.yaml:1 error maximums-below-total", "8"),
    ("name: west, w", "name: wset, w", "preference.yaml:9 error unknown-cluster", "west"),
    ("name: west, w", "name: east, w", "preference.yaml:9 error duplicate-cluster", "keep one"),
    ("rebalance:", "rebalence:", "preference.yaml:11 error unknown-field", "rebalance"),
    ("maxReplicas: 3", "maxReplica: 3", "preference.yaml:9 error unknown-field", "maxReplicas"),
    ("[us, eu]", "[us]", "preference.yaml:9 error selector-excludes-listed", "west"),
    ("[eu, us]", "[asia]", "policy.yaml:9 error selector-matches-none", "region=eu"),
    ("k8s.io/v1alpha1", "k8s.io/v1", "preference.yaml:1 error api-version", "k8s.io/v1alpha1"),
    ("- {apiVersion: apps/v1", "- {apiVersion: v1", "policy.yaml:6 error api-version", "apps/v1"),
    (
        "kind: PropagationPolicy",
        "kind: PropogationPolicy",
        "policy.yaml:2 error unknown-kind",
        "PropagationPolicy",
    ),
    (
        "  topologySpread",
        "  replicas: 0\n    topologySpread",
        "policy.yaml:11 warning total-replicas",
        "raise",
    ),
    ("maxSkew: 1", "maxSkew: 0", "policy.yaml:12 error invalid-value", "maxSkew"),
    ("DoNotSchedule", "DoNotSchedul", "policy.yaml:12 error invalid-value", "DoNotSchedule"),
    (", zone: eu-1", "", "policy.yaml:12 warning missing-label", "west"),
    ("berth.dev/spread", "berth.dev/spred", "apps.yaml:9 error annotation", "berth.dev/spread"),
    ("berth.dev/spread", "berth.dev/group-start", "apps.yaml:9 error annotation", "be together"),
    ("berth.dev/spread", "breth.dev/spread", "apps.yaml:9 error annotation", "berth.dev/spread"),
    ("io/hostname", "io/hostname=x", "apps.yaml:9 error annotation", "corrected"),
    ("spread: kubernetes.io/hostname", "gpu-link: nvlnk", "apps.yaml:9 error annotation", "nvlink"),
    ("owner: us", "berth.dev/spread: zone", "apps.yaml:5 error annotation", "pod template"),
    (
        "name: west, l",
        "name: west, annotations: {berth.dev/headroom: '{nodes: 2}'}, l",
        "clusters.yaml:7 error annotation",
        "allocatable",
    ),
]


def test_a_sound_input_has_no_findings(cli):
    assert cli.json("lint", *edited(cli)) == {"findings": []}


@pytest.mark.parametrize(("old", "new", "want", "advice"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_one_mistake_is_one_finding(cli, old, new, want, advice):
    findings = cli.json("lint", *edited(cli, (old, new)), status=int(" error " in want))["findings"]
    assert [summary(each) for each in findings] == [want]
    assert advice in findings[0]["message"]


def test_a_misspelt_target_leaves_a_workload_without_a_policy(cli):
    files = edited(cli, ("Deployment, name: cart", "Deployment, name: crat"))
    orphan, target = cli.json("lint", *files, status=1)["findings"]
    assert summary(orphan) == "apps.yaml:12 warning no-policy"
    assert summary(target) == "policy.yaml:6 error unknown-target"
    assert "default/cart" in target["message"]


def test_two_policies_for_one_workload(cli):
    files = edited(cli, ("Deployment, name: cart", "Deployment"))
    (finding,) = cli.json("lint", *files, status=1)["findings"]
    assert summary(finding) == "policy.yaml:1 error two-policies"
    assert "default/shop" in finding["message"]


@pytest.mark.parametrize(
    ("rebalance", "current", "want"),
    [
        ("false", "east=3,west=3", ["preference.yaml:1 warning drift"]),
        ("false", "east=4,west=2", []),
        ("true", "east=3,west=3", []),
    ],
)
def test_drift(cli, rebalance, current, want):
    files = edited(cli, ("rebalance: false", f"rebalance: {rebalance}"))
    findings = cli.json("lint", *files, "--current", current)["findings"]
    assert [summary(each) for each in findings] == want


def test_every_finding_at_once_as_text(cli):
    edits = [("rebalance:", "rebalence:"), ("maxSkew: 1", "maxSkew: 0"), ("[us, eu]", "[us]")]
    text = cli.text("lint", *edited(cli, *edits, ("/spread", "/spred")), status=1)
    for place in "apps.yaml:9", "policy.yaml:12", "preference.yaml:9", "preference.yaml:11":
        assert place in text
    assert "4 errors" in text
