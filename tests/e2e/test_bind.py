"""Bind against a real API server, with the test in kube-scheduler's place."""

import http.client
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.lab.objects import node, pod
from tests.lab.placement import node_of
from tests.lab.wait import wait_for


@pytest.fixture(autouse=True)
def nodes(api):
    api.create_all([node("a", cpu="4"), node("b", cpu="4")])


def test_bind_can_be_repeated_even_after_a_restart(cluster, api, mode):
    web = api.create(pod("web", cpu="3"))
    berth = cluster.start_berth("--mode", mode)
    assert berth.extender.passing(web, ["a"]) == ["a"]

    assert berth.extender.bind(web, "a") == ""
    assert berth.extender.bind(web, "a") == ""
    berth.restart()
    assert berth.wait_ready().extender.bind(web, "a") == ""
    assert berth.extender.bind(web, "b") != ""
    assert node_of(api.get(web)) == "a"


def test_a_repeat_succeeds_before_the_watch_shows_the_first(cluster, api, proxy):
    web = api.create(pod("web", cpu="3"))
    extender = cluster.start_berth(kubeconfig=proxy.kubeconfig).extender
    with proxy.dead_watches():
        assert [extender.bind(web, "a"), extender.bind(web, "a")] == ["", ""]


def test_a_pod_recreated_under_the_same_name_is_not_bound(cluster, api, proxy):
    old = api.create(pod("db-0"))
    extender = cluster.start_berth(kubeconfig=proxy.kubeconfig).extender
    extender.filter(old, ["a"])

    # Berth cannot see the change, so only the UID in the Binding protects the new pod.
    with proxy.dead_watches():
        api.delete(old)
        new = api.create(pod("db-0"))
        assert extender.bind(old, "a") != ""
    assert node_of(api.get(new)) == ""


def test_bind_without_a_booking_checks_again(cluster, api, mode):
    first, second = api.create_all([pod("first", cpu="3"), pod("second", cpu="3")])
    extender = cluster.start_berth("--mode", mode).extender

    assert extender.bind(first, "a") == ""
    assert "insufficient cpu" in extender.bind(second, "a")
    assert node_of(api.get(second)) == ""


# https://github.com/Project-HAMi/HAMi/issues/810
def test_one_slow_bind_delays_no_other(cluster, api, proxy):
    slow, *others = api.create_all(pod(name) for name in ("slow", "same-node", "other-node"))
    extender = cluster.start_berth(kubeconfig=proxy.kubeconfig).extender

    with ThreadPoolExecutor() as pool:
        with proxy.hold("/pods/slow/binding") as hold:
            pending = pool.submit(extender.bind, slow, "a")
            hold.wait_caught()
            for other, name in zip(others, "ab", strict=True):
                assert extender.passing(other, [name]) == [name]
                assert extender.bind(other, name) == ""
            assert not pending.done()
        assert pending.result() == ""
    assert [node_of(api.get(p)) for p in (slow, *others)] == ["a", "a", "b"]


def test_sigterm_finishes_the_bind_in_flight_and_waits_for_no_idle_caller(cluster, api, proxy):
    web = api.create(pod("web"))
    berth = cluster.start_berth(kubeconfig=proxy.kubeconfig)

    def draining():
        try:
            return not berth.ready()
        except ConnectionError:
            return True

    idle = http.client.HTTPConnection(berth.addresses["http"])
    with closing(idle), ThreadPoolExecutor() as pool:
        idle.connect()
        with proxy.hold("/binding") as hold:
            pending = pool.submit(berth.extender.bind, web, "a")
            hold.wait_caught()
            berth.process.popen.send_signal(signal.SIGTERM)
            wait_for(draining, "Berth to stop being ready")
        assert pending.result() == ""
        assert berth.process.popen.wait(30) == 0
    assert node_of(api.get(web)) == "a"
