"""Builds clusters and policies, and reads what `berth plan` makes of them."""

import yaml

from tests.e2e import offline as o
from tests.lab import ROOT

PREFERENCE = "scheduling.federation.k8s.io/v1alpha1"
OURS = "scheduling.karmada.io/v1alpha1"
KARMADA = "policy.karmada.io/v1alpha1"
REGION = "topology.kubernetes.io/region"
SHARED_CASES = ROOT.parent / "shared/cases/federation"


def member(name, labels=None, *, annotations=None, status=None, **spec):
    spec |= {"apiEndpoint": f"https://{name}.invalid", "secretRef": {"name": name}}
    made = o.obj("core.kubefed.io/v1beta1", "KubeFedCluster", name, spec=spec, status=status or {})
    made["metadata"] |= {"namespace": "kube-federation-system", "labels": labels or {}}
    made["metadata"]["annotations"] = annotations or {}
    return made


def members(key, **values):
    return [member(name, {key: value}) for name, value in values.items()]


def app(name="web", replicas=1, kind="Deployment", labels=None, spec=None, **pod):
    made = o.workload(kind, o.pod(name, **pod), replicas, **(spec or {}))
    made["metadata"]["labels"] = {"app": name, **(labels or {})}
    return made


def target(name="web", kind="Deployment"):
    return {"apiVersion": "batch/v1" if kind == "Job" else "apps/v1", "kind": kind, "name": name}


def share(name, weight=1, least=None, most=None):
    entry = {"name": name, "weight": weight, "minReplicas": least, "maxReplicas": most}
    return {key: value for key, value in entry.items() if value is not None}


def weights(**of):
    return [share(name, weight) for name, weight in of.items()]


def preference(total, name="web", kind="Deployment", **spec):
    template = o.obj(target(name, kind)["apiVersion"], kind, name)
    spec = {"targetTemplate": template, "totalReplicas": total, **spec}
    return o.obj(PREFERENCE, "ReplicaSchedulingPreference", name, spec=spec)


def policy(name="web", kind="Deployment", version=OURS, **placement):
    spec = {"resourceSelectors": [target(name, kind)], "placement": placement}
    return o.obj(version, "PropagationPolicy", name, spec=spec)


def karmada(**placement):
    return policy(version=KARMADA, **placement)


def override(where, *, name="web", version=OURS, selectors=None, **overriders):
    rules = [{"targetCluster": where, "overriders": overriders}]
    spec = {"resourceSelectors": selectors or [target()], "overrideRules": rules}
    return o.obj(version, "OverridePolicy", name, spec=spec)


def required(key, *values):
    return {o.REQUIRED: {"clusterSelector": o.one_of(key, *values)}}


def skew(key, most=1, when="DoNotSchedule"):
    return {"topologyKey": key, "maxSkew": most, "whenUnsatisfiable": when}


def dumps(cli, **objects):
    """The --cluster flags for members that hold these objects."""
    return [f"--cluster={name}={cli.write(f'{name}.json', held)}" for name, held in objects.items()]


def plan(cli, *arguments, status=0):
    (only,) = cli.json("plan", *arguments, status=status)["plans"]
    return only


def split(answer):
    """The clusters that get replicas, with their counts."""
    return {c["name"]: c["replicas"] for c in answer["clusters"] if c["replicas"]}


def splits(cli, *arguments, status=0):
    plans = cli.json("plan", *arguments, status=status)["plans"]
    return {each["workload"].removeprefix("default/"): split(each) for each in plans}


def why(answer):
    return {c["name"]: c["reason"] for c in answer["clusters"]}


def rendered(cli, *arguments, into="out", status=0):
    """The manifests in the folder afterwards, by cluster and kind."""
    cli.text("plan", *arguments, "--render", into, status=status)
    found = {}
    for path in sorted((cli.dir / into).glob("*/*")):
        manifest = yaml.safe_load(path.read_text())
        found.setdefault(path.parent.name, {})[manifest["kind"]] = manifest
    return found


def container(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]
