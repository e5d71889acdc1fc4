"""A planned move grows its target first, so the ready count never dips."""

from concurrent.futures import ThreadPoolExecutor

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.lab.federation import SYSTEM
from tests.lab.wait import wait_for


def expect_waiting(federation, **counts):
    """The target has grown, and nothing has shrunk."""
    wait_for(lambda: len(federation.b.bound()) == counts["b"], "b to bind its new pods")
    f.catch_up(federation, "c")
    assert f.asked(federation) == counts


def test_a_policy_edit_shrinks_the_source_only_once_the_target_is_ready(federation):
    """karmada-io/karmada 3272: 10,0 becomes 5,5 by way of 10,5."""
    federation.start()
    f.deploy(federation, 10, a=1)
    federation.wait_ready(a=10)
    with f.no_dip(federation, 10):
        with federation.b.kubelet.holding():
            f.edit(federation, clusters=h.weights(a=1, b=1))
            expect_waiting(federation, a=10, b=5)
            assert f.wait_problem(federation, "MoveBlocked")["message"]
        federation.wait_ready(a=5, b=5)
    assert not f.problems(f.wait_settled(federation), "MoveBlocked")


def test_the_source_gives_up_as_many_as_the_target_has_ready(federation):
    federation.start()
    f.deploy(federation, 4, a=1)
    federation.wait_ready(a=4)
    with f.no_dip(federation, 4), federation.b.kubelet.holding():
        f.edit(federation, clusters=h.weights(b=1))
        expect_waiting(federation, a=4, b=4)
        federation.b.kubelet.start(federation.b.bound()[0])
        wait_for(lambda: federation.ready() == {"a": 3, "b": 1}, "one replica to move")
        expect_waiting(federation, a=3, b=4)


def test_unready_replicas_wait_for_their_replacements_too(federation):
    federation.start()
    with federation.a.kubelet.holding():
        f.deploy(federation, 3, a=1)
        wait_for(lambda: len(federation.a.bound()) == 3, "a to bind its pods")
        with federation.b.kubelet.holding():
            f.edit(federation, clusters=h.weights(b=1))
            expect_waiting(federation, a=3, b=3)
        wait_for(lambda: f.asked(federation) == {"b": 3}, "the replicas to move")


def test_new_room_rebalances_without_a_dip(federation):
    f.give_room(federation, b=1)
    federation.start()
    f.deploy(federation, 6, a=1, b=1)
    federation.wait_ready(a=5, b=1)
    with f.no_dip(federation, 6):
        with federation.b.kubelet.holding():
            federation.b.patch("Node", "b-0", {"status": {"allocatable": {"cpu": "8"}}}, "status")
            expect_waiting(federation, a=5, b=3)
        federation.wait_ready(a=3, b=3)


def test_without_rebalance_new_weights_move_nothing(federation):
    federation.start()
    f.deploy(federation, 4, rebalance=False, a=1, b=1)
    federation.wait_ready(a=2, b=2)
    before = f.pod_uids(federation)
    f.edit(federation, clusters=h.weights(a=3, b=1))
    assert f.shares(f.wait_settled(federation)) == {"a": 2, "b": 2}
    assert f.pod_uids(federation) == before

    with f.no_dip(federation, 4):
        f.edit(federation, rebalance=True)
        federation.wait_ready(a=3, b=1)


def test_a_taint_drains_a_member_of_all_that_does_not_tolerate_it(federation):
    federation.start()
    taint = {"key": "maintenance", "effect": "NoSchedule"}
    tolerant = {"clusterTolerations": [{"key": "maintenance", "operator": "Exists"}]}
    f.deploy(federation, 4, a=1, b=1)
    f.deploy(federation, 2, "agent", a=1, b=1, spec=tolerant)
    federation.wait_ready(a=2, b=2)
    federation.wait_ready("agent", a=1, b=1)
    with f.no_dip(federation, 4):
        with federation.b.kubelet.holding():
            federation.patch_cluster("a", {"spec": {"taints": [taint]}})
            expect_waiting(federation, a=2, b=4)
        federation.wait_ready(b=4)
    f.wait_gone(federation.a, "Deployment")
    assert f.asked(federation, "agent") == {"a": 1, "b": 1}


def test_unjoin_drains_a_member_before_it_leaves(federation):
    federation.start()
    f.deploy(federation, 4, a=1, b=1)
    federation.wait_ready(a=2, b=2)
    with f.no_dip(federation, 4), ThreadPoolExecutor() as pool:
        with federation.b.kubelet.holding():
            unjoin = pool.submit(federation.unjoin, "a")
            expect_waiting(federation, a=2, b=4)
            assert not unjoin.done()
        unjoin.result()
        federation.wait_ready(b=4)
    assert not federation.a.get("Deployment", "web")
    left = federation.hub.api.items("KubeFedCluster", namespace=SYSTEM)
    assert [cluster["metadata"]["name"] for cluster in left] == ["b", "c"]
