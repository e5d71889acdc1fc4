"""The shipped kube-scheduler configuration, and what happens when Berth is not there."""

import socket

import pytest

from tests.lab.objects import node, pod
from tests.lab.placement import node_of, per_node, wait_bound, wait_node, wait_refusal
from tests.lab.scheduler import STOCK, shipped_config, stock_config
from tests.lab.wait import wait_for


@pytest.fixture
def dead_url():
    """A port that is ours, and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def test_the_shipped_configuration_avoids_the_known_traps():
    config = shipped_config()
    (extender,) = config["extenders"]
    assert extender["nodeCacheCapable"] is True
    assert not extender.get("ignorable"), "a Bind that Berth refuses would be bound anyway"
    for verb in ("filter", "prioritize", "bind", "preempt"):
        assert extender[f"{verb}Verb"] == verb
    names = {profile["schedulerName"] for profile in config["profiles"]}
    assert names == {"berth", "berth-binpack", "berth-gpu", "berth-dra"}


# https://github.com/kubernetes/kubernetes/issues/141781
def test_the_emptier_node_wins(api, schedule, mode):
    api.create_all([node("a", cpu="4"), node("b", cpu="4"), pod("busy", cpu="3", nodeName="a")])
    # One pod could land on b by chance.
    api.create_all(pod(f"web-{i}", cpu="500m", labels={"app": "web"}) for i in range(5))
    berth = schedule(mode)

    assert per_node(wait_bound(api, 5, labels="app=web")) == {"b": 5}
    assert "nodeCacheCapable" not in berth.process.log()


def test_the_binpack_profile_prefers_the_fuller_node(api, schedule, mode):
    api.create_all(
        [*(node(name, cpu="4") for name in "abcdef"), pod("busy", cpu="1", nodeName="a")]
    )
    api.create_all(pod(f"job-{i}", scheduler="berth-binpack", cpu="1") for i in range(3))
    schedule(mode)
    assert per_node(wait_bound(api, 4)) == {"a": 4}


# https://github.com/kubernetes/kubernetes/issues/141781
def test_whole_nodes_work_but_draw_a_warning(cluster, api, mode):
    api.create_all([node("a"), node("b")])
    berth = cluster.start_berth("--mode", mode)
    cluster.start_scheduler(shipped_config(berth.url, nodeCacheCapable=False))

    wait_node(api, api.create(pod("web")))
    assert any(e["level"] == "warning" and "nodeCacheCapable" in str(e) for e in berth.events())


# https://github.com/kubernetes/kubernetes/issues/122494
def test_a_pod_bound_behind_berths_back_is_counted(cluster, api, dead_url):
    api.create(node("a", cpu="4"))
    probe = api.create(pod("probe", cpu="3", schedulingGates=[{"name": "example.com/never"}]))
    del probe["spec"]["schedulingGates"]  # Only the stored pod is held back; Berth heeds gates too.
    berth = cluster.start_berth("--mode", "advise")
    assert berth.extender.passing(probe, ["a"]) == ["a"]
    cluster.start_scheduler(shipped_config(dead_url, ignorable=True))

    assert wait_node(api, api.create(pod("web", cpu="3"))) == "a"
    wait_for(lambda: not berth.extender.passing(probe, ["a"]), "Berth to count the pod")
    assert berth.metric("berth_calls_total", verb="bind") == 0


# https://github.com/kubernetes/kubernetes/issues/91489
def test_berths_own_pod_can_be_scheduled_while_berth_is_down(cluster, api, dead_url):
    config = shipped_config(dead_url)
    assert STOCK not in [profile["schedulerName"] for profile in config["profiles"]]
    api.create(node("a"))
    cluster.start_scheduler(config)
    cluster.start_scheduler(stock_config())
    web = api.create(pod("web"))
    wait_refusal(api, web, "SchedulerError")

    assert wait_node(api, api.create(pod("berth", scheduler=STOCK))) == "a"
    assert node_of(api.get(web)) == ""


def test_a_pod_of_a_profile_that_berth_does_not_know_is_bound(cluster, api):
    api.create_all([node("a"), node("b")])
    berth = cluster.start_berth()
    cluster.start_scheduler(shipped_config(berth.url) | {"profiles": [{"schedulerName": "other"}]})

    wait_node(api, api.create(pod("web", scheduler="other")))
    wait_for(lambda: berth.metric("berth_calls_total", verb="bind"), "the bind to be counted")
