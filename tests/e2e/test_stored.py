"""What each release stored still opens, and means the same. The samples are never edited."""

import pytest
import yaml

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab import ROOT
from tests.lab.devices import claiming, request, template

STORED = ROOT / "tests/stored"
# Each release's folder has what is new in it. federation/reconcile/stored_test.cc reads the rest.
FIRST, SECOND = STORED / "0.1.0", STORED / "0.2.0"


def test_a_snapshot_with_its_annotations_under_a_configuration(cli):
    files = ("-f", FIRST / "snapshot.json", "--config", FIRST / "configuration.yaml")
    answer = cli.explain("train", *files, status=0)
    refusing = {n["name"]: [r["plugin"] for r in n["reasons"]] for n in answer["nodes"]}
    assert refusing["linked"] == []
    assert "GpuLocality" in refusing["broken-pairs"]
    assert o.placed(cli.simulate(*files)) == {"train": "linked"}


def test_policies_and_members(cli):
    assert h.splits(cli, "-f", FIRST / "hub.yaml") == {
        "api": {"east": 6, "west": 2},
        "web": {"east": 2, "west": 4},
        "cache": {"east": 1, "west": 1},
    }


def test_overrides(cli):
    cli.text("plan", "-f", FIRST / "hub.yaml", "--render", "out")
    sent = (yaml.safe_load(path.read_text()) for path in (cli.dir / "out/west").iterdir())
    assert {h.container(copy)["image"] for copy in sent} == {"api:1", "web:2", "cache:2"}


def test_the_gates_rules(cli):
    files = ("-f", FIRST / "hub.yaml", "--rules", FIRST / "rules.yaml")
    findings = cli.json("lint", *files, status=1)["findings"]
    assert {f["rule"] for f in findings if f["severity"] == "error"} == {"gate", "protected-label"}


@pytest.mark.parametrize("release", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_the_api_server_takes_every_field(unjoined, release):
    unjoined.hub.kubectl(
        "apply", "--dry-run=server", "--validate=strict", "-f", release / "hub.yaml"
    )


def test_an_extended_profile_with_samples_a_record_and_a_pod_kind(cli):
    files = ("-f", SECOND / "snapshot.json", "--config", SECOND / "configuration.yaml")
    scores = {n["name"]: n["scores"] for n in cli.explain("web", *files, status=0)["nodes"]}
    assert {name: each["LoadAware"] for name, each in scores.items()} == {
        "node-4": 400,
        "node-3": 50,
    }
    assert "ImageLocality" not in scores["node-4"]
    then = cli.explain("bound", *files, status=0)["decision"]["nodes"]
    assert [(n["name"], n["total"]) for n in then] == [
        ("node-4", 652),
        ("node-3", 646),
        ("node-2", 634),
    ]
    spec = {"size": 2, "resources": {"requests": {"cpu": "1"}}}
    broker = {"apiVersion": "queue.example.com/v1", "kind": "Broker", "metadata": {"name": "mq"}}
    assert len(o.placed(cli.simulate(*files, [broker | {"spec": spec}]))) == 3


def test_a_snapshot_with_an_allocated_claim(cli):
    two = template("two", request(2))
    waiting = [claiming(name, two) for name in ("fits", "left-over")]
    answer = cli.simulate("-f", SECOND / "devices.json", waiting, status=1)
    assert [each["devices"] for each in answer["placed"]] == [
        ["gpu.nvidia.com/gpu-1/gpu-1", "gpu.nvidia.com/gpu-1/gpu-3"]
    ]


def test_cluster_scoped_and_staged_policies(cli):
    assert h.splits(cli, "-f", SECOND / "hub.yaml") == {
        "web": {"east": 3, "west": 1},
        "api": {"west": 2},
    }
    cli.text("plan", "-f", SECOND / "hub.yaml", "--render", "out")
    sent = (yaml.safe_load(path.read_text()) for path in (cli.dir / "out/west").iterdir())
    assert {h.container(copy)["image"] for copy in sent} == {"web:2"}
