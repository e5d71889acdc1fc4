"""Preempt keeps only the nodes on which evicting would help."""

import pytest

from tests.lab.extender import meta_victims
from tests.lab.objects import GPU_LINK, gpu_node, pod, priority_class, with_uid
from tests.lab.placement import wait_node

NODES = [gpu_node("pcie", 2, island=1), gpu_node("mesh", 2, island=2)]
ON_PCIE = with_uid(pod("on-pcie", gpus=2, nodeName="pcie"))
ON_MESH = with_uid(pod("on-mesh", gpus=2, nodeName="mesh"))
BYSTANDER = with_uid(pod("bystander", nodeName="mesh"))


def train(**spec):
    return pod("train", scheduler="berth-gpu", gpus=2, annotations={GPU_LINK: "nvlink"}, **spec)


@pytest.fixture
def extender(serve, mode):
    return serve([*NODES, ON_PCIE, ON_MESH, BYSTANDER], "--mode", mode).extender


def test_a_node_that_would_still_be_refused_is_vetoed(extender):
    kept = extender.preempt(with_uid(train()), {"pcie": [ON_PCIE], "mesh": [ON_MESH]})
    assert kept == meta_victims({"mesh": [ON_MESH]})


@pytest.mark.parametrize("victims", [[BYSTANDER], []], ids=["the wrong victim", "no victim"])
def test_victims_that_free_too_little_are_spared(extender, victims):
    assert extender.preempt(with_uid(train()), {"mesh": victims}) == {}


def test_whole_victims_are_answered_with_their_uids(extender):
    victims = {
        "pcie": {"Pods": [ON_PCIE], "NumPDBViolations": 0},
        "mesh": {"Pods": [ON_MESH], "NumPDBViolations": 1},
    }
    arguments = {
        "Pod": with_uid(train()),
        "NodeNameToVictims": victims,
        "NodeNameToMetaVictims": None,
    }
    assert extender.call("preempt", arguments)["NodeNameToMetaVictims"] == {
        "mesh": {"Pods": [{"UID": "uid-on-mesh"}], "NumPDBViolations": 1}
    }


def test_kube_scheduler_evicts_only_where_berth_would_accept_the_pod(api, schedule, mode):
    api.create_all([*NODES, priority_class("middling", 10), priority_class("high", 1000)])
    # Left alone, kube-scheduler would pick the victim of lower priority.
    api.create(pod("on-pcie", gpus=2, nodeName="pcie"))
    api.create(pod("on-mesh", gpus=2, nodeName="mesh", priorityClassName="middling"))
    schedule(mode)

    assert wait_node(api, api.create(train(priorityClassName="high"))) == "mesh"
    assert {p["metadata"]["name"] for p in api.items("Pod")} == {"on-pcie", "train"}
