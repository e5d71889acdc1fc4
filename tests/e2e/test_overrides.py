"""What an OverridePolicy does to each cluster's manifests, and what it may not do."""

import pytest

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.hub import app, override, policy, rendered
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab.objects import claim

CLUSTERS = h.members("cloud", east="aws", west="gcp")
WEST = {"clusterNames": ["west"]}
MAIN = "/spec/template/spec/containers/0"
CPUS = {"name": "CPUS", "value": "1"}
TEST = {"name": "TEST", "value": "yes"}


def inputs(*overrides, image="registry.example:5000/shop/web:1.0"):
    web = app(replicas=2)
    web["metadata"]["annotations"] = {"team": "shop"}
    h.container(web).update(image=image, env=[CPUS], args=["-v"])
    return [*CLUSTERS, web, policy(), *overrides]


def in_west(cli, **overriders):
    """The manifest for west, after checking that the one for east is untouched."""
    out = rendered(cli, inputs(override(WEST, **overriders)))
    assert out["east"] == rendered(cli, inputs(), into="plain")["east"]
    return out["west"]["Deployment"]


def patch(operator, path, value=None, **more):
    return [{"operator": operator, "path": path, "value": value, **more}]


def image_part(component, operator, value=""):
    return [{"component": component, "operator": operator, "value": value}]


@pytest.mark.parametrize("version", [h.OURS, h.KARMADA])
@pytest.mark.parametrize(
    "where", [WEST, {"labelSelector": o.one_of("cloud", "gcp")}, {"exclude": ["east"]}]
)
def test_clusters_are_picked_by_name_or_label(cli, version, where):
    made = override(where, version=version, imageOverrider=image_part("Tag", "replace", "2"))
    out = rendered(cli, inputs(made, image="web:1"))
    assert [h.container(out[name]["Deployment"])["image"] for name in out] == ["web:1", "web:2"]


@pytest.mark.parametrize(
    ("image", "change", "want"),
    [
        ("r.example:5000/a/web:1", ("Registry", "replace", "m.example"), "m.example/a/web:1"),
        ("r.example:5000/a/web:1", ("Registry", "remove"), "a/web:1"),
        ("a/web:1", ("Registry", "replace", "m.example"), "m.example/a/web:1"),
        ("r.example/a/web:1", ("Repository", "replace", "b/api"), "r.example/b/api:1"),
        ("r.example:5000/web", ("Tag", "replace", "2"), "r.example:5000/web:2"),
        ("web:1", ("Tag", "add", "-arm"), "web:1-arm"),
        ("web@sha256:ab12", ("Tag", "replace", "2"), "web:2"),
        ("web:1", ("Tag", "remove"), "web"),
    ],
)
def test_images(cli, image, change, want):
    out = rendered(cli, inputs(override(WEST, imageOverrider=image_part(*change)), image=image))
    assert h.container(out["west"]["Deployment"])["image"] == want


@pytest.mark.parametrize(("field", "key"), [("labels", "app"), ("annotations", "team")])
def test_labels_and_annotations(cli, field, key):
    def after(*changes):
        entries = [{"operator": operator, "value": value} for operator, value in changes]
        return in_west(cli, **{f"{field}Overrider": entries})["metadata"][field]

    assert after(("replace", {key: "x"}), ("add", {"new": "1"})) == {key: "x", "new": "1"}
    assert after(("add", {"new": "1"}), ("remove", {key: ""})) == {"new": "1"}


def test_command_and_args(cli):
    def words(operator, *value):
        return [{"containerName": "main", "operator": operator, "value": value}]

    args = words("add", "-q") + words("remove", "-v")
    main = h.container(in_west(cli, commandOverrider=words("add", "serve"), argsOverrider=args))
    assert (main["command"], main["args"]) == (["serve"], ["-q"])


def test_storage_classes_of_templates_and_of_claims(cli):
    templates = {"volumeClaimTemplates": [claim("own", "1Gi")]}
    database = app(replicas=2, kind="StatefulSet", spec=templates, claims=["common"])
    selectors = [
        h.target(kind="StatefulSet"),
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim"},
    ]
    overrides = [
        override(
            {"labelSelector": o.one_of("cloud", cloud)},
            name=cloud,
            selectors=selectors,
            storageClassOverrider=[{"from": "local", "value": name}, {"from": "x", "value": "y"}],
        )
        for cloud, name in [("aws", "gp2"), ("gcp", "pd-ssd")]
    ]
    objects = [*CLUSTERS, database, claim("common", "1Gi"), policy(kind="StatefulSet")]
    out = rendered(cli, objects + overrides)
    for cluster, want in [("east", "gp2"), ("west", "pd-ssd")]:
        (template,) = out[cluster]["StatefulSet"]["spec"]["volumeClaimTemplates"]
        assert template["spec"]["storageClassName"] == want
        assert out[cluster]["PersistentVolumeClaim"]["spec"]["storageClassName"] == want


# https://github.com/karmada-io/karmada/issues/3362
@pytest.mark.parametrize(
    ("change", "want", "warns"),
    [
        (patch("add", f"{MAIN}/env", [TEST]), [TEST], True),
        (patch("add", f"{MAIN}/env/-", TEST), [CPUS, TEST], False),
        (patch("merge", f"{MAIN}/env", [TEST]), [CPUS, TEST], False),
        (patch("merge", f"{MAIN}/env", [CPUS | {"value": "2"}]), [CPUS | {"value": "2"}], False),
        (patch("replace", f"{MAIN}/env/0", TEST), [TEST], False),
        (patch("remove", f"{MAIN}/env/0"), [], False),
        (patch("copy", f"{MAIN}/env/-", **{"from": f"{MAIN}/env/0"}), [CPUS, CPUS], False),
    ],
)
def test_add_replaces_a_list_with_a_warning_and_merge_keeps_it(cli, change, want, warns):
    assert h.container(in_west(cli, plaintext=change))["env"] == want
    objects = inputs(override(WEST, plaintext=change))
    assert ("merge" in cli.run("plan", objects, status=0).stderr) == warns
    assert ("add-replaces-list" in cli.text("lint", objects, "-o", "json")) == warns


def test_the_later_name_writes_last(cli):
    tags = [override(WEST, name=n, imageOverrider=image_part("Tag", "replace", n)) for n in "ba"]
    out = rendered(cli, inputs(*tags, image="web"))
    assert h.container(out["west"]["Deployment"])["image"] == "web:b"


@pytest.mark.parametrize(
    "change",
    [
        patch("replace", "/spec/absent", 1),
        patch("remove", f"{MAIN}/env/7"),
        patch("add", "/spec/absent/deeper", 1),
        patch("add", f"{MAIN}/image/deeper", 1),
        patch("test", f"{MAIN}/name", "other"),
    ],
)
def test_a_patch_that_fails_names_the_cluster_and_the_path(cli, change):
    objects = inputs(override(WEST, plaintext=change))
    for said in cli.error("plan", objects, "--render=out"), cli.text("lint", objects, status=1):
        assert "west" in said
        assert change[0]["path"] in said
    assert not (cli.dir / "out").exists()


@pytest.mark.parametrize(
    "change",
    [
        patch("replace", "/apiVersion", "apps/v2"),
        patch("replace", "/kind", "StatefulSet"),
        patch("replace", "/metadata/name", "other"),
        patch("add", "/metadata/namespace", "other"),
        patch("replace", "/spec/replicas", 9),
        patch("remove", "/spec/replicas"),
        patch("replace", "/metadata", {"name": "other"}),
        patch("merge", "/spec", {"replicas": 9}),
        patch("move", "/spec/minReadySeconds", **{"from": "/spec/replicas"}),
    ],
)
def test_identity_and_count_are_protected(cli, change):
    objects = inputs(override(WEST, plaintext=change))
    assert "no override may change" in cli.error("plan", objects)
    assert "no override may change" in cli.text("lint", objects, "-o", "json", status=1)
