"""The members' real HorizontalPodAutoscalers, with a stand-in for metrics-server."""

from contextlib import ExitStack

import pytest

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.federating import POLICY, asked, give_room, removals, wait_problem
from tests.lab.stand_ins import metrics_server

HPA = "HorizontalPodAutoscaler"


def deploy(federation, least, most, **policy_spec):
    spec = {
        "scaleTargetRef": h.target(),
        "minReplicas": least,
        "maxReplicas": most,
        "behavior": {
            "scaleUp": {"policies": [{"type": "Pods", "value": 100, "periodSeconds": 1}]},
            "scaleDown": {"stabilizationWindowSeconds": 1},
        },
    }
    policy = h.policy()
    policy["spec"]["resourceSelectors"].append({"apiVersion": "autoscaling/v2", "kind": HPA})
    policy["spec"] |= policy_spec
    federation.hub.create(o.obj("autoscaling/v2", HPA, "web", spec=spec), h.app(), policy)


@pytest.mark.parametrize("retained", [False, True])
def test_the_bounds_hold_for_the_total(federation, retained):
    federation.start(metrics_delay="1s")
    deploy(federation, 3, 10, retainReplicas=retained)
    federation.wait_ready(a=1, b=1, c=1)
    wait_problem(federation, "NoMetrics", kind=POLICY)
    assert asked(federation) == {"a": 1, "b": 1, "c": 1}
    federation.hub.patch(HPA, "web", {"spec": {"minReplicas": 6}})
    federation.wait_ready(a=2, b=2, c=2)


def test_demand_sets_the_total_and_a_full_member_spills(federation):
    give_room(federation, a=1)
    controller = federation.start(metrics_delay="2s")
    deploy(federation, 3, 20)
    federation.wait_ready(a=1, b=1, c=1)
    # Each pod asks for 100m, and the default target is 80% of that.
    load = 720
    with ExitStack() as stack:
        for member in federation.members.values():
            stack.enter_context(
                metrics_server(member, lambda: load // sum(federation.ready().values()))
            )
        federation.wait_ready(a=1, b=4, c=4)
        assert federation.hub.get(HPA, "web")["status"]["desiredReplicas"] == 9
        load = 390
        federation.wait_ready(a=1, b=2, c=2)
    totals = [e["matched"] for e in controller.events() if e["event"] == "decision"]
    counts = [sum(int(part[2:]) for part in shares.split(", ")) for shares in totals]
    peak = counts.index(9)
    assert counts[: peak + 1] == sorted(counts[: peak + 1])
    assert counts[peak:] == sorted(counts[peak:], reverse=True)
    assert {reason for _, _, reason in removals(controller)} == {"CountLowered"}
