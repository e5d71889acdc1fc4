"""join, unjoin and get, with no controller running."""

import base64
import json
import socket
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.e2e import hub as h
from tests.lab.api import Api, ApiError, collection
from tests.lab.berth import binary
from tests.lab.control_plane import write_kubeconfig
from tests.lab.federation import SYSTEM
from tests.lab.objects import pod
from tests.lab.site import run
from tests.lab.wait import wait_for

PARTS = ("ServiceAccount", "Secret", "ClusterRole", "ClusterRoleBinding")


def named(kind, name):
    return {"kind": kind, "metadata": {"name": name, "namespace": SYSTEM}}


def account_of(hub):
    return "berth-hub-" + hub.get("Namespace", "kube-system")["metadata"]["uid"]


def account_parts(site, hub):
    """The version of each part of the hub's account in `site`."""
    found = (obj for kind in PARTS for obj in site.api.items(kind, namespace=SYSTEM))
    name = account_of(hub)
    return {
        obj["kind"]: obj["metadata"]["resourceVersion"]
        for obj in found
        if obj["metadata"]["name"] == name
    }


def registered(hub):
    found = (o for kind in ("KubeFedCluster", "Secret") for o in hub.api.items(kind, "", SYSTEM))
    return {obj["metadata"]["name"]: obj["metadata"]["resourceVersion"] for obj in found}


def access(site):
    return json.loads(site.kubeconfig.read_text())["clusters"][0]["cluster"]


def as_hub(hub, name, site):
    """A client of `site` with the token that the hub holds."""
    secret = hub.api.get(named("Secret", f"{name}-token"))
    token = base64.b64decode(secret["data"]["token"]).decode()
    cluster = access(site)
    return closing(
        Api(urlsplit(cluster["server"]).port, Path(cluster["certificate-authority"]), token)
    )


def allowed(api, method, kind, name=""):
    """RBAC answers before anything is looked up, so the object need not exist."""
    try:
        body = {} if method in ("POST", "PATCH") else None
        api.request(method, f"{collection(kind)}/{name}".rstrip("/"), body)
    except ApiError as error:
        return error.status not in (401, 403)
    return True


def get(federation, *arguments):
    command = [binary(), "get", *arguments, f"--kubeconfig={federation.hub.kubeconfig}"]
    return subprocess.run(command, capture_output=True, text=True, env={}, timeout=60)


def via(site):
    return f"--member-kubeconfig={site.kubeconfig}"


def test_join_registers_a_member_and_a_second_run_writes_nothing(unjoined):
    flags = ("--taint=dedicated=gpu:NoSchedule", "--taint=spot:PreferNoSchedule")
    server = access(unjoined.a)["server"]
    assert unjoined.join("a", *flags) == f"a has joined, at {server}\n"
    cluster = unjoined.cluster("a")
    assert cluster["metadata"]["finalizers"] == ["berth.dev/cleanup"]
    assert cluster["metadata"]["labels"]["region"] == "us-east"
    assert cluster["spec"]["apiEndpoint"] == server
    assert cluster["spec"]["taints"] == [
        {"key": "dedicated", "value": "gpu", "effect": "NoSchedule"},
        {"key": "spot", "value": "", "effect": "PreferNoSchedule"},
    ]
    before = registered(unjoined.hub), account_parts(unjoined.a, unjoined.hub)
    assert (set(before[0]), set(before[1])) == ({"a", "a-token"}, set(PARTS))
    unjoined.join("a", *flags)
    assert (registered(unjoined.hub), account_parts(unjoined.a, unjoined.hub)) == before
    unjoined.join("a")
    assert "taints" not in unjoined.cluster("a")["spec"]


def test_the_token_may_do_what_the_controller_needs_and_no_more(unjoined):
    unjoined.join("a")
    may = [
        *(("GET", kind) for kind in ("Node", "Pod", "ResourceQuota", "StorageClass", "Event")),
        *(("POST", kind) for kind in ("Deployment", "Namespace", "PersistentVolumeClaim")),
        *((method, "Job", "absent") for method in ("GET", "PATCH", "DELETE")),
    ]
    may_not = [
        *(("GET", kind) for kind in ("Secret", "ClusterRole", "Role")),
        *(("POST", kind) for kind in ("Secret", "Pod", "ClusterRoleBinding")),
        *(("DELETE", kind, "absent") for kind in ("Namespace", "PersistentVolumeClaim", "Pod")),
        ("PATCH", "Node", "absent"),
    ]
    with as_hub(unjoined.hub, "a", unjoined.a) as api:
        wait_for(lambda: not allowed(api, "GET", "Secret"), "an earlier role to be replaced")
        assert [request for request in may + may_not if allowed(api, *request)] == may
        unjoined.join("a", "--allow-secrets")
        wait_for(lambda: allowed(api, "GET", "Secret"), "Secrets to be granted")
        unjoined.join("a")
        wait_for(lambda: not allowed(api, "GET", "Secret"), "Secrets to be withdrawn")
        unjoined.unjoin("a", "--force")
        wait_for(lambda: not allowed(api, "GET", "Pod"), "the token to be useless")


def test_a_refused_join_makes_nothing(unjoined):
    hub, a, b = unjoined.hub, unjoined.a, unjoined.b
    unjoined.join("a")
    hub.api.create({"apiVersion": "v1", **named("Secret", "mine-token")})
    before = registered(hub), account_parts(b, hub)
    for arguments, want in [
        (("East", via(b)), "is not a name"),
        (("a", via(b)), "the name a is taken"),
        (("twin", via(a)), "already a member, as a"),
        (("twin", via(a), f"--api-endpoint={access(b)['server']}"), "already a member, as a"),
        (("mine", via(b)), "that join did not make"),
        (("b", via(b), "--label=region"), "--label"),
        (("b", via(b), "--taint=a=b:NoShedule"), 'did you mean "NoSchedule"'),
        (("b", via(b), "--api-endpoint=http://b.invalid"), "must be an https URL"),
    ]:
        assert want in unjoined.berth("join", *arguments, status=2)
    bare_hub = f"--kubeconfig={a.kubeconfig}"
    assert "manifests/crds/" in run(binary(), "join", "b", via(b), bare_hub, status=2)
    assert (registered(hub), account_parts(b, hub)) == before
    assert account_parts(b, a) == {}


def test_an_endpoint_that_only_the_hub_can_reach_is_a_warning(unjoined):
    endpoint = access(unjoined.b)["server"]  # Its certificate is not a's, so no token is sent.
    assert "--api-endpoint fails from here" in unjoined.join("a", f"--api-endpoint={endpoint}")
    assert unjoined.cluster("a")["spec"]["apiEndpoint"] == endpoint


def test_a_hub_without_a_token_controller_joins_itself_with_a_token_that_expires(unjoined):
    hub = unjoined.hub
    assert "its token expires at 2" in unjoined.berth("join", "self", via(hub))
    assert get(unjoined, "pods").returncode == 0
    unjoined.berth("unjoin", "self", via(hub), "--force")
    assert (registered(hub), account_parts(hub, hub)) == ({}, {})


def test_two_hubs_do_not_share_an_account(unjoined):
    a, other = unjoined.a, unjoined.c
    definition = "kubefedclusters.core.kubefed.io"
    other.api.create(
        unjoined.hub.get("CustomResourceDefinition", definition)
        | {"metadata": {"name": definition}}
    )
    other_hub = f"--kubeconfig={other.kubeconfig}"
    try:
        other.kubectl("wait", f"crd/{definition}", "--for=condition=Established")
        unjoined.join("a")
        ours = account_parts(a, unjoined.hub)
        run(binary(), "join", "a", via(a), other_hub)
        assert set(account_parts(a, other)) == set(PARTS)
        run(binary(), "unjoin", "a", via(a), other_hub, "--force")
        assert (account_parts(a, other), account_parts(a, unjoined.hub)) == ({}, ours)
    finally:
        other.delete("CustomResourceDefinition", definition)


def test_unjoin_says_what_it_waits_for_and_goes_on_when_run_again(unjoined):
    hub, a = unjoined.hub, unjoined.a
    unjoined.join("a")
    made = {"apiVersion": "types.kubefed.io/v1beta1", "kind": "FederatedDeployment"}
    hub.create(made | {"metadata": {"name": "web"}})
    problems = [
        {"reason": "MoveBlocked", "cluster": "a", "message": "no room elsewhere"},
        {"reason": "MoveBlocked", "cluster": "b", "message": "not this one"},
    ]
    status = {"clusters": [{"name": "a", "replicas": 2}], "problems": problems}
    hub.patch("FederatedDeployment", "web", {"status": status}, "status")
    assert unjoined.berth("unjoin", "a", via(a), "--timeout=1ms", status=1).splitlines()[:-1] == [
        "a has not left after 1ms:",
        "  no `berth federate` holds the Lease berth-federate",
        f"  FederatedDeployment {hub.namespace}/web has 2 replicas there",
        f"  FederatedDeployment {hub.namespace}/web: MoveBlocked: no room elsewhere",
    ]
    assert (set(registered(hub)), set(account_parts(a, hub))) == ({"a", "a-token"}, set(PARTS))
    assert "is leaving" in unjoined.berth("join", "a", via(a), status=2)

    unjoined.patch_cluster("a", {"metadata": {"finalizers": None}})  # As the controller would.
    assert account_of(hub) in unjoined.berth("unjoin", "a")
    assert (registered(hub), set(account_parts(a, hub))) == ({}, set(PARTS))
    assert unjoined.unjoin("a") == "a has left\n"
    assert account_parts(a, hub) == {}
    assert "unknown member" in unjoined.berth("unjoin", "a", via(a), status=2)


def test_unjoin_with_the_wrong_kubeconfig_removes_nothing(federation):
    hub, b = federation.hub, federation.b
    before = registered(hub), account_parts(b, hub)
    for name, site, want in [("a", b, "leads to b"), ("x", b, "leads to b"), ("a", hub, "another")]:
        assert want in federation.berth("unjoin", name, via(site), "--force", status=2)
    assert (registered(hub), account_parts(b, hub)) == before


def test_a_dead_member_leaves_and_its_account_is_reported(unjoined):
    unjoined.join("a")
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        server = {"server": f"https://127.0.0.1:{refusing.getsockname()[1]}"}
        dead = f"--member-kubeconfig={write_kubeconfig(unjoined.a.sandbox, server, {})}"
        said = unjoined.berth("unjoin", "a", dead, "--force", status=1)
    assert registered(unjoined.hub) == {}
    (advice,) = (line.split() for line in said.splitlines() if "kubectl" in line)
    unjoined.a.kubectl(*advice[1:])
    assert account_parts(unjoined.a, unjoined.hub) == {}


def test_unjoin_keeps_a_secret_that_join_did_not_make(federation):
    member = h.member("mine")
    member["spec"]["secretRef"]["name"] = "mine-token"
    federation.hub.api.create_all([member, {"apiVersion": "v1", **named("Secret", "mine-token")}])
    assert federation.berth("unjoin", "mine") == "mine has left\n"
    assert {"mine", "mine-token"} & set(registered(federation.hub)) == {"mine-token"}


def test_get_clusters_shows_the_status(unjoined):
    unjoined.join("a", "--taint=spot:NoSchedule")
    unjoined.join("b")
    status = {
        "conditions": [{"type": "Ready", "status": "False", "message": "down\x1b[2J"}],
        "region": "us-east",
        "nodes": 3,
        "allocatable": {"cpu": "12", "memory": "48Gi"},
        "free": {"cpu": "1500m", "memory": "2147483648"},
        "observedAt": "2020-01-02T03:04:05Z",
    }
    unjoined.hub.api.patch(unjoined.cluster("a"), {"status": status}, "status")
    shown = get(unjoined, "clusters")
    a, b = (line.split() for line in shown.stdout.splitlines()[1:3])
    assert a[:-1] == ["a", "False", "us-east", "3", "1500m/12", "2Gi/48Gi", "spot:NoSchedule"]
    assert a[-1].endswith("d")
    assert b == ["b", "Unknown", *"------"]
    assert "a: down" in shown.stdout and "\x1b" not in shown.stdout
    assert "may be out of date" in shown.stderr
    first = json.loads(get(unjoined, "clusters", "-o=json").stdout)["clusters"][0]
    del status["conditions"]
    assert first.items() >= (status | {"name": "a", "ready": False}).items()


@pytest.fixture
def running(federation):
    """A pod in each member."""
    for name, member in federation.members.items():
        member.create_namespace()
        member.create(pod(f"in-{name}", scheduler="default-scheduler", labels={"app": name}))
    return federation


def test_get_pods_looks_across_the_members(running):
    def clusters(*flags):
        result = get(running, "pods", "-o=json", *flags)
        assert result.returncode == 0, result.stderr
        return "".join(found["cluster"] for found in json.loads(result.stdout)["pods"])

    here = f"--namespace={running.namespace}"
    assert (clusters(here), clusters("-A"), clusters()) == ("abc", "abc", "")
    assert (clusters(here, "-l", "app in (a, c)"), clusters(here, "--cluster=b")) == ("ac", "b")
    wait_for(lambda: running.b.ready("b"), "the pod to be ready")
    row = get(running, "pods", here, "--cluster=b").stdout.splitlines()[1].split()
    assert row[:5] + row[6:] == ["b", "in-b", "True", "Running", "0", "b-0"]
    for mistake in ("--cluster=d", "--selector=a=(b"):
        assert get(running, "pods", mistake).returncode == 2


def test_get_pods_answers_without_a_silent_member(running):
    with running.b.stalled():
        result = get(running, "pods", "-A", "-o=json", "--timeout=2s")
    answer = json.loads(result.stdout)
    assert result.returncode == 1
    assert [found["cluster"] for found in answer["pods"]] == ["a", "c"]
    assert [gap["cluster"] for gap in answer["missing"]] == ["b"]
    assert "warning: cluster b" in result.stderr
