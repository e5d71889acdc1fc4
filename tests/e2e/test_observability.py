"""Metrics and logs."""

import json

from tests.lab.extender import send
from tests.lab.objects import GPU_LINK, gpu_node, pod, with_uid

NODES = [gpu_node("mesh", 2, island=2), *(gpu_node(f"pcie-{i}", 2, island=1) for i in range(2))]
NAMES = [node["metadata"]["name"] for node in NODES]
TRAIN = with_uid(pod("train", gpus=2, annotations={GPU_LINK: "nvlink"}))


def test_metrics_follow_a_pod_through_its_calls(serve):
    berth = serve(NODES)
    assert berth.extender.passing(TRAIN, NAMES) == ["mesh"]
    assert berth.metric("berth_bookings") == 1
    assert berth.metric("berth_refusals_total", plugin="GpuLocality") == 2
    assert berth.metric("berth_refusals_total") == 2
    assert berth.metric("berth_plugin_seconds_count", plugin="GpuLocality") >= 1

    berth.extender.prioritize(TRAIN, NAMES)
    berth.extender.preempt(TRAIN, {})
    assert berth.extender.bind(TRAIN, "mesh") == ""
    assert berth.metric("berth_bookings") == 0
    for verb in ("filter", "prioritize", "preempt", "bind"):
        assert berth.metric("berth_calls_total", verb=verb, transport="http") == 1
        assert berth.metric("berth_call_seconds_count", verb=verb) == 1


def test_pending_pods_are_counted_by_profile(serve):
    gated = pod("gated", schedulingGates=[{"name": "quota"}])
    others = [pod("other", schedulerName="default-scheduler"), pod("placed", nodeName="pcie-0")]
    berth = serve([*NODES, TRAIN, *map(with_uid, [pod("web"), gated, *others])])
    assert berth.metric("berth_pending_pods", profile="berth") == 2
    assert berth.extender.bind(TRAIN, "mesh") == ""
    assert berth.metric("berth_pending_pods") == 1
    assert 'berth_pending_pods{profile="berth-gpu"} 0' in berth.probe("/metrics").body.decode()


def test_a_bad_request_is_counted_apart(serve):
    berth = serve(NODES)
    berth.extender.filter(TRAIN, NAMES)
    send(berth.addresses["http"], "POST", "/filter", b"hello")
    lines = berth.probe("/metrics").body.decode().splitlines()
    counted = [line for line in lines if line.startswith("berth_calls_total{")]
    assert sum(line.endswith(" 1") for line in counted) == 2


def test_gauges_and_the_wake_counter_exist_from_the_start(serve):
    text = serve(NODES).probe("/metrics").body.decode()
    for name in ("berth_bookings", "berth_wakes_total", "berth_cache_age_seconds"):
        assert f"\n{name} " in text


def test_every_log_line_is_json_up_to_a_clean_exit(serve):
    berth = serve(NODES, "--log-level", "debug")
    berth.extender.filter(with_uid(pod('a "quoted"\nname')), NAMES)
    send(berth.addresses["http"], "POST", "/filter", b'\xff"\n')
    berth.process.popen.terminate()

    assert berth.process.popen.wait(30) == 0
    for line in berth.process.log().splitlines():
        assert json.loads(line).keys() >= {"time", "level", "event"}
