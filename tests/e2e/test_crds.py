"""manifests/crds in a real API server."""

import json

import pytest
import yaml

from hack import crds
from tests.e2e import hub as h
from tests.lab import ROOT
from tests.lab.api import ApiError, collection
from tests.lab.federation import SYSTEM

EXAMPLES = [ROOT / "manifests/examples/federation.yaml", *sorted(h.SHARED_CASES.glob("*.yaml"))]

# What a structural schema cannot spell out: unions, free values and templates.
OPEN_SHAPES = """
apiVersion: scheduling.karmada.io/v1alpha1
kind: PropagationPolicy
spec:
  resourceSelectors: [{kind: Deployment}]
  conflictResolution: Overwrite
  placement:
    strategy: {name: GeoAffinity, args: {demand: [{region: us-east, weight: 3}]}}
    clusterAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{clusterNames: [a]}, {workloadNames: [db]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 5, preference: {matchLabels: {tier: gold}}}
    clusterAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: {sameLabel: app}
---
apiVersion: scheduling.federation.k8s.io/v1alpha1
kind: ReplicaSchedulingPreference
spec:
  strategy: Aggregated
  targetTemplate:
    kind: Job
    metadata: {name: web, labels: {a: b}, annotations: {c: d}}
    spec: {template: {metadata: {labels: {e: f}}}}
---
apiVersion: scheduling.karmada.io/v1alpha1
kind: OverridePolicy
spec:
  overrideRules:
    - overriders:
        plaintext:
          - {op: add, path: /a, value: 1}
          - {op: add, path: /b, value: [{name: x}]}
          - {op: add, path: /c, value: {d: {e: true}}}
          - {op: add, path: /f, value: null}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
spec:
  template: {metadata: {labels: {a: b}}, spec: {replicas: 2}}
  placement: {clusters: [], clusterSelector: {}}
  overrides: [{clusterName: a, clusterOverrides: [{path: /spec/paused, value: true}]}]
"""


@pytest.fixture
def hub(shared_federation):
    return shared_federation.hub


def stored(hub, obj):
    """What the hub would keep of it."""
    path = f"{collection(obj['kind'])}?dryRun=All&fieldValidation=Strict"
    return hub.api.request("POST", path, obj | {"metadata": {"name": "x"}})


def preference(**spec):
    target = {"kind": "Deployment", "metadata": {"name": "web"}}
    made = {"apiVersion": h.PREFERENCE, "kind": "ReplicaSchedulingPreference"}
    return made | {"metadata": {"name": "web"}, "spec": {"targetTemplate": target, **spec}}


def test_the_committed_files_are_current():
    committed = {path.name: path.read_text() for path in crds.FOLDER.iterdir()}
    assert committed == crds.files(), "run: python3 -m hack.crds"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_are_stored_as_written(hub, path):
    for obj in yaml.safe_load_all(path.read_text()):
        assert stored(hub, obj).get("spec") == obj.get("spec")


@pytest.mark.parametrize("obj", list(yaml.safe_load_all(OPEN_SHAPES)), ids=lambda obj: obj["kind"])
def test_open_shapes_are_kept_whole(hub, obj):
    assert stored(hub, obj)["spec"] == obj["spec"]


@pytest.mark.parametrize(
    ("spec", "want"),
    [
        ({"totalReplica": 3}, "unknown field.*totalReplica"),
        ({"totalReplicas": "3"}, "totalReplicas.*integer"),
        ({"clusters": [{"name": "a", "weight": -1}]}, "weight.*greater than or equal to 0"),
        ({"conflictResolution": "Adopt"}, "conflictResolution.*Overwrite"),
    ],
)
def test_a_wrong_shape_is_refused_without_the_webhook(hub, spec, want):
    with pytest.raises(ApiError, match=want):
        stored(hub, preference(**spec))


def test_kubectl_scales_both_kinds_of_policy_and_shows_their_progress(unjoined):
    hub = unjoined.hub
    policy = {"apiVersion": h.OURS, "kind": "PropagationPolicy", "metadata": {"name": "web"}}
    spec = {"resourceSelectors": [h.target()], "placement": {"replicas": 1}}
    hub.create(preference(totalReplicas=1), policy | {"spec": spec})
    status = {"phase": "Scheduled", "desired": 7, "placed": 6, "ready": 5}
    for kind in ("ReplicaSchedulingPreference", "PropagationPolicy"):
        hub.patch(kind, "web", {"status": status | {"replicas": 4, "selector": "a=b"}}, "status")
        scale = hub.api.request("GET", f"{collection(kind, hub.namespace)}/web/scale")
        assert scale["status"] == {"replicas": 4, "selector": "a=b"}

    hub.kubectl("scale", "rsp/web", "propagationpolicy/web", "--replicas=7")
    assert hub.get("ReplicaSchedulingPreference", "web")["spec"]["totalReplicas"] == 7
    assert hub.get("PropagationPolicy", "web")["spec"]["placement"]["replicas"] == 7
    head, row = (line.split() for line in hub.kubectl("get", "rsp").splitlines())
    assert head == ["NAME", "PHASE", "DESIRED", "PLACED", "READY", "AGE"]
    assert row[:-1] == ["web", "Scheduled", "7", "6", "5"]


def test_kubectl_shows_a_members_health_and_room(unjoined):
    hub = unjoined.hub
    hub.kubectl("apply", "-f", "-", stdin=json.dumps(h.member("east")))
    status = {"region": "us-east", "nodes": 3, "free": {"cpu": "2", "memory": "1Gi"}}
    status["conditions"] = [{"type": "Ready", "status": "True"}]
    hub.api.patch(h.member("east"), {"status": status}, "status")
    row = hub.kubectl("get", "kubefedclusters", "-n", SYSTEM, "--no-headers").split()
    assert row[:6] == ["east", "True", "us-east", "3", "2", "1Gi"]
