"""Each kind of fault once, as `make faults` injects them, and the faults that have overbooked."""

from contextlib import closing
from functools import partial
from random import Random

import pytest

from tests.faults import cache, campaign, soak
from tests.faults.audit import GROUP, Listing
from tests.faults.kinds import BINDING, FAULTS, POD_READ, POD_WATCH
from tests.faults.relay import Action, Relay, Rules
from tests.faults.replica import start_relayed_berth
from tests.faults.rig import Rig
from tests.lab.objects import ZONE, gpu_node, node, pod, with_uid
from tests.lab.placement import node_of
from tests.lab.wait import wait_for


class TestEachKind:
    @pytest.fixture(scope="class")
    def rig(self):
        with closing(Rig(seed=1)) as rig:
            rig.settle()
            yield rig

    @pytest.mark.parametrize("kind", FAULTS)
    def test_strikes_and_leaves_nothing_unbound_overbooked_or_stale(self, rig, kind):
        # It raises Violation, or TimeoutError if the fault never struck.
        campaign.strike(rig, kind, Random(kind))


@pytest.fixture
def rules():
    return Rules()


@pytest.fixture
def start(cluster, api, rules):
    """Starts a Berth that meets the rules, and stays ready however long they last."""
    with closing(Relay(rules, partial(api.connect, timeout=None), api.authorization)) as relay:
        yield lambda: start_relayed_berth(cluster.sandbox, relay, "1h").wait_ready()


@pytest.fixture
def rivals(api):
    """The node a has room for one of them, and b for either."""
    api.create_all([node("a", cpu="4"), node("b", cpu="8")])
    return api.create_all(pod(name, cpu="3") for name in ("first", "second"))


def outlast_a_booking(berth):
    """Returns once a booking made now has expired."""
    held = berth.metric("berth_bookings")
    assert berth.extender.passing(with_uid(pod("timer")), ["b"]) == ["b"]
    wait_for(lambda: berth.metric("berth_bookings") <= held, "the booking to expire")


def test_a_binding_in_doubt_keeps_its_room_while_berth_is_blind(api, rules, start, rivals):
    first, second = rivals
    berth = start()
    with rules.apply(Action.STALL, POD_WATCH):
        with rules.apply(Action.DROP, POD_READ):
            with rules.apply(Action.LOSE_REPLY, BINDING):
                assert berth.extender.bind(first, "a") != ""
            assert node_of(api.get(first)) == "a"

            outlast_a_booking(berth)
            assert "insufficient cpu" in berth.extender.bind(second, "a")
            # As from a kube-scheduler whose own watch is behind.
            assert berth.extender.passing(first, ["a", "b"]) == ["a"]
        # It can read the pod now, and finds it bound.
        outlast_a_booking(berth)
        assert "insufficient cpu" in berth.extender.bind(second, "a")
    wait_for(lambda: not cache.differences(berth, Listing.of(api)), "the cache to catch up")


def test_a_binding_in_doubt_gives_its_room_back_if_it_never_arrived(api, rules, start, rivals):
    first, second = rivals
    berth = start()
    with rules.apply(Action.DROP, BINDING), rules.apply(Action.DROP, POD_READ):
        assert berth.extender.bind(first, "a") != ""
        assert berth.extender.passing(second, ["a"]) == []
    wait_for(lambda: berth.extender.passing(second, ["a"]), "the room to be given back")
    assert berth.extender.passing(first, ["a", "b"]) == ["b"]


def test_a_standby_whose_watch_is_broken_binds_nothing(cluster, api, rules, start, rivals):
    first, second = rivals
    leader, standby = cluster.start_berth(), start()
    with rules.apply(Action.CUT, POD_WATCH), rules.apply(Action.DROP, POD_WATCH):
        assert leader.extender.bind(first, "a") == ""
        standby.wait_event("watch failed")

        assert standby.ready()
        foreign = api.create(pod("foreign", scheduler="other", cpu="0"))
        assert standby.extender.bind(foreign, "b") == ""
        assert "the watch on pods is broken" in standby.extender.bind(second, "a")
    wait_for(lambda: not cache.differences(standby, Listing.of(api)), "the cache to catch up")
    assert "insufficient cpu" in standby.extender.bind(second, "a")
    wait_for(lambda: standby.extender.bind(second, "b") == "", "the standby to bind")


def test_the_cache_check_sees_each_change_that_berth_missed(api, rules, start):
    nodes = api.create_all(node(name) for name in ("freed", "filled", "relabelled", "gone", "same"))
    old = api.create(pod("old", nodeName="freed"))
    berth = start()
    with rules.apply(Action.STALL, "watch="):
        api.delete(old)
        api.create_all([pod("new", nodeName="filled"), pod("waiting")])
        api.patch(nodes[2], {"metadata": {"labels": {"revision": "2"}}})
        api.delete(nodes[3])
        assert cache.differences(berth, Listing.of(api), ["gone"]) == [
            "it has 0 unbound pods, not 1",
            "filled holds too little",
            "freed is missing, has old labels, or holds too much",
            "relabelled is missing, has old labels, or holds too much",
            "gone is still there",
        ]
    wait_for(lambda: not cache.differences(berth, Listing.of(api), ["gone"]), "no difference")


def placed(name, on, **fields):
    return pod(name, nodeName=on, nodeSelector={}, **fields)


def test_the_audit_sees_each_kind_of_overbooking():
    nodes = [node("a", cpu="4", labels={ZONE: "a"}), gpu_node("g", 4, island=2, in_use="0")]
    pods = [placed("big", "a", cpu="3800m"), placed("x", "g", gpus=2)]
    pods += [placed(name, "a", labels={GROUP: "web"}) for name in "pq"]
    assert Listing(nodes, pods).overbooked() == []

    pods += [placed("y", "g", gpus=2), placed("r", "a", labels={GROUP: "web"})]
    assert Listing(nodes, pods).overbooked() == [
        "a is 0.100 short of cpu",
        "g has one NVLink pair for x, y",
        "the group web is spread as {'a': 3}",
    ]


def test_the_audit_sees_a_pod_that_is_left_waiting():
    nodes = [node(zone, cpu="4", labels={ZONE: zone}) for zone in "ab"]
    pods = [placed("p", "a", cpu="2", labels={GROUP: "web"}), placed("huge", "", cpu="5")]
    pods.append(placed("q", "", labels={GROUP: "web"}))
    assert Listing(nodes, pods).left_waiting() == ["q is unbound but fits b"]


def test_the_soak_overlooks_warming_up_and_a_spike_but_not_a_leak():
    assert soak.growth([1, 2, 3, *[100] * 10, 900, 100]) == 0
    assert soak.growth(range(0, 1500, 100)) == 900
