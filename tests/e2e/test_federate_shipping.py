"""What a member is sent, and how it is kept so."""

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.lab.objects import claim
from tests.lab.wait import wait_for

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def with_secret():
    secret = o.obj("v1", "Secret", "password", stringData={"password": "example"})
    volumes = [{"name": "password", "secret": {"secretName": "password"}}]
    return secret, h.app(replicas=0, volumes=volumes)


def test_what_the_pods_need_goes_where_they_run_and_nothing_else_does(federation):
    federation.start()
    app = f.configured()
    app["spec"]["template"]["spec"]["serviceAccountName"] = "runner"
    needed = [f.config_map(), o.obj("v1", "ServiceAccount", "runner"), f.service()]
    needed.append(o.budget(maxUnavailable="50%"))
    unrelated = [f.config_map("other"), f.service("other")]
    federation.hub.create(*needed, *unrelated, app, f.preference(2, a=1))
    f.wait_settled(federation)
    for obj in (*needed, app):
        kind, name = obj["kind"], obj["metadata"]["name"]
        assert federation.a.names(kind) == [name]
        assert f.HUB_LABEL in federation.a.get(kind, name)["metadata"]["labels"]
        assert federation.b.names(kind) == []

    f.edit(federation, clusters=h.weights(b=1))
    for obj in (*needed, app):
        f.wait_copy(federation.b, obj["kind"], obj["metadata"]["name"])
        f.wait_gone(federation.a, obj["kind"], obj["metadata"]["name"])


def test_a_claim_is_sent_without_its_volume_and_never_deleted(federation):
    federation.start()
    data = claim("data", "1Gi")
    data["spec"]["volumeName"] = "on-the-hub"
    # The member has no storage, so its counted room would be none.
    federation.patch_cluster("a", {"metadata": {"annotations": {"berth.dev/estimate": "false"}}})
    federation.hub.create(data, h.app(replicas=0, claims=["data"]), f.preference(1, a=1))
    assert "volumeName" not in f.wait_copy(federation.a, "PersistentVolumeClaim", "data")["spec"]
    f.wait_copy(federation.a, "Deployment")

    federation.hub.delete(f.RSP, "web")
    f.wait_gone(federation.hub, f.RSP)
    assert federation.a.names("PersistentVolumeClaim") == ["data"]
    assert (
        "deletionTimestamp" not in federation.a.get("Namespace", federation.namespace)["metadata"]
    )


def test_secrets_go_only_when_the_policy_asks(federation):
    federation.join("a", "--allow-secrets")
    federation.start()
    federation.hub.create(*with_secret(), f.preference(1, a=1))
    f.wait_settled(federation)
    assert federation.a.names("Secret") == []

    f.edit(federation, propagateSecrets=True)
    sent = f.wait_copy(federation.a, "Secret", "password")
    assert sent["data"] == federation.hub.get("Secret", "password")["data"]

    f.edit(federation, propagateSecrets=False)
    assert "Secret/password" in f.wait_problem(federation, "Orphaned")["message"]
    assert federation.a.names("Secret") == ["password"]
    federation.hub.delete(f.RSP, "web")
    f.wait_gone(federation.a, "Secret", "password")


def test_secrets_go_only_to_a_member_that_allows_them(federation):
    federation.start()
    federation.hub.create(*with_secret(), f.preference(1, b=1, spec={"propagateSecrets": True}))
    assert f.wait_problem(federation, "Forbidden")["cluster"] == "b"
    assert federation.b.names("Secret") == []


def test_what_belongs_to_the_hub_is_left_out(federation):
    federation.start()
    app = h.app(replicas=0)
    owner = {"apiVersion": "example.com/v1", "kind": "App", "name": "web", "uid": "on-the-hub"}
    app["metadata"] |= {
        "annotations": {LAST_APPLIED: "{}", "example.com/team": "shop"},
        "finalizers": ["example.com/audit"],
        "ownerReferences": [owner],
    }
    service = f.service()
    service["spec"]["clusterIP"] = "127.96.0.7"
    # The member has given that address to something else.
    taken = f.service("taken")
    taken["spec"]["clusterIP"] = "127.96.0.7"
    federation.a.create_namespace()
    federation.a.create(taken)
    federation.hub.create(app, service, f.preference(1, a=1))
    f.wait_settled(federation)

    metadata = federation.a.get("Deployment", "web")["metadata"]
    assert not {"finalizers", "ownerReferences"} & metadata.keys()
    assert LAST_APPLIED not in metadata["annotations"]
    assert metadata["annotations"]["example.com/team"] == "shop"
    assert federation.a.names("Service") == ["taken", "web"]


def test_an_override_reaches_only_its_clusters_and_ends_with_it(federation):
    federation.start()
    f.deploy(federation, 2, a=1, c=1)
    federation.wait_ready(a=1, c=1)

    def images():
        return {name: h.container(copy)["image"] for name, copy in f.copies(federation).items()}

    mirror = [{"component": "Registry", "operator": "replace", "value": "eu.example.com"}]
    europe = {"labelSelector": {"matchLabels": {"region": "eu-west"}}}
    federation.hub.create(h.override(europe, imageOverrider=mirror))
    wait_for(lambda: images() == {"a": "pause", "c": "eu.example.com/pause"}, "the override")

    federation.hub.delete("OverridePolicy", "web")
    wait_for(lambda: images() == {"a": "pause", "c": "pause"}, "the override to end")


def test_drift_is_mended_and_other_fields_are_left_alone(federation):
    federation.start()
    federation.hub.create(f.config_map(colour="blue"), f.configured(), f.preference(2, a=1))
    f.wait_settled(federation)
    a = federation.a

    def colour():
        return a.get("ConfigMap", "settings").get("data", {}).get("colour")

    a.patch("Deployment", "web", {"metadata": {"labels": {"cost": "7"}}, "spec": {"replicas": 5}})
    a.patch("ConfigMap", "settings", {"data": {"colour": "red"}})
    wait_for(
        lambda: f.asked(federation) == {"a": 2} and colour() == "blue", "the edits to be undone"
    )
    assert a.get("Deployment", "web")["metadata"]["labels"]["cost"] == "7"

    a.delete("ConfigMap", "settings")
    a.delete("Deployment", "web")
    wait_for(lambda: f.asked(federation) == {"a": 2} and colour() == "blue", "new copies")

    federation.hub.patch("ConfigMap", "settings", {"data": {"colour": "green"}})
    wait_for(lambda: colour() == "green", "the hub's edit to arrive")


def default_class(api_version, kind, annotation, **fields):
    made = o.obj(api_version, kind, "of-the-hub", **fields)
    made["metadata"]["annotations"] = {annotation: "true"}
    return made


def test_the_classes_that_the_hub_defaults_are_not_sent(federation):
    hub = federation.hub
    storage = "storageclass.kubernetes.io/is-default-class"
    ingress = "ingressclass.kubernetes.io/is-default-class"
    hub.api.create(default_class("storage.k8s.io/v1", "StorageClass", storage, provisioner="x"))
    spec = {"controller": "example.com/x"}
    hub.api.create(default_class("networking.k8s.io/v1", "IngressClass", ingress, spec=spec))

    def made(name, chosen):
        volume = claim(name, "1Gi")
        backend = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
        route = o.obj("networking.k8s.io/v1", "Ingress", name, spec=backend)
        for each, key in ((volume, "storageClassName"), (route, "ingressClassName")):
            each["spec"][key] = "of-the-hub" if chosen else None
        return volume, route

    def classes(site, name):
        volume, route = (site.get(kind, name) for kind in ("PersistentVolumeClaim", "Ingress"))
        return volume["spec"].get("storageClassName"), route["spec"].get("ingressClassName")

    def is_defaulted():
        probe = f"probe-{len(hub.names('Ingress'))}"
        hub.create(*made(probe, False))
        return probe if all(classes(hub, probe)) else None

    defaulted = wait_for(is_defaulted, "admission to see the default classes")
    hub.create(*made("chosen", True))
    policy = h.policy(clusters=h.weights(a=1))
    for kind in ("PersistentVolumeClaim", "Ingress"):
        policy["spec"]["resourceSelectors"].append({"kind": kind})
    federation.patch_cluster("a", {"metadata": {"annotations": {"berth.dev/estimate": "false"}}})
    federation.start()
    hub.create(h.app(), policy)
    federation.wait_ready(a=1)
    assert classes(federation.a, defaulted) == (None, None)
    assert classes(federation.a, "chosen") == ("of-the-hub", "of-the-hub")


def test_nothing_is_sent_without_the_overrides_that_its_policy_depends_on(federation):
    federation.start()
    f.deploy(federation, 1, a=1, spec={"dependentOverrides": ["mirror"]})
    assert 'OverridePolicy "mirror"' in f.wait_problem(federation, "Invalid")["message"]
    assert f.copies(federation) == {}

    registry = [{"component": "Registry", "operator": "replace", "value": "eu.example"}]
    federation.hub.create(h.override({}, name="mirror", imageOverrider=registry))
    f.wait_settled(federation)
    federation.hub.delete("OverridePolicy", "mirror")
    f.wait_phase(federation, "Invalid")
    revisions = federation.a.items("ReplicaSet", "app=web")
    assert [h.container(revision)["image"] for revision in revisions] == ["eu.example/pause"]


def test_an_accounts_pull_secret_goes_with_it(unjoined):
    unjoined.join("a", "--allow-secrets")
    unjoined.start()
    account = o.obj("v1", "ServiceAccount", "web", imagePullSecrets=[{"name": "pull"}])
    unjoined.hub.create(o.obj("v1", "Secret", "pull"), account)
    preference = f.preference(1, a=1, spec={"propagateSecrets": True})
    unjoined.hub.create(h.app(replicas=0, serviceAccountName="web"), preference)
    f.wait_settled(unjoined)
    assert unjoined.a.names("Secret") == ["pull"]
