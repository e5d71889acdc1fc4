"""A standby's Berth is asked nothing, but does the same chores as the leader's."""

from tests.lab.objects import DELETION_COST, SPREAD, ZONE, deployment, pod, zoned_nodes
from tests.lab.placement import per_zone, wait_deletion_costs, wait_rollout


def test_two_berths_agree_on_the_deletion_costs_that_they_mend(cluster, api, schedule):
    api.create_all(zoned_nodes(a=1, b=2, c=3))
    standby = cluster.start_berth()
    schedule("decide")
    web = api.create(deployment(pod("web", annotations={SPREAD: f"{ZONE}=1"}), 9))
    for each in wait_rollout(api, web):
        api.patch(each, {"metadata": {"annotations": {DELETION_COST: None}}})

    wait_deletion_costs(api, web)
    api.patch(web, {"spec": {"replicas": 3}})
    assert per_zone(api, wait_rollout(api, web)) == {"a": 1, "b": 1, "c": 1}
    assert standby.metric("berth_calls_total") == 0
