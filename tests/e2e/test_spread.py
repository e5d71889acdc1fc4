"""berth.dev/spread on Deployments, which the real controllers roll and scale."""

from tests.lab.objects import DELETION_COST, HOST, SPREAD, ZONE, deployment, node, pod, zoned_nodes
from tests.lab.placement import per_node, per_zone, wait_deletion_costs, wait_rollout
from tests.lab.wait import wait_for


def test_a_hard_skew_of_1_survives_a_burst_a_rollout_and_a_scale_down(api, schedule, mode):
    api.create_all(zoned_nodes(a=1, b=2, c=6))
    web = api.create(deployment(pod("web", annotations={SPREAD: f"{ZONE}=1,{HOST}"}), 60))
    wait_for(lambda: len(api.items("Pod")) == 60, "the burst to be created")
    schedule(mode)
    assert per_zone(api, wait_rollout(api, web)) == {"a": 20, "b": 20, "c": 20}

    api.patch(web, {"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}})
    assert per_zone(api, wait_rollout(api, web)) == {"a": 20, "b": 20, "c": 20}

    for replicas, expected in ((31, [10, 10, 11]), (6, [2, 2, 2])):
        wait_deletion_costs(api, web)
        api.patch(web, {"spec": {"replicas": replicas}})
        assert sorted(per_zone(api, wait_rollout(api, web)).values()) == expected


def test_nodes_that_the_pod_can_never_use_are_not_counted(api, schedule, mode):
    api.create_all(node(f"n{i}", tainted=i >= 4) for i in range(6))
    web = api.create(deployment(pod("web", annotations={SPREAD: f"{HOST}=1"}), 12))
    schedule(mode)
    assert per_node(wait_rollout(api, web)) == {f"n{i}": 3 for i in range(4)}


def test_a_deletion_cost_that_the_user_set_is_kept(api, schedule):
    api.create_all(zoned_nodes(a=1, b=1))
    annotations = {SPREAD: f"{ZONE}=1", DELETION_COST: "7"}
    web = api.create(deployment(pod("web", annotations=annotations), 4))
    schedule("decide")
    assert {p["metadata"]["annotations"][DELETION_COST] for p in wait_rollout(api, web)} == {"7"}
