"""The controller beside objects and kinds that it cannot read, and credentials that do not come."""

import json
import subprocess

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.faulty import TOO_DEEP, broken_longhorn, too_deep
from tests.lab import ROOT
from tests.lab.berth import binary
from tests.lab.wait import wait_for

# Its answers have expired already, so it runs for every request.
PLUGIN = """
while [ -e "$0" ]; do sleep 0.05; done
printf '{"status":{"token":"%s","expirationTimestamp":"2000-01-01T00:00:00Z"}}' "$1"
"""


def test_objects_that_are_too_deep_stop_neither_the_hub_nor_a_member(federation):
    federation.hub.create(too_deep(f.config_map("deep")))
    federation.a.create_namespace()
    federation.a.create(too_deep(o.pod("deep", cpu="63", nodeName="a-0")))
    controller = federation.start()
    f.deploy(federation, 12, a=100, b=1)
    status = f.wait_status(federation, f.shares, "its shares")
    assert f.shares(status) == {"a": 10, "b": 2}
    errors = (e for e in controller.events() if e["event"] == "cannot read an object")
    assert {(e["kind"], e["error"]) for e in errors} == {("ConfigMap", TOO_DEEP), ("Pod", TOO_DEEP)}
    assert "deep" in federation.berth("get", "pods", "-n", federation.namespace)

    prune = [binary(), "prune", "-ojson", "--kubeconfig", federation.hub.kubeconfig]
    printed = subprocess.run(prune, capture_output=True, text=True, check=True)
    assert json.loads(printed.stdout)["orphans"] == []
    assert TOO_DEEP in printed.stderr
    federation.hub.delete("ConfigMap", "deep")
    federation.a.delete("Pod", "deep")


def test_a_member_whose_optional_kind_fails_stays_ready(federation):
    with broken_longhorn(federation.a.api):
        controller = federation.start()
        f.wait_member(federation, "a")
        f.deploy(federation, 2, a=1, b=1)
        federation.wait_ready(a=1, b=1)
        warnings = (e for e in controller.events() if e["event"].startswith("going on without"))
        failing = {w["resource"] for w in warnings if "answered 503" in w["error"]}
        assert failing == {"replicas.longhorn.io"}
        conditions = federation.cluster("a")["status"]["conditions"]
        (ready,) = (c for c in conditions if c["type"] == "Ready")
        assert "replicas.longhorn.io" in ready["message"]


def test_a_leader_whose_exec_plugin_hangs_is_deposed_in_time(federation, tmp_path):
    hang = tmp_path / "hang"
    config = json.loads(federation.hub.kubeconfig.read_text())
    (user,) = config["users"]
    arguments = ["-c", PLUGIN, str(hang), user["user"]["token"]]
    version = "client.authentication.k8s.io/v1"
    user["user"] = {"exec": {"apiVersion": version, "command": "sh", "args": arguments}}
    kubeconfig = federation.hub.sandbox.write("kubeconfig", json.dumps(config))
    leader = federation.start(kubeconfig=kubeconfig)
    standby = federation.start_standby()
    f.deploy(federation, 2, a=1, b=1)
    federation.wait_ready(a=1, b=1)

    hang.touch()
    try:
        standby.wait_leading()
        assert leader.metric("berth_federation_leader") == 0
        (failure, *_) = (e for e in leader.events() if e["event"] == "cannot hold the lease")
        assert "waiting for credentials from the exec plugin sh" in failure["error"]
    finally:
        hang.unlink()
    standby.kill()
    wait_for(lambda: leader.metric("berth_federation_leader") == 1, "it to lead again")


def test_under_older_crds_it_works_and_says_what_is_off(federation):
    def has_field():
        return "moveWithoutData" in federation.hub.kubectl("get", "--raw", schemas)

    crds = ROOT / "manifests/crds"
    schemas = "/openapi/v3/apis/" + h.policy("web")["apiVersion"]
    older = "\n---\n".join(crd.read_text() for crd in crds.glob("*.yaml"))
    federation.hub.kubectl("apply", "-f-", stdin=older.replace("moveWithoutData", "other"))
    try:
        wait_for(lambda: not has_field(), "the older schemas")
        controller = federation.start()
        f.deploy(federation, 2, a=1, b=1)
        federation.wait_ready(a=1, b=1)
        (warning,) = (e for e in controller.events() if e["event"].startswith("the CRDs are older"))
        assert "moveWithoutData" in warning["off"]
    finally:
        federation.hub.kubectl("apply", "-f", crds)
        wait_for(has_field, "the current schemas")
