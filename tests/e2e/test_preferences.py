"""In decide mode Berth picks the node, so it must weigh a pod's own preferences."""

import pytest

from tests.e2e import offline as o
from tests.lab.objects import HOST, ZONE, pod, with_uid


def node_affinity(wanted, _):
    term = {"weight": 100, "preference": o.one_of(HOST, wanted)}
    return [], {"affinity": {"nodeAffinity": {o.PREFERRED: [term]}}}


def pod_affinity(wanted, _):
    term = {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "cache"}}}
    affinity = {"podAffinity": {o.PREFERRED: [{"weight": 100, "podAffinityTerm": term}]}}
    return o.replicas_on(wanted, "cache"), {"affinity": affinity}


def soft_spread(wanted, other):
    pods = o.replicas_on(other) + o.replicas_on(wanted * 2, "unrelated")
    return pods, {"topologySpreadConstraints": o.spread(ZONE, "ScheduleAnyway")}


def soft_taint(wanted, other):
    return [o.tainted(o.zoned(other), effect="PreferNoSchedule"), *o.replicas_on(wanted)], {}


@pytest.mark.parametrize("scheduler", ["berth", "berth-binpack", "berth-gpu"])
@pytest.mark.parametrize("preference", [node_affinity, pod_affinity, soft_spread, soft_taint])
def test_the_preferred_node_wins(serve, scheduler, preference):
    # Both ways round, so that no tie-break can pass for the preference.
    for wanted, other in ("ab", "ba"):
        objects, spec = preference(wanted, other)
        berth = serve([o.zoned("a"), o.zoned("b"), *objects], "--mode", "decide")
        new = with_uid(pod("new", scheduler=scheduler, **spec))
        assert berth.extender.passing(new, ["a", "b"]) == [wanted]
