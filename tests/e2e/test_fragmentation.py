"""The berth-gpu profile strands few GPUs, and still yields to links and preferences."""

import pytest

from tests.bench.gpu_trace.simulated import simulate
from tests.bench.gpu_trace.workload import draw
from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab import ROOT
from tests.lab.objects import gpu_node, node, pod
from tests.lab.placement import wait_node

TRACE = ROOT.parent / "shared/data/openb"
MODEL = "nvidia.com/gpu.product"


def job(name, gpus, **more):
    return pod(name, scheduler="berth-gpu", gpus=gpus, **more)


def affinity(model):
    return {"nodeAffinity": {o.REQUIRED: {"nodeSelectorTerms": [o.one_of(MODEL, model)]}}}


# https://github.com/skypilot-org/skypilot/pull/5423
def test_single_gpu_jobs_fill_one_node_before_the_next(api, schedule, mode):
    api.create_all([node("a", gpus=4), node("b", gpus=4)])
    schedule(mode)
    nodes = [wait_node(api, api.create(job(f"job-{i}", 1))) for i in range(8)]
    assert len(set(nodes[:4])) == 1


def test_a_whole_node_is_left_for_a_large_job(cli):
    nodes = [node("a", gpus=8), node("b", gpus=4), node("c", gpus=4)]
    pods = [*(job(f"small-{i}", 1) for i in range(8)), job("large", 8)]
    assert o.placed(cli.simulate(nodes + pods))["large"] == "a"


def test_a_pod_without_gpus_leaves_cpu_beside_free_ones(cli):
    nodes = [node("a", gpus=4, cpu="32"), node("b", gpus=4, cpu="64")]
    first, *rest = (job(f"train-{i}", 1, cpu="8") for i in range(8))
    assert o.placed(cli.simulate([*nodes, first, job("etl", 0, cpu="24"), *rest]))["etl"] == "b"


@pytest.mark.parametrize("rule", [{"nodeSelector": {MODEL: "T4"}}, {"affinity": affinity("T4")}])
def test_a_scarce_model_is_kept_for_pods_that_insist_on_it(cli, rule):
    nodes = [node("a", gpus=4, labels={MODEL: "T4"}), node("b", gpus=8, labels={MODEL: "A10"})]
    first, *rest = (job(f"picky-{i}", 1, **rule) for i in range(4))
    report = cli.simulate([*nodes, first, *(job(f"any-{i}", 1) for i in range(8)), *rest])
    assert o.nodes_used(report) == ["a"] * 4 + ["b"] * 8


def test_pods_still_to_come_do_not_sway_a_choice(cli):
    nodes = [node("a", gpus=2, labels={MODEL: "T4"}), node("b", gpus=8)]
    later = job("picky", 2, nodeSelector={MODEL: "T4"})
    assert o.placed(cli.simulate([*nodes, job("any", 1), later], status=1)) == {"any": "a"}


def test_nvlink_outweighs_a_tight_fit(cli):
    # On b the pod strands a GPU, and on a it strands none.
    nodes = [gpu_node("a", 2, island=1), gpu_node("b", 3, island=3)]
    assert o.placed(cli.simulate([*nodes, job("train", 2)])) == {"train": "b"}


def test_a_preference_outweighs_a_tight_fit(cli):
    nodes = [node("a", gpus=4), node("b", gpus=7, labels={MODEL: "A10"})]
    wish = {"nodeAffinity": {o.PREFERRED: [{"weight": 1, "preference": o.one_of(MODEL, "A10")}]}}
    assert o.placed(cli.simulate([*nodes, job("train", 4, affinity=wish)])) == {"train": "b"}


@pytest.mark.skipif(not TRACE.is_dir(), reason="../shared/data/openb is absent")
@pytest.mark.parametrize(("pod_list", "least"), [("multigpu50", 99.8), ("gpuspec33", 95.0)])
def test_the_openb_trace(pod_list, least):
    assert simulate(draw(TRACE, pod_list, seed=1)) >= least
