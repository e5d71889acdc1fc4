"""Claims on the real control plane, with the gates that are on from Kubernetes 1.36."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab.api import ApiError, collection
from tests.lab.berth import write_config
from tests.lab.devices import (
    DRIVER,
    GATES,
    PCIE_ROOT,
    PROFILE,
    DeviceCluster,
    bridged,
    claiming,
    device,
    device_class,
    devices_by_pod,
    dra_node,
    request,
    resource_claim,
    resource_slice,
    results_of,
    share,
    template,
)
from tests.lab.groups import GROUP, SIZE, TOGETHER
from tests.lab.objects import GPU, GPU_LINK, pod, priority_class
from tests.lab.placement import node_of, wait_bound, wait_node, wait_refusal
from tests.lab.scheduler import minor_version
from tests.lab.wait import wait_for

ONE, TWO = template("one", request()), template("two", request(2))
CROSSED = bridged((0, 2), (1, 3))


@pytest.fixture(scope="module")
def shared_cluster():
    if minor_version() < 34:
        pytest.skip("DRA needs Kubernetes 1.34")
    with DeviceCluster() as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def gpu_class(api):
    return api.create_all([device_class(extendedResourceName=GPU), ONE, TWO])[0]


@pytest.fixture
def start(cluster):
    def start(*flags, kubeconfig=None):
        berth = cluster.start_berth(*flags, kubeconfig=kubeconfig)
        cluster.shipped.start_kube_scheduler(berth, GATES)
        return berth

    return start


def place(api, made):
    wait_node(api, api.create(made))
    return devices_by_pod(api)[made["metadata"]["name"]]


def with_own_claim(api, name, count=1):
    claim = api.create(resource_claim(name, request(count)))
    return api.create(claiming(name, claim)), claim


def allocate_elsewhere(api, name, host, gpu):
    """As another scheduler would, for a pod that it has bound."""
    claim = resource_claim(name, request())
    claim["metadata"]["finalizers"] = ["resource.kubernetes.io/delete-protection"]
    holder = claiming(name, api.create(claim))
    holder["spec"]["nodeName"] = host
    uid = api.create(holder)["metadata"]["uid"]
    result = {"request": "gpu", "driver": DRIVER, "pool": host, "device": gpu}
    status = {
        "allocation": {"devices": {"results": [result]}},
        "reservedFor": [{"resource": "pods", "name": name, "uid": uid}],
    }
    api.patch(claim, {"status": status}, "status")


@pytest.mark.parametrize("mode", ["decide", "advise"])
def test_a_burst_gets_every_device_once_and_gives_all_back(api, start, mode):
    api.create_all(obj for i in range(4) for obj in dra_node(f"n{i}", CROSSED))
    pods = api.create_all(claiming(f"p{i}", TWO) for i in range(12))
    berth = start("--mode", mode)
    bound = wait_bound(api, 8, refused=4)

    held = devices_by_pod(api)
    pairs = {p["metadata"]["name"]: node_of(p) for p in bound}
    assert held.keys() == pairs.keys()
    for name, host in pairs.items():
        assert held[name] in ([f"{host}/gpu-{a}", f"{host}/gpu-{a + 2}"] for a in (0, 1))
    assert len({each for devices in held.values() for each in devices}) == 16
    assert berth.metric("berth_duplicate_devices") == 0

    for each in bound:
        api.delete(each)
    for each in wait_bound(api, len(pods) - len(bound)):
        api.delete(each)
    wait_for(lambda: not api.items("ResourceClaim"), "the claims to be deleted")


def test_single_gpus_fill_a_pair_and_leave_the_other(api, start):
    api.create_all(dra_node("a", CROSSED))
    start()
    assert place(api, claiming("first", ONE)) == ["a/gpu-0"]
    assert place(api, claiming("second", ONE)) == ["a/gpu-2"]
    assert place(api, claiming("pair", TWO, annotations={GPU_LINK: "nvlink"})) == [
        "a/gpu-1",
        "a/gpu-3",
    ]


def test_gpu_link_is_exact_and_a_new_slice_wakes_the_pod(api, start):
    api.create_all(dra_node("a", CROSSED))
    allocate_elsewhere(api, "x", "a", "gpu-0")
    allocate_elsewhere(api, "y", "a", "gpu-1")
    other, its_slice = dra_node("b", CROSSED)
    api.create(other)
    start()
    linked = api.create(claiming("linked", TWO, annotations={GPU_LINK: "nvlink"}))
    assert "GpuLocality" in wait_refusal(api, linked)
    api.create(its_slice)
    assert wait_node(api, linked) == "b"


def test_a_nic_is_beside_its_gpu_and_the_config_is_copied(api, start):
    def opaque(text):
        return {"opaque": {"driver": "dra.net", "parameters": {"from": text}}}

    nics = [device(f"nic-{i}", {PCIE_ROOT: f"pci0000:0{1 - i}"}) for i in range(2)]
    api.create_all([*dra_node("a", 4), resource_slice("a", nics, "dra.net")])
    api.create(device_class("dra.net", config=[opaque("class")]))
    both = resource_claim("both", request(), request(1, "nic", "dra.net"), config=[opaque("claim")])
    start()
    assert place(api, claiming("train", api.create(both))) == ["a/gpu-0", "a/nic-1"]
    allocation = api.get(both)["status"]["allocation"]
    assert allocation["devices"]["config"] == [
        {"source": "FromClass", "requests": ["nic"], **opaque("class")},
        {"source": "FromClaim", **opaque("claim")},
    ]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    assert allocation["nodeSelector"] == {"nodeSelectorTerms": [term]}


def test_pods_that_share_a_claim_go_where_it_is(api, start):
    api.create_all(obj for name in "abc" for obj in dra_node(name, 2))
    shared = api.create(resource_claim("shared", request()))
    api.create_all(claiming(f"p{i}", shared) for i in range(6))
    start()
    (host,) = set(map(node_of, wait_bound(api, 6)))
    assert devices_by_pod(api) == {f"p{i}": [f"{host}/gpu-0"] for i in range(6)}


def test_shares_are_packed_onto_few_gpus(api, start):
    api.create_all(obj for name in "ab" for obj in dra_node(name, 2, shareable=True))
    quarter = api.create(template("quarter", share("20Gi")))
    api.create_all(claiming(f"p{i}", quarter) for i in range(8))
    start()
    wait_bound(api, 8)
    assert list(Counter(gpu for (gpu,) in devices_by_pod(api).values()).values()) == [4, 4]
    results = [each for claim in api.items("ResourceClaim") for each in results_of(claim)]
    assert [each["consumedCapacity"] for each in results] == [{"memory": "20Gi"}] * 8
    assert len({each["shareID"] for each in results}) == 8


@pytest.mark.parametrize(("profile", "second"), [(PROFILE, "gpu-2"), ("berth-gpu", "gpu-1")])
def test_an_extended_resource_is_served_by_its_class(api, start, profile, second):
    api.create_all(dra_node("a", CROSSED))
    start()
    job = pod("job", scheduler=profile, gpus=2)
    assert place(api, job) == ["a/gpu-0", f"a/{second}"]
    (mapping,) = api.get(job)["status"]["extendedResourceClaimStatus"]["requestMappings"]
    assert (mapping["containerName"], mapping["resourceName"]) == ("main", GPU)
    assert wait_refusal(api, api.create(pod("greedy", scheduler=profile, gpus=3)))
    api.delete(job)
    assert wait_node(api, pod("greedy")) == "a"


def test_gpu_link_is_not_ignored_where_kube_scheduler_allocates(api, start):
    api.create_all(dra_node("a", CROSSED))
    start()
    linked = claiming("linked", TWO, scheduler="berth-gpu", annotations={GPU_LINK: "nvlink"})
    assert "kube-scheduler" in wait_refusal(api, api.create(linked))
    assert place(api, claiming("any", TWO, scheduler="berth-gpu")) == ["a/gpu-0", "a/gpu-1"]


def test_preemption_frees_a_linked_pair(api, start):
    api.create_all([*dra_node("a", CROSSED), priority_class("high", 1000)])
    start()
    for i in range(4):
        place(api, claiming(f"low-{i}", ONE))
    urgent = claiming("urgent", TWO, annotations={GPU_LINK: "nvlink"})
    urgent["spec"]["priorityClassName"] = "high"
    assert place(api, urgent) in (["a/gpu-0", "a/gpu-2"], ["a/gpu-1", "a/gpu-3"])
    assert len(api.items("Pod")) == 3


def test_nothing_is_evicted_for_a_pod_whose_claim_a_quota_refuses(api, start):
    api.create_all([*dra_node("a", 1), priority_class("high", 1000)])
    berth = start()
    place(api, claiming("low", ONE))
    hard = {"hard": {f"{DRIVER}.deviceclass.resource.k8s.io/devices": "1"}}
    quota = api.create({"kind": "ResourceQuota", "metadata": {"name": "gpus"}, "spec": hard})
    try:
        api.patch(quota, {"status": hard | {"used": hard["hard"]}}, "status")

        def is_enforced():
            try:
                api.request(
                    "POST",
                    f"{collection('ResourceClaim')}?dryRun=All",
                    resource_claim("x", request()),
                )
            except ApiError as error:
                return "exceeded quota" in str(error)

        wait_for(is_enforced, "the quota")
        api.create(pod("urgent", scheduler=PROFILE, gpus=1, priorityClassName="high"))
        assert "exceeded quota" in berth.wait_event("not evicting")["why"]
        assert devices_by_pod(api) == {"low": ["a/gpu-0"]}
    finally:
        api.delete(quota)


def test_a_group_takes_no_device_until_all_of_it_fits(api, start):
    api.create_all(dra_node("a", 4))
    more = {"labels": {GROUP: "train"}, "annotations": TOGETHER | {SIZE: "3"}}
    api.create_all(claiming(f"w{i}", TWO, **more) for i in range(3))
    start()
    wait_bound(api, 0, refused=3)
    assert devices_by_pod(api) == {}
    api.create_all(dra_node("b", 2))
    wait_bound(api, 3)
    assert len({gpu for gpus in devices_by_pod(api).values() for gpu in gpus}) == 6


def test_bind_chooses_again_if_the_device_was_taken(cluster, api):
    api.create_all(dra_node("a", 2))
    ours, _ = with_own_claim(api, "ours")
    berth = cluster.start_berth()
    assert berth.extender.passing(ours, ["a"]) == ["a"]
    allocate_elsewhere(api, "theirs", "a", "gpu-0")
    # If the watch is late, the first Bind finds the duplicate after writing, and undoes it.
    wait_for(lambda: berth.extender.bind(ours, "a") == "", "a Bind")
    assert devices_by_pod(api) == {"ours": ["a/gpu-1"], "theirs": ["a/gpu-0"]}


def test_a_device_taken_while_the_claim_is_written_is_given_back(cluster, api, proxy):
    api.create_all(dra_node("a", 1))
    ours, claim = with_own_claim(api, "ours")
    extender = cluster.start_berth(kubeconfig=proxy.kubeconfig).extender
    with ThreadPoolExecutor() as pool:
        with proxy.hold("/resourceclaims/ours/status") as hold:
            binding = pool.submit(extender.bind, ours, "a")
            hold.wait_caught()
            allocate_elsewhere(api, "theirs", "a", "gpu-0")
        assert "is also in claim default/theirs" in binding.result()
    assert (node_of(api.get(ours)), results_of(api.get(claim))) == ("", [])


def test_a_refused_binding_leaves_no_allocation(cluster, api, proxy):
    api.create_all(dra_node("a", 1))
    ours, claim = with_own_claim(api, "ours")
    extender = cluster.start_berth(kubeconfig=proxy.kubeconfig).extender
    with ThreadPoolExecutor() as pool:
        with proxy.hold("/pods/ours/binding") as hold:
            binding = pool.submit(extender.bind, ours, "a")
            hold.wait_caught()
            assert len(results_of(api.get(claim))) == 1
            # It stays, terminating, so kube-controller-manager is not the one that cleans up.
            api.patch(ours, {"metadata": {"finalizers": ["example.com/keep"]}})
            api.delete(ours)
        error = binding.result()
    status = api.get(claim)["status"]
    api.patch(ours, {"metadata": {"finalizers": None}})
    assert (bool(error), status) == (True, {})


def test_a_claim_written_before_kill_9_is_released(cluster, api, proxy):
    api.create_all(dra_node("a", 1))
    ours, claim = with_own_claim(api, "ours")
    config = write_config(cluster.sandbox, bookingTtl="1s")
    berth = cluster.start_berth(f"--config={config}", kubeconfig=proxy.kubeconfig)
    with ThreadPoolExecutor() as pool, proxy.hold("/pods/ours/binding", drop=True) as hold:
        pool.submit(berth.extender.bind, ours, "a")
        hold.wait_caught()
        berth.kill()
    assert len(results_of(api.get(claim))) == 1

    berth.restart()
    berth.wait_event("released the claim of a pod that was not bound")
    assert api.get(claim)["status"] == {}
    assert berth.extender.bind(with_own_claim(api, "next")[0], "a") == ""


def test_kill_9_in_a_burst_loses_no_device_and_gives_none_twice(api, start, proxy):
    api.create_all(obj for i in range(4) for obj in dra_node(f"n{i}", 4))
    api.create_all(claiming(f"p{i}", ONE) for i in range(16))
    with proxy.hold("/binding", skip=5, drop=True) as hold:
        berth = start(kubeconfig=proxy.kubeconfig)
        hold.wait_caught()
        berth.kill()
    berth.restart()
    hosts = {p["metadata"]["name"]: node_of(p) for p in wait_bound(api, 16)}
    held = devices_by_pod(api)
    assert {name: gpu.partition("/")[0] for name, (gpu,) in held.items()} == hosts
    assert len({gpu for (gpu,) in held.values()}) == 16


def test_a_duplicate_is_reported_until_it_ends(cluster, api):
    api.create_all(dra_node("a", 1))
    berth = cluster.start_berth()
    for name in "xy":
        allocate_elsewhere(api, name, "a", "gpu-0")
    assert f"{DRIVER}/a/gpu-0" in berth.wait_event("a device is allocated twice")["conflict"]
    assert berth.metric("berth_duplicate_devices") == 1
    wait_for(lambda: any(e["reason"] == "DeviceAllocatedTwice" for e in api.items("Event")), "it")
    api.delete(pod("y"))
    wait_for(lambda: berth.metric("berth_duplicate_devices") == 0, "the gauge to fall")
