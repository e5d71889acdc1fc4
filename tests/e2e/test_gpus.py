"""GPU links, and the life of a pod's hold on its GPUs."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.e2e.offline import cli_fixture, reasons, running  # noqa: F401
from tests.lab.berth import write_config
from tests.lab.objects import (
    GPU_LINK,
    GPU_TOPOLOGY,
    GPUS_IN_USE,
    deployment,
    gpu_node,
    node,
    pod,
    with_uid,
)
from tests.lab.placement import per_node, refusal_of, wait_bound, wait_node, wait_refusal
from tests.lab.wait import wait_for


def linked_pod(name, gpus):
    return pod(name, scheduler="berth-gpu", gpus=gpus, annotations={GPU_LINK: "nvlink"})


def test_nvlink_pods_land_only_on_nvlink_nodes(api, schedule, mode):
    api.create_all(
        [
            gpu_node("mesh", 8, island=8),
            gpu_node("pairs", 4, island=2),
            gpu_node("pcie", 8, island=1),
            node("unknown", gpus=8),
        ]
    )
    api.create_all(linked_pod(f"train-{i}", 2) for i in range(8))
    schedule(mode)

    assert per_node(wait_bound(api, 6, refused=2)) == {"mesh": 4, "pairs": 2}
    assert any("Berth GpuLocality: " in refusal_of(p) for p in api.items("Pod"))


def test_a_node_with_no_topology_serves_pods_that_ask_for_no_link(api, schedule):
    api.create(node("unknown", gpus=8))
    schedule("decide")
    assert wait_node(api, api.create(pod("train", scheduler="berth-gpu", gpus=2))) == "unknown"


# https://github.com/Project-HAMi/HAMi/pull/2470
def test_concurrent_calls_never_share_a_gpu(serve, mode):
    extender = serve([gpu_node("a", 2, island=2)], "--mode", mode).extender
    pods = [with_uid(pod(f"p{i}", scheduler="berth-gpu", gpus=1)) for i in range(16)]
    with ThreadPoolExecutor(len(pods)) as pool:
        passed = list(pool.map(lambda p: extender.passing(p, ["a"]), pods))
        chosen = [p for p, nodes in zip(pods, passed, strict=True) if nodes]
        errors = list(pool.map(lambda p: extender.bind(p, "a"), chosen))

    assert len(chosen) == (2 if mode == "decide" else len(pods))
    assert errors.count("") == 2


# https://github.com/Project-HAMi/HAMi/issues/2923
def test_a_deleted_pods_gpus_go_to_its_replacement(api, schedule, mode):
    api.create(gpu_node("a", 8, island=8))
    schedule(mode)
    first = api.create(linked_pod("first", 8))
    wait_node(api, first)
    second = api.create(linked_pod("second", 8))
    wait_refusal(api, second)

    api.delete(first)
    assert wait_node(api, second) == "a"


# https://github.com/Project-HAMi/HAMi/issues/2923
def test_a_delete_hidden_behind_a_410_frees_the_gpus(api, proxy, schedule, mode):
    api.create(gpu_node("a", 8, island=8))
    berth = schedule(mode, kubeconfig=proxy.kubeconfig)
    first = api.create(linked_pod("first", 8))
    wait_node(api, first)
    wait_for(lambda: berth.metric("berth_bookings") == 0, "the watch to confirm the booking")

    with proxy.dead_watches():
        api.delete(first)
        second = api.create(linked_pod("second", 8))
        wait_for(lambda: "Berth " in refusal_of(api.get(second)), "Berth to refuse the pod")
    assert wait_node(api, second) == "a"


# https://github.com/Project-HAMi/HAMi/pull/1271
def test_a_pod_deleted_while_it_binds_leaves_no_hold(cluster, api, proxy, schedule, mode):
    api.create(gpu_node("a", 8, island=8))
    config = write_config(cluster.sandbox, bookingTtl="600s")
    berth = schedule(mode, "--config", config, kubeconfig=proxy.kubeconfig)

    with proxy.hold("/binding") as hold:
        api.create(deployment(linked_pod("train", 8), 1))
        hold.wait_caught()
        (first,) = api.items("Pod")
        api.delete(first)
    (second,) = wait_bound(api, 1, seconds=30)
    assert second["metadata"]["uid"] != first["metadata"]["uid"]
    wait_for(lambda: berth.metric("berth_bookings") == 0, "no booking to be left")


# https://github.com/Project-HAMi/HAMi/pull/1271
def test_a_booking_ends_with_its_pod(cluster, api):
    api.create(gpu_node("a", 8, island=8))
    first, second = api.create_all([linked_pod("first", 8), linked_pod("second", 8)])
    config = write_config(cluster.sandbox, bookingTtl="600s")
    extender = cluster.start_berth("--config", config).extender
    assert extender.passing(first, ["a"]) == ["a"]
    assert extender.passing(second, ["a"]) == []

    api.delete(first)
    wait_for(lambda: extender.passing(second, ["a"]), "the node to be free")


# https://github.com/kubernetes/kubernetes/issues/84869
def test_a_single_numa_node_kubelet_is_sent_no_pod_that_would_span_sockets(cli):
    made = node("a", gpus=4, labels={"berth.dev/topology-manager-policy": "single-numa-node"})
    rows = [
        {"numaNode": a // 2, "links": ["X" if a == b else "SYS" for b in range(4)]}
        for a in range(4)
    ]
    topology = json.dumps({"version": 1, "gpus": rows})
    made["metadata"]["annotations"] = {GPU_TOPOLOGY: topology, GPUS_IN_USE: "0,2"}
    holders = [running(pod(name, gpus=1), "a") for name in ("left", "right")]
    objects = [made, *holders, pod("train", scheduler="berth-gpu", gpus=2)]
    assert reasons(cli.explain("train", objects))["a"] == [
        "single-numa-node: each container's GPUs (2) must share a NUMA node; free in each: 1, 1"
    ]

    made["metadata"]["annotations"][GPUS_IN_USE] = "0,1"
    assert cli.explain("train", objects, status=0)["schedulable"]
