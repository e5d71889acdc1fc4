"""capacity counts the replicas that still fit, and kube-scheduler agrees."""

import pytest

from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture, pod, workload  # noqa: F401
from tests.lab.objects import HOST, ZONE, claim, deployment
from tests.lab.placement import wait_bound
from tests.lab.scheduler import stock_config

NODES = [o.zoned("a"), o.zoned("b"), o.zoned("c", "b", cpu="8")]
CASES = {
    "cpu": (pod(cpu="1500m"), 2 + 2 + 5, "insufficient cpu"),
    "port": (o.with_port(pod()), 3, "host port"),
    "anti-affinity": (pod(affinity=o.apart(ZONE)), 2, "anti-affinity"),
    "spread": (pod(cpu="1", topologySpreadConstraints=o.spread()), 4 + 5, "skew"),
}


@pytest.mark.parametrize(("template", "count", "limit"), CASES.values(), ids=CASES)
def test_kube_scheduler_binds_as_many(cli, cluster, api, template, count, limit):
    api.create_all(NODES)
    web = api.create(deployment(template, 0))
    answer = cli.json("capacity", "deployment/web", "--kubeconfig", cluster.kubeconfig)
    assert answer["replicas"] == count
    assert limit in answer["limitedBy"] + str(answer["reasons"])
    api.patch(web, {"spec": {"replicas": count + 2}})
    cluster.start_scheduler(stock_config())
    wait_bound(api, count, refused=2)
    full = cli.json("capacity", "deployment/web", "--kubeconfig", cluster.kubeconfig, status=1)
    assert full["replicas"] == 0


@pytest.mark.parametrize(
    ("more", "count", "limit"),
    [
        (o.replicas_on("ac", cpu="1"), 14, "insufficient cpu"),
        ([o.quota({"requests.cpu": "5"}), *o.replicas_on("a", cpu="1")], 4, "ResourceQuota"),
    ],
    ids=["running replicas", "quota"],
)
def test_what_is_in_use_counts(cli, more, count, limit):
    answer = cli.json("capacity", "deploy/web", [*NODES, *more, deployment(pod(cpu="1"), 2)])
    assert answer["replicas"] == count and limit in answer["limitedBy"]


def test_a_pod_that_asks_nothing_is_limited_by_the_pod_count(cli):
    answer = cli.json("capacity", "job/web", [*NODES, workload("Job", pod(resources={}))])
    assert answer["replicas"] == 330 and "too many pods" in answer["limitedBy"]


def test_volumes_limit_a_stateful_set(cli):
    db = workload("StatefulSet", pod("db"), 1, volumeClaimTemplates=[claim("data", "5Gi")])
    sizes = {"a": "5Gi", "b": "4Gi", "c": "9Gi"}
    volumes = [o.volume(f"on-{name}", HOST, name, size) for name, size in sizes.items()]
    static = o.storage_class("kubernetes.io/no-provisioner")
    answer = cli.json("capacity", "sts/db", [*NODES, static, *volumes, db])
    assert answer["replicas"] == 2 and "VolumeBinding" in answer["limitedBy"]


def test_capacity_preempts_nobody(cli):
    objects = [NODES[0], *o.replicas_on("a", "low", cpu="3"), pod(cpu="1", priority=1000)]
    assert "room for 1 more replica\n" in cli.text("capacity", "pod/web", objects)


@pytest.mark.parametrize(
    ("name", "hint"), [("web", "KIND/NAME"), ("deploy/wbe", "web"), ("service/web", "service")]
)
def test_a_bad_name_gets_a_hint(cli, name, hint):
    assert hint in cli.error("capacity", name, [*NODES, deployment(pod(), 1)])
