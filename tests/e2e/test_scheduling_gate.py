"""The webhook that keeps waiting groups out of kube-scheduler's queue."""

import pytest

from tests.lab.gate import Gate
from tests.lab.groups import GROUP, RACK, gang, racks
from tests.lab.objects import pod, priority_class
from tests.lab.placement import wait_bound, wait_node, wait_refusal
from tests.lab.wait import wait_for

OURS = {"name": "berth.dev/waiting-for-room"}


def gates(created):
    return created["spec"].get("schedulingGates", [])


@pytest.fixture
def berth(cluster, api, schedule):
    gate = Gate(cluster.sandbox)
    berth = schedule("decide", *gate.flags)
    with gate.registered(api, berth):
        yield berth


def test_a_group_waits_unseen_by_kube_scheduler_until_it_fits(api, berth):
    api.create_all(racks(a=1, b=1))
    members = api.create_all(gang("job", 2, within=RACK))
    assert [gates(each) for each in members] == [[OURS], [OURS]]
    plain = api.create(pod("plain"))
    assert gates(plain) == []
    wait_node(api, plain)
    assert berth.metric("berth_calls_total", verb="filter") == 1

    api.create(racks(b=2)[1])
    wait_bound(api, 2, labels=GROUP, seconds=10)


def test_a_group_that_needs_more_nodes_is_shown_to_autoscalers(api, berth):
    api.create_all(racks(a=1))
    for member in api.create_all(gang("job", 2)):
        assert wait_refusal(api, member)


def test_a_gated_group_preempts(api, berth):
    api.create_all([priority_class("urgent", 1000), *racks(a=2)])
    api.create(pod("low", gpus=1, nodeName="a-0"))
    api.create_all(gang("job", 2, priorityClassName="urgent"))
    wait_bound(api, 2, labels=GROUP, seconds=15)


def test_another_gate_stays_and_is_waited_for(api, berth):
    theirs = {"name": "example.com/quota"}
    api.create_all(racks(a=1))
    (member,) = api.create_all(gang("job", 1, schedulingGates=[theirs]))
    assert gates(member) == [theirs, OURS]
    api.patch(member, {"spec": {"schedulingGates": [OURS]}})
    assert wait_node(api, member) == "a-0"


def test_it_fails_open_and_leaves_other_schedulers_alone(api, berth):
    (foreign,) = api.create_all(gang("theirs", 1, schedulerName="other"))
    berth.kill()
    wait_for(lambda: berth.process.popen.poll() is not None, "Berth to end")
    assert gates(foreign) == gates(api.create(gang("ours", 1)[0])) == []
