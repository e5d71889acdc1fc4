"""Members that share zones spread a workload over them together."""

from collections import Counter

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.lab.objects import SPREAD, ZONE, zoned_nodes
from tests.lab.placement import per_zone
from tests.lab.wait import wait_for

OTHER_REPLICAS = "berth.dev/other-replicas"


def test_two_members_do_not_pile_into_one_zone(federation):
    a, b = federation.a, federation.b
    for member in (a, b):
        member.set_nodes(*zoned_nodes(x=1, y=1, z=1))
        member.start_berth()
    federation.start()

    def deploy(name, total, **weights):
        app = h.app(name, 0, scheduler="berth", annotations={SPREAD: ZONE})
        federation.hub.create(app, f.preference(total, name, **weights))

    def zones(app, *members):
        return sum((Counter(per_zone(m.api, m.bound(app))) for m in members), Counter())

    # Members that start together know nothing of each other's choice.
    for name in ("one", "two", "three"):
        deploy(name, 2, a=1, b=1)
        federation.wait_ready(name, a=1, b=1)
        assert sorted(zones(name, a, b).values()) == [1, 1]

    # One that starts later takes the zone that is left.
    deploy("web", 2, a=1)
    federation.wait_ready(a=2)
    before = f.pod_uids(federation)
    f.edit(federation, totalReplicas=3, clusters=h.weights(a=2, b=1))
    federation.wait_ready(a=2, b=1)
    assert zones("web", a, b) == {"x": 1, "y": 1, "z": 1}

    def told():
        text = a.get("Deployment", "web")["metadata"]["annotations"].get(OTHER_REPLICAS, "")
        entries = (entry.split("=") for entry in text.split(",") if entry)
        return Counter({zone: int(count) for zone, count in entries})

    wait_for(lambda: told() == zones("web", b), "a to be told of b's replica")
    f.wait_settled(federation)
    assert before < f.pod_uids(federation)
    assert len(a.items("ReplicaSet", "app=web")) == 1
