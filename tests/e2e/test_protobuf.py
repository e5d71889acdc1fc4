"""Pods and nodes, which Berth watches in protobuf, decode as they do from JSON."""

import json
import re
import subprocess
from contextlib import closing

import pytest
import yaml

from tests.lab import ROOT
from tests.lab.api import path_of
from tests.lab.control_plane import ControlPlane
from tests.lab.sandbox import Sandbox

PROTO = (ROOT / "proto/kube_core.proto").read_text()
DECLARED = set(re.findall(r"(\w+) = \d+;", PROTO))
RUNTIME = {
    "metadata": {"name": "sandboxed"},
    "handler": "kata",
    "overhead": {"podFixed": {"cpu": "250m"}},
}


def fetch(api, obj, encoding):
    with closing(api.connect()) as connection:
        connection.request("GET", path_of(obj), headers=api.authorization | {"Accept": encoding})
        return connection.getresponse().read()


@pytest.fixture(scope="module")
def decoded():
    """For each object: its JSON, what its protobuf gives, and whether the two decode alike."""
    with Sandbox() as sandbox:
        api = ControlPlane(sandbox).api
        api.request("POST", "/apis/node.k8s.io/v1/runtimeclasses", RUNTIME)
        results = []
        for obj in yaml.safe_load_all((ROOT / "tests/protobuf/objects.yaml").read_text()):
            api.create(obj)
            if obj["kind"] == "Pod":
                api.patch(obj, {"status": obj.get("status", {})}, "status")
            if obj["metadata"]["name"] == "running":
                api.request("DELETE", path_of(obj))
            files = sandbox.write("object.json", ""), sandbox.write("object.pb", "")
            files[0].write_bytes(fetch(api, obj, "application/json"))
            files[1].write_bytes(fetch(api, obj, "application/vnd.kubernetes.protobuf"))
            command = ROOT / "build/tests/decode_alike", *files
            run = subprocess.run(command, capture_output=True, check=False)
            results.append(
                (json.loads(files[0].read_text()), json.loads(run.stdout), run.returncode == 0)
            )
        api.close()
        return results


def leaves(value, path=()):
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict) or not value:
        return {path: value}
    return {p: v for key, inner in value.items() for p, v in leaves(inner, (*path, key)).items()}


def test_both_encodings_decode_alike(decoded):
    assert [whole["metadata"]["name"] for whole, _, alike in decoded if not alike] == []


def test_each_field_has_its_value_in_json(decoded):
    for whole, partial, _ in decoded:
        # JSON leaves out most values that are empty.
        assert {p: v for p, v in leaves(partial).items() if v}.items() <= leaves(whole).items()


def test_the_objects_try_each_declared_field(decoded):
    seen = {key for _, partial, _ in decoded for path in leaves(partial) for key in path}
    of_other_messages = "apiVersion code continue details items object raw target typeMeta"
    not_keys_in_json = "seconds text volumeSource"
    gated = "action declaredFeatures podGroupName restartPolicyRules schedulingGroup workloadRef"
    assert DECLARED - seen == set(f"{of_other_messages} {not_keys_in_json} {gated}".split())


def test_each_field_that_the_decoders_read_is_declared():
    sources = (ROOT / f"kube/decode/{n}.cc" for n in ("common", "node", "pod", "pod_rules"))
    read = {
        key for path in sources for key in re.findall(r'(?:\[|Require\()"(\w+)"', path.read_text())
    }
    # The first is only checked, as the API server has done. The second went with Kubernetes 1.30.
    assert read - DECLARED == {"claims", "source"}
