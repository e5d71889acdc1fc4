"""A refused pod that fits must not wait for kube-scheduler's five-minute flush."""

import itertools
import threading
from contextlib import contextmanager

from tests.lab.berth import write_config
from tests.lab.objects import GPU_LINK, gpu_node, node, pod, priority_class
from tests.lab.placement import per_node, wait_bound, wait_node, wait_refusal


# https://github.com/kubernetes/kubernetes/issues/122019
def test_a_pod_is_bound_soon_after_the_booking_in_its_way_expires(cluster, api, schedule):
    api.create_all([node("a", cpu="4", tainted=True), node("b", cpu="4")])
    # The gate keeps kube-scheduler from it, so its booking ends with no change in the API.
    holder = api.create(pod("holder", cpu="3", schedulingGates=[{"name": "example.com/never"}]))
    del holder["spec"]["schedulingGates"]  # From our copy, since Berth heeds gates too.
    berth = schedule("decide", "--config", write_config(cluster.sandbox, bookingTtl="4s"))
    wait_node(api, api.create(pod("proof-that-the-scheduler-runs")))

    assert berth.extender.passing(holder, ["b"]) == ["b"]
    waiter = api.create(pod("waiter", cpu="3"))
    assert "Berth " in wait_refusal(api, waiter)

    assert wait_node(api, waiter, seconds=4 + 30) == "b"
    assert "berth.dev/woken-at" in api.get(waiter)["metadata"]["annotations"]
    assert berth.metric("berth_wakes_total") >= 1


@contextmanager
def busy_scheduler(api):
    """Other pods keep arriving. They move the sample on, and make refused pods back off."""
    stop = threading.Event()

    def feed():
        for i in itertools.count():
            api.create(pod(f"filler-{i}", nodeSelector={"pool": "free"}))
            if stop.wait(0.01):
                return

    thread = threading.Thread(target=feed)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_the_one_node_in_1000_is_found_without_evicting_anything(api, schedule, mode):
    # Every tenth node is full of a pod that could be evicted, and half of those have NVLink.
    full = range(5, 1000, 10)
    api.create_all(
        gpu_node(f"n{i:03}", 2, island=2 if i in full[::2] else 1, labels={"pool": "free"})
        for i in range(999)
    )
    api.create(gpu_node("the-one", 16, island=16))
    victims = api.create_all(
        pod(f"victim-{i}", cpu="64", nodeName=f"n{i:03}", labels={"app": "victim"}) for i in full
    )
    api.create(priority_class("urgent", 1000))
    berth = schedule(mode)
    wait_node(api, api.create(pod("proof-that-the-scheduler-runs")), seconds=60)

    with busy_scheduler(api):
        for i in range(8):
            api.create(
                pod(
                    f"train-{i}",
                    scheduler="berth-gpu",
                    gpus=2,
                    labels={"app": "train"},
                    annotations={GPU_LINK: "nvlink"},
                    priorityClassName="urgent",
                )
            )
        bound = wait_bound(api, 8, labels="app=train", seconds=30)

    assert per_node(bound) == {"the-one": 8}
    survivors = [
        p for p in api.items("Pod", "app=victim") if "deletionTimestamp" not in p["metadata"]
    ]
    assert len(survivors) == len(victims)
    assert berth.metric("berth_calls_total", verb="preempt") > 0, "no sample missed the node"
