"""The example policies that are kept beside the repository work as written."""

import pytest

from tests.e2e import hub as h
from tests.e2e.offline import cli_fixture  # noqa: F401

pytestmark = pytest.mark.skipif(
    not h.SHARED_CASES.is_dir(), reason="../shared/cases/federation is absent"
)


def example(name):
    return f"--filename={h.SHARED_CASES / name}.yaml"


def test_capacity(cli):
    assert h.split(h.plan(cli, example("rsp-capacity"))) == {"a": 6, "b": 2, "c": 2}
    tight = h.plan(cli, example("rsp-capacity"), "--capacity=a=5,b=3,c=2")
    assert h.split(tight) == {"a": 5, "b": 3, "c": 2}
    assert cli.json("lint", example("rsp-capacity")) == {"findings": []}


def test_inline_template(cli):
    out = h.rendered(cli, example("rsp-inline-template"))
    assert {name: out[name]["Deployment"]["spec"]["replicas"] for name in out} == {"a": 6, "b": 4}


def test_spread(cli):
    regions = {"a": "us-east", "b": "us-east", "c": "us-east", "d": "eu-west", "e": "ap-south"}
    clusters = [h.member(n, {"region": r, "kubernetes.io/region": r}) for n, r in regions.items()]
    clusters.append(h.member("f", {"region": "eu-west"}))
    answer = h.plan(cli, example("policy-spread"), clusters)
    assert h.split(answer) == {"a": 1, "b": 1, "c": 1, "d": 3}
    (finding,) = cli.json("lint", example("policy-spread"), clusters)["findings"]
    assert "cluster f lacks the label kubernetes.io/region" in finding["message"]


def test_mistakes(cli):
    findings = cli.json("lint", example("rsp-mistakes"), status=1)["findings"]
    assert [(each["rule"], each["line"]) for each in findings] == [
        ("total-replicas", 7),
        ("weight-zero", 14),
        ("selector-excludes-listed", 15),
    ]
