"""Tokens and Secret values stay out of what Berth shows, and a member has no hold on the hub."""

import base64
import json

import pytest
import yaml

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.lab.api import ApiError
from tests.lab.berth import Berth, binary
from tests.lab.federation import SYSTEM
from tests.lab.objects import node, pod
from tests.lab.site import run
from tests.lab.wait import wait_for

PASSWORD = "correct-horse-battery"
EXEC_VERSION = "client.authentication.k8s.io/v1"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def assert_hidden(shown, *secrets):
    text = json.dumps(shown)
    for secret in secrets:
        assert secret not in text
        assert encoded(secret).rstrip("=") not in text


def said_by(daemon):
    return [daemon.process.log(), daemon.probe("/metrics").body.decode()]


def all_that_is_shown(federation):
    kinds = ("Event", "KubeFedCluster", "FederatedDeployment", f.RSP)
    return [
        *said_by(federation.controllers[-1]),
        *(federation.hub.api.items(kind, namespace=None) for kind in kinds),
        federation.berth("get", "clusters", "-o", "json"),
        federation.berth("snapshot"),
    ]


def token_secret(federation, member):
    name = federation.cluster(member)["spec"]["secretRef"]["name"]
    secret = {"kind": "Secret", "metadata": {"name": name, "namespace": SYSTEM}}
    return federation.hub.api.get(secret)


def ship_a_secret(federation):
    secret = o.obj("v1", "Secret", "password", stringData={"password": PASSWORD})
    app = h.app(replicas=0, volumes=[{"name": "password", "secret": {"secretName": "password"}}])
    federation.hub.create(secret, app, f.preference(1, a=1, spec={"propagateSecrets": True}))


def test_serve_shows_neither_its_token_nor_a_pods_environment(cluster, api):
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    token = config["users"][0]["user"]["token"]
    api.create(node("a"))
    web = pod("web")
    web["spec"]["containers"][0]["env"] = [{"name": "PASSWORD", "value": PASSWORD}]
    web = api.create(web)
    berth = cluster.start_berth("--log-level=debug", kubeconfig=cluster.kubeconfig)
    assert berth.extender.passing(web, ["ghost"]) == []
    assert berth.extender.bind(web, "a") == ""

    config["users"][0]["user"]["token"] = PASSWORD
    wrong = cluster.sandbox.write("kubeconfig", yaml.safe_dump(config))
    refused = Berth(cluster.sandbox, "--kubeconfig", wrong, "--log-level=debug")
    wait_for(lambda: "Unauthorized" in refused.process.log(), "the token to be refused")
    shown = [*said_by(berth), *said_by(refused), refused.probe("/readyz").body.decode()]
    assert_hidden(shown, token, PASSWORD)


@pytest.mark.parametrize(
    "user",
    [
        f"{{token: [{PASSWORD}]}}",
        f'{{token: "{PASSWORD}\\n{PASSWORD}"}}',
        f"{{token: {PASSWORD}",
        f"{{client-certificate-data: {PASSWORD}, client-key-data: {PASSWORD}}}",
        f"{{exec: {{apiVersion: {EXEC_VERSION}, command: echo, args: [{PASSWORD}]}}}}",
    ],
    ids=["a list", "two lines", "bad YAML", "bad base64", "a bare token from a program"],
)
def test_an_error_in_a_kubeconfig_does_not_quote_the_credential(cluster, user):
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    name = config.pop("users")[0]["name"]
    text = f"{yaml.safe_dump(config)}users:\n- name: {name}\n  user: {user}\n"
    broken = cluster.sandbox.write("kubeconfig", text)
    assert_hidden(run(binary(), "snapshot", "--kubeconfig", broken, status=2), PASSWORD)


def test_federate_shows_neither_tokens_nor_what_it_ships(federation):
    joined = federation.join("a", "--allow-secrets")
    secrets = {name: token_secret(federation, name) for name in federation.members}
    tokens = [base64.b64decode(s["data"]["token"]).decode() for s in secrets.values()]
    federation.start("--log-level=debug")
    ship_a_secret(federation)
    f.wait_settled(federation)
    assert f.wait_copy(federation.a, "Secret", "password")["data"]["password"] == encoded(PASSWORD)

    for name, wrong in {"b": f"{PASSWORD}-b", "c": f"{PASSWORD} c"}.items():
        f.wait_member(federation, name)
        federation.hub.api.patch(secrets[name], {"data": {"token": encoded(wrong)}})
        f.wait_member(federation, name, value=False)
    assert_hidden([joined, *all_that_is_shown(federation)], PASSWORD, *tokens)


def test_a_members_refusal_of_a_secret_is_not_repeated(federation):
    named = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "echo"}}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["secrets"]}
    check = {
        "expression": "object.metadata.name != 'password'",
        "messageExpression": "'too weak: ' + string(object.data['password'])",
    }
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [check]}
    binding = {"policyName": "echo", "validationActions": ["Deny"]}
    echo = yaml.safe_dump_all(
        [
            named | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
            named | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
        ]
    )
    probe = o.obj("v1", "Secret", "password", stringData={"password": PASSWORD})

    def is_echoed():
        try:
            federation.a.api.request("POST", "/api/v1/namespaces/default/secrets?dryRun=All", probe)
        except ApiError as error:
            return PASSWORD in str(error) or encoded(PASSWORD) in str(error)
        return False

    federation.join("a", "--allow-secrets")
    federation.a.kubectl("apply", "-f-", stdin=echo)
    try:
        wait_for(is_echoed, "the member to quote the value")
        federation.start("--log-level=debug")
        ship_a_secret(federation)
        status = f.wait_status(federation, lambda s: s.get("problems"), "the refusal")
        assert "password" in status["problems"][0]["message"]
        f.wait_event(federation, status["problems"][0]["reason"])
        assert_hidden(all_that_is_shown(federation), PASSWORD)
    finally:
        federation.a.kubectl("delete", "-f-", stdin=echo)
        wait_for(lambda: not is_echoed(), "the policy to go")


def test_a_member_cannot_make_the_hub_run_a_command_or_read_a_file(federation):
    secret = token_secret(federation, "a")
    sandbox = federation.hub.sandbox
    token_file = sandbox.write("token", base64.b64decode(secret["data"]["token"]).decode())
    marker = sandbox.dir / "ran"
    config = yaml.safe_load(federation.a.kubeconfig.read_text())
    config["users"][0]["user"] = {
        "tokenFile": str(token_file),
        "exec": {
            "apiVersion": EXEC_VERSION,
            "command": "touch",
            "args": [str(marker)],
        },
    }
    lures = {"kubeconfig": yaml.safe_dump(config), "tokenFile": str(token_file)}
    data = {"token": None} | {key: encoded(value) for key, value in lures.items()}
    federation.hub.api.patch(secret, {"data": data})
    private = sandbox.write("private", PASSWORD)
    federation.patch_cluster("b", {"spec": {"apiEndpoint": f"file://{private}"}})
    # Were it taken as a path, this authority would be the right one.
    authority = base64.b64decode(federation.cluster("c")["spec"]["caBundle"]).decode()
    path = sandbox.write("ca.crt", authority)
    federation.patch_cluster("c", {"spec": {"caBundle": encoded(str(path))}})

    federation.start("--log-level=debug")
    for name, cause in {"a": "has no key token", "b": "https URL", "c": "certificate"}.items():
        wait_for(
            lambda n=name, c=cause: c in json.dumps(federation.cluster(n).get("status")),
            f"{name} to report: {cause}",
        )
        assert not f.holds(federation.cluster(name), "Ready")
    assert not marker.exists()
    assert_hidden(all_that_is_shown(federation), PASSWORD)
