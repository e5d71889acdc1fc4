"""A short run of what `make differential` does at length."""

import pytest

from tests.differential import allocating
from tests.differential.run import run
from tests.lab import ROOT
from tests.lab.scheduler import minor_version


def test_explain_agrees_with_kube_scheduler():
    tally = run(pods=300, seed=1, per_cluster=50, keep=ROOT / "build/differential")
    assert tally.counts["pods"] == 300
    assert tally.differences == []
    assert tally.blind_spots() == []


def test_first_fit_agrees_with_kube_scheduler():
    if minor_version() < 34:
        pytest.skip("DRA needs Kubernetes 1.34")
    tally = allocating.run(pods=90, seed=2, keep=ROOT / "build/differential")
    assert tally.differences == []
    assert tally.blind_spots() == []
