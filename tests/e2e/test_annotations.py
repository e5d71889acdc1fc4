"""A malformed annotation costs one pod or one node, and the reason names it."""

import pytest

from tests.lab.objects import (
    GPU_LINK,
    GPU_TOPOLOGY,
    GPUS_IN_USE,
    SPREAD,
    ZONE,
    gpu_node,
    pod,
    with_uid,
)
from tests.lab.placement import wait_node, wait_refusal


@pytest.mark.parametrize(
    ("key", "value"), [(SPREAD, f"{ZONE}=zero"), (SPREAD, "not a label"), (GPU_LINK, "nvlnik")]
)
def test_on_a_pod_it_refuses_that_pod(serve, mode, key, value):
    berth = serve([gpu_node("a", 2, island=2)], "--mode", mode)
    result = berth.extender.filter(with_uid(pod("bad", gpus=2, annotations={key: value})), ["a"])

    assert (result["NodeNames"] or [], result["Error"]) == ([], "")
    assert key in result["FailedAndUnresolvableNodes"]["a"]
    assert berth.extender.passing(with_uid(pod("good", gpus=2)), ["a"]) == ["a"]


@pytest.mark.parametrize(
    ("key", "value"), [(GPU_TOPOLOGY, '{"gpus": '), (GPU_TOPOLOGY, "hello"), (GPUS_IN_USE, "0,9")]
)
def test_on_a_node_it_skips_that_node(serve, mode, key, value):
    bad = gpu_node("bad", 2, island=2)
    bad["metadata"]["annotations"][key] = value
    extender = serve([bad, gpu_node("good", 2, island=2)], "--mode", mode).extender
    train = with_uid(pod("train", gpus=2, annotations={GPU_LINK: "nvlink"}))

    assert key in extender.filter(train, ["bad"])["FailedAndUnresolvableNodes"]["bad"]
    assert extender.passing(train, ["bad", "good"]) == ["good"]
    assert extender.passing(with_uid(pod("no-gpu")), ["bad"]) == ["bad"]


def test_the_reason_reaches_the_pods_status_and_mending_it_is_enough(api, schedule):
    api.create(gpu_node("a", 2, island=2))
    schedule("decide")
    train = api.create(pod("train", gpus=2, annotations={GPU_LINK: "nvlnik"}))
    assert f"Berth GpuLocality: {GPU_LINK}" in wait_refusal(api, train)

    api.patch(train, {"metadata": {"annotations": {GPU_LINK: "nvlink"}}})
    assert wait_node(api, train) == "a"
