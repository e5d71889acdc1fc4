"""Bookings live in memory only, so a new process must rebuild what matters from the API."""

from tests.lab.objects import GPU_LINK, SPREAD, ZONE, claim, deployment, gpu_node, pod, zoned_nodes
from tests.lab.placement import node_of, per_node, per_zone, wait_bound, wait_rollout
from tests.lab.wait import wait_for


def test_a_kill_in_mid_burst_overbooks_nothing(cluster, api, proxy, schedule, mode):
    disks = ("a-0", "b-0", "c-0")
    api.create_all(zoned_nodes(a=1, b=2, c=6))
    for name in disks:
        cluster.provisioner.add_disk(name, "10Gi")
    # Two linked pairs each, one of them broken, so kube-scheduler counts room that Berth does not.
    api.create_all(gpu_node(f"gpu-{i}", 4, island=2, in_use="0") for i in range(4))

    api.create_all(claim(f"data-{i}", "3Gi") for i in range(12))
    api.create_all(pod(f"db-{i}", claims=[f"data-{i}"], labels={"app": "db"}) for i in range(12))
    train = pod("train", scheduler="berth-gpu", gpus=2, annotations={GPU_LINK: "nvlink"})
    api.create(deployment(train, 6))
    web = api.create(deployment(pod("web", annotations={SPREAD: f"{ZONE}=1"}), 60))
    wait_for(lambda: len(api.items("Pod")) == 78, "the burst to be created")

    with proxy.hold("/binding", skip=10, drop=True) as hold:
        berth = schedule(mode, kubeconfig=proxy.kubeconfig)
        hold.wait_caught()
        wait_for(lambda: any(map(node_of, api.items("Pod"))), "the first pods to be bound")
        berth.kill()
    berth.restart()

    assert per_zone(api, wait_rollout(api, web)) == {"a": 20, "b": 20, "c": 20}
    trained = wait_bound(api, 4, refused=2, labels="app=train")
    assert per_node(trained) == {f"gpu-{i}": 1 for i in range(4)}
    assert per_node(wait_bound(api, 9, refused=3, labels="app=db")) == dict.fromkeys(disks, 3)
    # In advise mode claims reach the driver before Berth hears where the pod goes.
    if mode == "decide":
        assert [a for a in cluster.provisioner.attempts if not a.succeeded] == []


def test_volumes_that_the_capacity_does_not_show_yet_count_after_a_restart(cluster, api, schedule):
    api.create_all(zoned_nodes(a=1))
    cluster.provisioner.add_disk("a-0", "10Gi")
    api.create_all(claim(f"data-{i}", "3Gi") for i in range(4))
    api.create_all(pod(f"db-{i}", claims=[f"data-{i}"]) for i in range(3))
    cluster.provisioner.lag = 600
    berth = schedule("decide")
    wait_bound(api, 3)

    berth.restart()
    berth.wait_ready()
    api.create(pod("db-3", claims=["data-3"]))
    wait_bound(api, 3, refused=1, seconds=30)
    assert [a.succeeded for a in cluster.provisioner.attempts] == [True] * 3
