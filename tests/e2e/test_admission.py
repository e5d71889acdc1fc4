"""kubectl against a real API server, which calls the shipped webhook configuration over TLS."""

import base64
import copy
import json

import pytest
import yaml

from tests.e2e import hub as h
from tests.e2e.federating import POLICY, RSP, pod_uids, removals, wait_gone, wait_settled
from tests.lab import ROOT
from tests.lab.api import ApiError, collection
from tests.lab.chart import shipped
from tests.lab.pod import find
from tests.lab.site import run
from tests.lab.wait import wait_for

CONFIGURATION = "ValidatingWebhookConfiguration"
PAYMENTS = {"data-class": "payments"}


def sound(name="web"):
    return h.preference(2, name, clusters=[h.share("a", most=4)])


def unsound(name="web"):
    return h.preference(2, name, clusters=[h.share("a", 0), h.share("b", least=2, most=1)])


class Webhook:
    def __init__(self, federation):
        self.hub = federation.hub
        self.certificate = self.hub.sandbox.write("tls.crt", "")
        self.key = self.hub.sandbox.write("tls.key", "")
        self.issue()
        self.controller = federation.start(
            f"--tls-cert-file={self.certificate}",
            f"--tls-key-file={self.key}",
            f"--rules={ROOT / 'manifests/gate/rules.yaml'}",
        ).wait_ready()

    def issue(self):
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=berth"]
        address = "subjectAltName=IP:127.0.0.1"
        run("openssl", *request, "-addext", address, "-out", self.certificate, "-keyout", self.key)

    def register(self):
        configuration = copy.deepcopy(find(shipped("federation"), CONFIGURATION, "berth"))
        for webhook in configuration["webhooks"]:
            webhook["clientConfig"] = {
                "url": f"https://{self.controller.addresses['webhook']}/validate",
                "caBundle": base64.b64encode(self.certificate.read_bytes()).decode(),
            }
        self.apply(configuration)

    def apply(self, *objects, status=0):
        return self.hub.kubectl("apply", "-f-", stdin=yaml.safe_dump_all(objects), status=status)

    def objection(self, obj):
        """Why the hub would refuse to create it, if it would."""
        try:
            path = collection(obj["kind"], self.hub.namespace)
            self.hub.api.request("POST", f"{path}?dryRun=All", obj)
        except ApiError as error:
            return str(error)
        return ""

    def is_asked(self):
        return "weight-zero" in self.objection(unsound("probe"))

    def deploy(self):
        """Once the controller has acted on the two, the webhook has seen them too."""
        self.apply(h.app("web", 0), sound())
        wait_for(lambda: self.hub.get(RSP, "web").get("status", {}).get("placed"), "a plan")


@pytest.fixture
def webhook(federation):
    webhook = Webhook(federation)
    webhook.register()
    try:
        wait_for(webhook.is_asked, "the hub to call the webhook")
        yield webhook
    finally:
        federation.hub.delete(CONFIGURATION, "berth")
        wait_for(lambda: not webhook.objection(unsound("probe")), "the hub to forget the webhook")


def test_apply_prints_every_error_and_stores_nothing(webhook):
    printed = webhook.apply(unsound(), status=1)
    assert "[weight-zero]" in printed
    assert "[min-above-max]" in printed
    assert not webhook.hub.get(RSP, "web")


def test_a_policy_may_come_before_its_workload_and_its_clusters(federation, webhook):
    printed = webhook.apply(h.preference(2, clusters=h.weights(a=1, later=1)))
    warnings = [line for line in printed.splitlines() if line.startswith("Warning: ")]
    assert {line.split()[-1] for line in warnings} == {"[unknown-target]", "[unknown-cluster]"}
    assert "Warning" not in webhook.apply(h.app("web", 0), h.app("ordinary"))
    federation.wait_ready(a=2)


def test_relabelling_a_workload_does_not_get_round_the_gate(webhook):
    webhook.deploy()
    printed = webhook.apply(h.app("web", 0, labels=PAYMENTS), status=1)
    assert "payments-stay-compliant" in printed
    assert "created" in webhook.apply(h.app("not-federated", labels=PAYMENTS))


def test_kubectl_scale_is_checked(webhook):
    webhook.deploy()
    printed = webhook.hub.kubectl("scale", "rsp/web", "--replicas=5", status=1)
    assert "[maximums-below-total]" in printed
    webhook.hub.kubectl("scale", "rsp/web", "--replicas=4")
    assert webhook.hub.get(RSP, "web")["spec"]["totalReplicas"] == 4


def test_a_clusters_annotations_are_checked(webhook):
    cluster = h.member("d", annotations={"berth.dev/hedroom": "x"})
    assert "berth.dev/headroom" in webhook.apply(cluster, status=1)


def test_the_controller_makes_and_removes_its_results(federation, webhook):
    webhook.deploy()
    wait_settled(federation)
    assert webhook.hub.get("FederatedDeployment", "web")
    webhook.hub.delete(RSP, "web")
    wait_gone(webhook.hub, RSP)
    federation.wait_ready()


def test_a_dead_webhook_blocks_only_edits_of_policies(federation, webhook):
    webhook.deploy()
    hub = webhook.hub
    federation.stop()
    assert "failed calling webhook" in webhook.apply(sound("other"), status=1)
    label = json.dumps({"metadata": {"labels": {"berth.dev/hub": "x"}}})
    assert "failed calling" in hub.kubectl(
        "patch", "rsp/web", "--type=merge", "-p", label, status=1
    )

    webhook.apply(h.app("ordinary"))
    hub.kubectl("scale", "rsp/web", "--replicas=3")
    federation.patch_cluster("a", {"metadata": {"labels": {"tier": "gold"}}})
    hub.patch(RSP, "web", {"metadata": {"finalizers": ["example.com/hold"]}})
    hub.delete(RSP, "web")
    hub.patch(RSP, "web", {"metadata": {"finalizers": None}})
    assert not hub.get(RSP, "web")


def test_a_new_certificate_is_served_without_a_restart(webhook):
    webhook.issue()
    webhook.register()

    def served():
        events = {event["event"] for event in webhook.controller.events()}
        return webhook.is_asked() and "reloaded the certificate" in events

    wait_for(served, "the hub to connect with the new authority")
    assert "[weight-zero]" in webhook.apply(unsound(), status=1)


def test_a_renamed_policy_hands_its_workload_over_untouched(federation, webhook):
    old = h.policy(clusters=h.weights(a=1, c=1))
    webhook.apply(h.app(replicas=2), old)
    wait_settled(federation, kind=POLICY)
    pods = pod_uids(federation)

    assert "[two-policies]" in webhook.apply(old | {"metadata": {"name": "web2"}})
    webhook.hub.kubectl("delete", "propagationpolicy", "web", "--timeout=30s")
    wait_settled(federation, "web2", POLICY)
    assert pod_uids(federation) == pods
    assert removals(webhook.controller) == set()


def test_a_closer_policy_is_accepted_beside_a_default_one_and_wins(federation, webhook):
    default = h.policy("default", clusters=h.weights(a=1, c=1))
    del default["spec"]["resourceSelectors"][0]["name"]
    webhook.apply(default, h.policy(clusters=h.weights(b=1)), h.app(replicas=2))
    federation.wait_ready(b=2)


def test_a_tenant_selects_only_the_kinds_that_they_may_create(webhook):
    hub = webhook.hub
    resources = "--resource=propagationpolicies,overridepolicies,cronjobs"
    hub.kubectl("create", "role", "tenant", "--verb=create", resources)
    hub.kubectl("create", "rolebinding", "tenant", "--role=tenant", "--user=tenant")

    def create(policy, kind, status):
        policy["spec"]["resourceSelectors"] = [{"kind": kind}]
        flags = ("--as=tenant", "--validate=false", "--dry-run=server", "-f-")
        return hub.kubectl("create", *flags, stdin=yaml.safe_dump(policy), status=status)

    create(h.policy(), "CronJob", 0)
    assert "only a user who may create a Role" in create(h.policy(), "Role", 1)
    assert "may create a NetworkPolicy" in create(h.override({}, plaintext=[]), "NetworkPolicy", 1)
    assert "ClusterPropagationPolicy" in create(h.policy(), "ClusterRole", 1)
    assert "only an administrator" in create(h.override({}, plaintext=[]), "Role", 1)
