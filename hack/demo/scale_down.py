"""A ReplicaSet shrinks by taking pods from the fullest nodes, whatever their zone."""

from hack.demo.scene import Outcome, Scene
from tests.lab import Json
from tests.lab.cluster import Cluster
from tests.lab.objects import HOST, SPREAD, ZONE, deployment, pod, zoned_nodes
from tests.lab.placement import per_zone, wait_deletion_costs, wait_rollout
from tests.lab.scheduler import STOCK


def stage(cluster: Cluster) -> None:
    cluster.api.create_all(zoned_nodes(a=1, b=2, c=6))


def _constraint(key: str, when_unsatisfiable: str) -> Json:
    return {
        "topologyKey": key,
        "maxSkew": 1,
        "whenUnsatisfiable": when_unsatisfiable,
        "labelSelector": {"matchLabels": {"app": "web"}},
        "matchLabelKeys": ["pod-template-hash"],
        "nodeTaintsPolicy": "Honor",
    }


def play(cluster: Cluster, scheduler: str) -> Outcome:
    api = cluster.api
    if scheduler == STOCK:
        constraints = [_constraint(ZONE, "DoNotSchedule"), _constraint(HOST, "ScheduleAnyway")]
        template = pod("web", scheduler=scheduler, topologySpreadConstraints=constraints)
    else:
        template = pod("web", scheduler=scheduler, annotations={SPREAD: f"{ZONE}=1,{HOST}"})
    web = api.create(deployment(template, 18))
    before = per_zone(api, wait_rollout(api, web))
    if scheduler != STOCK:
        wait_deletion_costs(api, web)
    api.patch(web, {"spec": {"replicas": 6}})
    after = per_zone(api, wait_rollout(api, web))

    skew = max(after.values()) - min(after.values())
    empty = [zone for zone, count in after.items() if count == 0]
    verdict = f"skew {skew}" + (f"; no pod is left in {' or '.join(empty)}" if empty else "")
    counts = (" ".join(f"{zone}={n}" for zone, n in zones.items()) for zones in (before, after))
    return Outcome([", then ".join(counts)], skew <= 1, verdict)


SCENE = Scene(
    title="A Deployment over zones a, b and c, of 1, 2 and 6 nodes, is scaled from 18 to 6.",
    stock_setting="topologySpreadConstraints, maxSkew 1",
    berth_setting=f"{SPREAD}, with a zone skew of 1",
    stage=stage,
    play=play,
)
