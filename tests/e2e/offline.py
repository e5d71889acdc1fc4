"""Runs the offline commands, and builds the objects that only their tests need."""

import json
import os
import subprocess

import pytest

from tests.lab.berth import binary
from tests.lab.objects import HOST, ZONE, deployment, node
from tests.lab.objects import pod as lab_pod
from tests.lab.scheduler import STOCK

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
READY = {"type": "Ready", "status": "True"}
# The API server adds these to every pod.
BRIEF_OUTAGES = [
    {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
]


class Cli:
    """Runs in a folder that is also its home, so it finds no kubeconfig of the user's."""

    def __init__(self, folder):
        self.dir = folder
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        self.env["KUBECONFIG"] = str(folder / "no-kubeconfig")

    def write(self, name, content):
        if isinstance(content, list):
            content = {"apiVersion": "v1", "items": content, "kind": "List"}
        if isinstance(content, dict):
            content = json.dumps(content)
        (self.dir / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def run(self, *arguments, status, stdin="", program=None):
        """A list among the arguments is written out, and passed with -f."""
        command = [program or binary().absolute()]
        for i, each in enumerate(arguments):
            command += ["-f", self.write(f"{i}.json", each)] if isinstance(each, list) else [each]
        result = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            text=True,
            cwd=self.dir,
            env=self.env,
            timeout=60,
        )
        assert result.returncode == status, result.stdout[:2000] + result.stderr
        return result

    def text(self, *arguments, status=0, **more):
        return self.run(*arguments, status=status, **more).stdout

    def json(self, *arguments, status=0, **more):
        return json.loads(self.text(*arguments, "-o", "json", status=status, **more))

    def error(self, *arguments):
        result = self.run(*arguments, status=2)
        assert result.stdout == ""
        return result.stderr

    def explain(self, *arguments, status=1):
        (answer,) = self.json("explain", *arguments, status=status)["pods"]
        return answer

    def simulate(self, *arguments, status=0):
        return self.json("simulate", *arguments, status=status)


@pytest.fixture(name="cli")
def cli_fixture(tmp_path):
    return Cli(tmp_path)


def reasons(answer):
    return {n["name"]: [r["message"] for r in n["reasons"]] for n in answer["nodes"]}


def fixes(answer):
    return [fix["message"] for fix in answer["fixes"]]


def placed(report):
    return {p["pod"].removeprefix("default/"): p["node"] for p in report["placed"]}


def nodes_used(report):
    return sorted(placed(report).values())


def why_pending(report):
    return ["; ".join(r["message"] for r in p["reasons"]) for p in report["pending"]]


def obj(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def pod(name="web", *, resources=None, scheduler=STOCK, **more):
    made = lab_pod(name, scheduler=scheduler, **more)
    if resources is not None:
        made["spec"]["containers"][0]["resources"] = resources
    return made


def with_port(made):
    made["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return made


def owned(made, kind, owner):
    reference = {"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": f"uid-{owner}"}
    made["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return made


def running(made, on):
    made["metadata"] |= {"uid": f"uid-{made['metadata']['name']}", "resourceVersion": "1"}
    made["spec"] = {"priority": 0, "tolerations": BRIEF_OUTAGES, **made["spec"], "nodeName": on}
    return made | {"status": {"phase": "Running", "conditions": [READY]}}


def replicas_on(nodes, name="web", **more):
    """The running pods of the Deployment `name`, one for each entry of `nodes`."""
    labels = {"app": name, "pod-template-hash": "5d8f"}
    pods = [pod(f"{name}-5d8f-{i}", labels=labels, **more) for i in range(len(nodes))]
    pods = [owned(made, "ReplicaSet", f"{name}-5d8f") for made in pods]
    return list(map(running, pods, nodes))


def workload(kind, template, replicas=None, **spec):
    made = deployment(template, replicas) | {"kind": kind}
    if replicas is None:
        del made["spec"]["replicas"]
    if kind == "Job":
        made["apiVersion"] = "batch/v1"
        del made["spec"]["selector"]
    made["spec"] |= spec
    return made


def zoned(name, zone=None, cpu="4"):
    return node(name, cpu=cpu, labels={ZONE: zone or name})


def tainted(made, key="team", value="data", effect="NoSchedule"):
    return made | {"spec": {"taints": [{"key": key, "value": value, "effect": effect}]}}


def one_of(key, *values):
    return {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}


def apart(key=HOST, app="web"):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    return {"podAntiAffinity": {REQUIRED: [term]}}


def spread(key=ZONE, when="DoNotSchedule", **more):
    selector = {"labelSelector": {"matchLabels": {"app": "web"}}}
    return [{"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": when, **selector, **more}]


def storage_class(provisioner="disk.example.com", **more):
    fields = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer", **more}
    return obj("storage.k8s.io/v1", "StorageClass", "local", **fields)


def volume(name, key, value, size="10Gi"):
    spec = {
        "storageClassName": "local",
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": size},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [one_of(key, value)]}},
    }
    return obj("v1", "PersistentVolume", name, spec=spec, status={"phase": "Available"})


def bind(claim, to):
    claim["spec"]["volumeName"] = to["metadata"]["name"]
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    to["spec"]["claimRef"] = {"namespace": "default", "name": claim["metadata"]["name"]}
    return [each | {"status": {"phase": "Bound"}} for each in (claim, to)]


def budget(app="web", **spec):
    selector = {"matchLabels": {"app": app}}
    return obj("policy/v1", "PodDisruptionBudget", app, spec={"selector": selector, **spec})


def quota(hard, **spec):
    return obj("v1", "ResourceQuota", "team", spec={"hard": hard, **spec})
