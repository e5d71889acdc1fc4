"""What each release stored still opens, and means the same. The samples are never edited."""

import pytest
import yaml

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab import ROOT


@pytest.fixture(params=sorted((ROOT / "tests/stored").iterdir()), ids=lambda folder: folder.name)
def stored(request):
    return request.param


def test_a_snapshot_with_its_annotations_under_a_configuration(cli, stored):
    files = ("-f", stored / "snapshot.json", "--config", stored / "configuration.yaml")
    answer = cli.explain("train", *files, status=0)
    refusing = {n["name"]: [r["plugin"] for r in n["reasons"]] for n in answer["nodes"]}
    assert refusing["linked"] == []
    assert "GpuLocality" in refusing["broken-pairs"]
    assert o.placed(cli.simulate(*files)) == {"train": "linked"}


def test_policies_and_members(cli, stored):
    assert h.splits(cli, "-f", stored / "hub.yaml") == {
        "api": {"east": 6, "west": 2},
        "web": {"east": 2, "west": 4},
        "cache": {"east": 1, "west": 1},
    }


def test_overrides(cli, stored):
    cli.text("plan", "-f", stored / "hub.yaml", "--render", "out")
    sent = (yaml.safe_load(path.read_text()) for path in (cli.dir / "out/west").iterdir())
    assert {h.container(copy)["image"] for copy in sent} == {"api:1", "web:2", "cache:2"}


def test_the_gates_rules(cli, stored):
    files = ("-f", stored / "hub.yaml", "--rules", stored / "rules.yaml")
    findings = cli.json("lint", *files, status=1)["findings"]
    assert {f["rule"] for f in findings if f["severity"] == "error"} == {"gate", "protected-label"}


def test_the_api_server_takes_every_field(unjoined, stored):
    unjoined.hub.kubectl(
        "apply", "--dry-run=server", "--validate=strict", "-f", stored / "hub.yaml"
    )
