"""Berth answers only from a cache that is complete and current."""

from tests.lab.berth import Berth
from tests.lab.extender import filter_args, preempt_args
from tests.lab.objects import node, pod
from tests.lab.placement import node_of
from tests.lab.wait import wait_for


def assert_unready(berth, api, web):
    extender = berth.extender
    assert berth.probe("/readyz").status == 503
    assert berth.probe("/livez").status == 200
    assert "not ready" in extender.filter(web, ["a"])["Error"]
    assert "not ready" in extender.bind(web, "a")
    assert extender.post("prioritize", filter_args(web, ["a"])).status == 503
    assert extender.post("preempt", preempt_args(web, {"a": []})).status == 503
    assert berth.metric("berth_bookings") == 0
    assert node_of(api.get(web)) == ""


def test_unready_until_every_kind_is_listed(cluster, api, proxy):
    _, web = api.create_all([node("a"), pod("web")])
    with proxy.hold("^/api/v1/pods") as hold:
        berth = Berth(cluster.sandbox, "--kubeconfig", proxy.kubeconfig)
        hold.wait_caught()
        assert_unready(berth, api, web)
    assert berth.wait_ready().extender.passing(web, ["a"]) == ["a"]


def test_unready_while_the_watches_are_dead(cluster, api, proxy):
    _, web = api.create_all([node("a"), pod("web")])
    berth = cluster.start_berth("--max-cache-age", "3s", kubeconfig=proxy.kubeconfig)
    with proxy.dead_watches():
        wait_for(lambda: not berth.ready(), "Berth to notice")
        assert_unready(berth, api, web)
        assert berth.metric("berth_cache_age_seconds") >= 3
    assert berth.wait_ready().extender.passing(web, ["a"]) == ["a"]


def test_a_410_brings_every_change_that_the_watch_missed(cluster, api, proxy):
    removed, _, _ = api.create_all(node(name, cpu="4") for name in ("removed", "freed", "filled"))
    old, probe = api.create_all([pod("db-0", cpu="4", nodeName="freed"), pod("probe", cpu="1")])
    extender = cluster.start_berth("--mode", "advise", kubeconfig=proxy.kubeconfig).extender

    def passing():
        return set(extender.passing(probe, ["removed", "freed", "filled", "added"]))

    with proxy.dead_watches():
        api.delete(removed)
        api.create(node("added"))
        api.delete(old)
        api.create(pod("db-0", cpu="4", nodeName="filled"))
        assert passing() == {"removed", "filled"}
    wait_for(lambda: passing() == {"freed", "added"}, "the cache to catch up")


def test_a_finished_pod_holds_nothing(cluster, api):
    api.create(node("a", cpu="4"))
    job, probe = api.create_all([pod("job", cpu="4", nodeName="a"), pod("probe", cpu="1")])
    wait_for(lambda: api.get(job)["status"]["phase"] == "Running", "the job to run")
    extender = cluster.start_berth().extender
    assert extender.passing(probe, ["a"]) == []

    api.patch(job, {"status": {"phase": "Succeeded"}}, "status")
    wait_for(lambda: extender.passing(probe, ["a"]), "the node to be free")
