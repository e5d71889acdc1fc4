"""kube-scheduler checks each claim alone, so one volume can pin a pod where the other won't fit.

The alpha feature gate StorageCapacityScoring, off in 1.34, steers this pod to the roomier node.
It is a score only, and adds nothing up.
"""

from hack.demo.scene import Outcome, Scene
from tests.lab.cluster import Cluster
from tests.lab.objects import claim, node, pod
from tests.lab.placement import node_of, refusal_of
from tests.lab.wait import wait_for

CLAIMS = ("data", "logs")


def stage(cluster: Cluster) -> None:
    for name, cpu, disk in (("small", "64", "10Gi"), ("large", "8", "100Gi")):
        cluster.api.create(node(name, cpu=cpu))
        cluster.provisioner.add_disk(name, disk)
    cluster.api.create_all(claim(name, "6Gi") for name in CLAIMS)


def play(cluster: Cluster, scheduler: str) -> Outcome:
    db = cluster.api.create(pod("db", scheduler=scheduler, cpu="4", claims=CLAIMS))

    def settled() -> bool:
        current = cluster.api.get(db)
        # A refusal is final only once a volume pins the pod and the capacity shows it.
        pinned = bool(cluster.provisioner.attempts) and cluster.provisioner.published()
        return bool(node_of(current) or (pinned and refusal_of(current)))

    wait_for(settled, "db to be bound or refused", 60)
    made = {a.claim: a.node for a in cluster.provisioner.attempts if a.succeeded}
    volumes = ", ".join(f"{c} on {made[c]}" if c in made else f"no room for {c}" for c in CLAIMS)
    if landed := node_of(cluster.api.get(db)):
        return Outcome([volumes], True, f"the pod runs on {landed}")
    return Outcome([volumes], False, "the pod is stuck Pending")


SCENE = Scene(
    title="A pod has two 6Gi volumes. Node small has 10Gi and more CPU; node large has 100Gi.",
    stock_setting="capacity tracking on; no alpha feature gates",
    berth_setting="no setting needed",
    stage=stage,
    play=play,
)
