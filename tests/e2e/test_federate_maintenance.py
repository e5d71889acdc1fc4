"""cordon, drain and uncordon, and members whose nodes have died."""

from concurrent.futures import ThreadPoolExecutor

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.lab.objects import node


def test_a_cordon_and_a_soft_taint_move_nothing_and_steer_new_replicas(federation):
    federation.start()
    f.deploy(federation, 6, a=1, b=1, c=1)
    federation.wait_ready(a=2, b=2, c=2)
    pods = f.pod_uids(federation)

    assert federation.berth("cordon", "a") == "a cordoned\n"
    assert federation.berth("cordon", "a") == "a already cordoned\n"
    assert 'unknown member "d"' in federation.berth("cordon", "b", "d", status=2)
    f.taint(federation, "b", "PreferNoSchedule")
    federation.join("a")
    assert federation.berth("get", "clusters").count("SchedulingDisabled") == 1
    f.catch_up(federation, "c")
    assert f.asked(federation) == {"a": 2, "b": 2, "c": 2}

    f.edit(federation, totalReplicas=9)
    federation.wait_ready(a=2, b=2, c=5)
    assert pods < f.pod_uids(federation)
    assert federation.berth("uncordon", "a") == "a uncordoned\n"
    f.taint(federation, "b", None)
    federation.wait_ready(a=3, b=3, c=3)


def test_a_drain_moves_replicas_without_a_dip_and_leaves_what_runs_everywhere(federation):
    federation.start()
    f.deploy(federation, 4, a=1, b=1)
    federation.hub.create(h.app("agent"), h.policy("agent", duplicated=True))
    federation.wait_ready(a=2, b=2)
    federation.wait_ready("agent", a=1, b=1, c=1)

    with f.no_dip(federation, 4), ThreadPoolExecutor() as pool:
        with federation.b.kubelet.holding():
            assert "not ready yet" in federation.berth("drain", "a", "--timeout=3s", status=1)
            drain = pool.submit(federation.berth, "drain", "a")
            f.catch_up(federation, "c")
            assert not drain.done()
        assert f"is left: Deployment {federation.namespace}/agent" in drain.result()
        federation.wait_ready(b=4)
        federation.berth("uncordon", "a")
        federation.wait_ready(a=2, b=2)
    assert f.asked(federation, "agent") == {"a": 1, "b": 1, "c": 1}


def test_a_drain_says_what_has_nowhere_to_go(federation):
    federation.start()
    f.deploy(federation, 2, a=1)
    federation.wait_ready(a=2)
    assert "no other cluster can take it" in federation.berth("drain", "a", status=1)
    assert f.asked(federation) == {"a": 2}


def test_a_hard_taint_leaves_a_duplicate_and_an_unjoin_removes_it(federation):
    federation.start()
    federation.hub.create(h.app(), h.policy(duplicated=True))
    federation.wait_ready(a=1, b=1, c=1)
    f.taint(federation, "a")
    assert "taint" in f.wait_problem(federation, "Orphaned", kind=f.POLICY)["message"]
    assert f.asked(federation) == {"a": 1, "b": 1, "c": 1}
    federation.unjoin("a")
    federation.wait_ready(b=1, c=1)


def test_a_member_whose_workers_are_dead_fails_over_though_it_answers(federation):
    control_plane = node("a-control")
    control_plane["spec"]["taints"] = [
        {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
    ]
    federation.a.api.create(control_plane)
    federation.start()
    f.deploy(federation, 4, a=1, b=1)
    federation.wait_ready(a=2, b=2)

    def set_ready(status):
        conditions = [{"type": "Ready", "status": status}]
        federation.a.patch("Node", "a-0", {"status": {"conditions": conditions}}, "status")

    set_ready("Unknown")
    f.wait_member(federation, "a", "FailedOver")
    assert "a: its API server answers, but 0 of 1 worker" in federation.berth("get", "clusters")
    f.wait_status(federation, lambda s: f.shares(s) == {"b": 4} and s["ready"] == 4, "the failover")

    set_ready("True")
    f.wait_member(federation, "a", "FailedOver", False)
    federation.wait_ready(a=2, b=2)
