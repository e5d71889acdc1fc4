"""Claims in explain, simulate, capacity and snapshot."""

import pytest

from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab.devices import (
    DRIVER,
    PCIE_ROOT,
    PROFILE,
    bridged,
    claiming,
    device,
    device_class,
    dra_node,
    request,
    resource_claim,
    resource_slice,
    selectors,
    share,
    template,
)
from tests.lab.groups import GROUP, SIZE, TOGETHER
from tests.lab.objects import GPU, GPU_LINK, HOST, node
from tests.lab.scheduler import STOCK

CLASS = device_class(extendedResourceName=GPU)
OWN = f"device.attributes['{DRIVER}']"


def asking(*requests, name="web", scheduler=STOCK, **devices):
    source = template("gpus", *requests, **devices)
    return [source, claiming(name, source, scheduler=scheduler)]


def replicas(count, *requests, scheduler=STOCK):
    source, pod = asking(*requests, scheduler=scheduler)
    return [source, o.workload("Deployment", pod, count)]


def holding(name, host, *gpus):
    """A running pod of a ReplicaSet, with its claim and its template."""
    source = template(f"{name}-gpus", request(len(gpus)))
    pod = o.running(o.owned(claiming(name, source, scheduler=STOCK), "ReplicaSet", name), host)
    pod["status"]["resourceClaimStatuses"] = [{"name": "c0", "resourceClaimName": name}]
    claim = resource_claim(name, request(len(gpus)))
    claim["metadata"]["ownerReferences"] = o.owned(o.pod(), "Pod", name)["metadata"][
        "ownerReferences"
    ]
    results = [{"request": "gpu", "driver": DRIVER, "pool": host, "device": g} for g in gpus]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [host]}]}
    claim["status"] = {
        "allocation": {
            "devices": {"results": results},
            "nodeSelector": {"nodeSelectorTerms": [term]},
        },
        "reservedFor": [{"resource": "pods", "name": name, "uid": f"uid-{name}"}],
    }
    return [source, pod, claim]


def devices(report):
    return [[each.removeprefix(f"{DRIVER}/") for each in p["devices"]] for p in report["placed"]]


@pytest.fixture(params=["dump", "snapshot"])
def explain(request, cli):
    def run(objects, status=1):
        if request.param == "dump":
            return cli.explain("web", [CLASS, *objects], status=status)
        file = cli.write("snapshot.json", cli.text("snapshot", [CLASS, *objects]))
        return cli.explain("web", "-f", file, status=status)

    return run


def test_a_selector_is_named_with_its_devices_and_its_typo(explain):
    wanted = f"{OWN}.productName == 'NVIDIA A100 80GB PCIE'"
    answer = explain([*dra_node("a", 2), *asking(request(selectors=selectors(wanted)))])
    assert o.reasons(answer)["a"] == [
        f"ResourceClaimTemplate gpus, request gpu: asks 1; `{wanted}` is false for gpu-0, gpu-1 "
        '(productName is "NVIDIA A100 80GB PCIe")'
    ]
    assert 'to "NVIDIA A100 80GB PCIe" in the selector' in o.fixes(answer)[0]


def test_a_constraint_is_named_with_the_values_that_are_free(explain):
    taken = [*holding("x", "a", "gpu-0"), *holding("y", "a", "gpu-3")]
    pair = asking(request(2), constraints=[{"matchAttribute": PCIE_ROOT}])
    answer = explain([*dra_node("a", 4), *taken, *pair])
    (reason,) = o.reasons(answer)["a"]
    assert reason.endswith(f'{PCIE_ROOT}: gpu-1 has "pci0000:00", gpu-2 has "pci0000:01"')
    assert any("remove the constraint" in fix for fix in o.fixes(answer))


def test_devices_in_use_name_their_claims(explain):
    answer = explain([*dra_node("a", 2), *holding("x", "a", "gpu-1"), *asking(request(2))])
    assert o.reasons(answer)["a"][0].endswith("1 free of 2; in use: gpu-1, for default/x")


def test_a_taint_rule_keeps_out_all_but_those_that_tolerate_it(explain):
    spec = {"deviceSelector": {"pool": "a"}, "taint": {"key": "ecc", "effect": "NoSchedule"}}
    cluster = [
        *dra_node("a", 1),
        o.obj("resource.k8s.io/v1alpha3", "DeviceTaintRule", "r", spec=spec),
    ]
    assert (
        "the taint ecc:NoSchedule is on gpu-0"
        in o.reasons(explain([*cluster, *asking(request())]))["a"][0]
    )
    explain([*cluster, *asking(request(tolerations=[{"operator": "Exists"}]))], status=0)


def test_a_misspelt_class_is_corrected(explain):
    answer = explain([*dra_node("a", 1), *asking(request(of="gpu.nvida.com"))])
    assert f"change the class gpu.nvida.com to {DRIVER}" in o.fixes(answer)[0]


def test_an_expression_outside_the_subset_is_not_judged(cli):
    odd = request(selectors=selectors(f"{OWN}.productName.split(' ')[1] == 'A100'"))
    report = cli.simulate([CLASS, *dra_node("a", 1)], asking(odd), status=1)
    assert (report["placed"], "split" in report["unjudged"][0]["reason"]) == ([], True)


def test_first_fit_splits_the_pair_that_berth_keeps(cli):
    cluster = [CLASS, *dra_node("a", bridged((0, 1), (2, 3))), *holding("x", "a", "gpu-0")]
    assert devices(cli.simulate(cluster, asking(request(2)))) == [["a/gpu-1", "a/gpu-2"]]
    chosen = cli.simulate(cluster, asking(request(2), scheduler=PROFILE))
    assert devices(chosen) == [["a/gpu-2", "a/gpu-3"]]


def test_without_a_matrix_the_pcie_root_decides(cli):
    cluster = [CLASS, *dra_node("a", 4), *holding("x", "a", "gpu-2")]
    assert devices(cli.simulate(cluster, asking(request(), scheduler=PROFILE))) == [["a/gpu-3"]]
    source, linked = asking(request(2), scheduler=PROFILE)
    linked["metadata"]["annotations"] = {GPU_LINK: "nvlink"}
    assert cli.simulate(cluster, [source, linked], status=1)["placed"] == []


def test_the_first_alternative_that_any_node_has_wins(cli):
    both = [{"name": f"of-{n}", "deviceClassName": DRIVER, "count": n} for n in (4, 1)]
    cluster = [CLASS, *dra_node("a", 1), *dra_node("b", 4)]
    report = cli.simulate(
        cluster, replicas(2, {"name": "gpu", "firstAvailable": both}, scheduler=PROFILE)
    )
    assert list(map(len, devices(report))) == [4, 1]


def test_partitions_of_one_gpu_exclude_each_other(cli):
    def counters(*places):
        return {f"memory-slice-{i}": {"value": "1"} for i in places}

    def mig(name, *places):
        uses = [{"counterSet": "gpu-0", "counters": counters(*places)}]
        return device(name, {"size": len(places)}, consumesCounters=uses)

    parts = [mig("whole", 0, 1), mig("left", 0), mig("right", 1)]
    sets = [{"name": "gpu-0", "counters": counters(0, 1)}]
    cluster = [CLASS, node("a"), resource_slice("a", parts, sharedCounters=sets)]
    assert devices(cli.simulate(cluster, replicas(2, request()), status=1)) == [["a/whole"]]
    half = request(selectors=selectors(f"{OWN}.size == 1"))
    assert devices(cli.simulate(cluster, replicas(2, half))) == [["a/left"], ["a/right"]]


def test_only_the_newest_generation_of_a_pool_counts(cli):
    host, old = dra_node("a", 4)
    new = dra_node("a", 1)[1] | {"metadata": {"name": "newer"}}
    new["spec"]["pool"]["generation"] = 2
    assert (
        len(cli.simulate([CLASS, host, old, new], replicas(2, request()), status=1)["placed"]) == 1
    )


@pytest.mark.parametrize(("asked", "count"), [(request(2), 3), (share("30Gi"), 14)])
def test_capacity_counts_devices_and_shares(cli, asked, count):
    cluster = [CLASS, *dra_node("a", 4, shareable=True), *dra_node("b", 3, shareable=True)]
    report = cli.json("capacity", "deployment/web", cluster, replicas(0, asked))
    assert report["replicas"] == count


def test_an_extended_resource_is_counted_on_both_kinds_of_node(cli):
    cluster = [CLASS, *dra_node("dra", 2), node("plugin", gpus=2), node("none")]
    report = cli.simulate(cluster, [o.workload("Deployment", o.pod(gpus=2), 3)], status=1)
    assert o.nodes_used(report) == ["dra", "plugin"]


def test_a_drained_pod_needs_devices_elsewhere(cli):
    cluster = [CLASS, *dra_node("a", 2), *holding("x", "a", "gpu-0", "gpu-1")]
    cli.simulate([*cluster, *dra_node("b", 1)], "--drain", "a", status=1)
    assert devices(cli.simulate([*cluster, *dra_node("b", 2)], "--drain", "a")) == [
        ["b/gpu-0", "b/gpu-1"]
    ]


def test_a_group_that_lacks_devices_takes_none(cli):
    source = template("gpus", request(2))
    more = {"labels": {GROUP: "train"}, "annotations": TOGETHER | {SIZE: "3"}}
    group = [source, *(claiming(f"w{i}", source, **more) for i in range(3))]
    assert cli.simulate([CLASS, *dra_node("a", 5)], group, status=1)["placed"] == []
    assert len(cli.simulate([CLASS, *dra_node("a", 6)], group)["placed"]) == 3


def test_a_rollout_sticks_while_the_old_pod_has_the_gpu(cli):
    source, old = replicas(1, request())
    running = holding("web-5d8f-0", "a", "gpu-0")
    running[1]["metadata"] |= o.replicas_on(["a"])[0]["metadata"]
    report = cli.simulate([CLASS, *dra_node("a", 1), *running], [source, old], status=1)
    assert [each["finishes"] for each in report["rollouts"]] == [False]


def test_a_quota_counts_the_devices_of_a_class(cli):
    limit = o.quota({f"{DRIVER}.deviceclass.resource.k8s.io/devices": "3"})
    report = cli.simulate([CLASS, *dra_node("a", 8), limit], replicas(3, request(2)), status=1)
    assert len(report["placed"]) == 1


def test_a_quota_counts_an_extended_resource_that_the_class_backs(cli):
    cluster = [
        CLASS,
        *dra_node("a", 8),
        o.quota({f"{DRIVER}.deviceclass.resource.k8s.io/devices": "1"}),
    ]
    waiting = o.running(o.pod(gpus=2), "") | {"status": {"phase": "Pending"}}
    for pod in (o.pod(gpus=2), waiting):
        assert "ResourceQuota" in o.why_pending(cli.simulate([*cluster, pod], status=1))[0]
        assert not cli.explain("web", [*cluster, pod])["schedulable"]


def test_a_replacement_gets_a_claim_from_the_template_as_it_is_now(cli):
    source, *held = holding("x", "a", "gpu-0")
    cluster = [CLASS, *dra_node("a", 2), *dra_node("b", 1), *held]
    cli.simulate([*cluster, source], "--drain", "a")
    cli.simulate([*cluster, template("x-gpus", request(2))], "--drain", "a", status=1)
    cli.simulate(cluster, "--drain", "a", status=1)


def test_a_group_is_placed_from_its_largest_claim_down(cli):
    more = {"labels": {GROUP: "train"}, "annotations": TOGETHER | {SIZE: "3"}}
    sources = [template(f"t{n}", request(n)) for n in (1, 2, 4)]
    group = [claiming(f"w{i}", source, **more) for i, source in enumerate(sources)]
    cluster = [CLASS, *dra_node("a", 4), *dra_node("b", 2), *dra_node("c", 1)]
    for pod in group:
        pod["spec"]["affinity"] = {
            "nodeAffinity": {o.PREFERRED: [{"weight": 100, "preference": o.one_of(HOST, "a")}]}
        }
    assert o.placed(cli.simulate(cluster, [*sources, *group])) == {"w0": "c", "w1": "b", "w2": "a"}


def test_a_new_node_has_devices_and_daemons_that_take_some(cli):
    source, daemon, claim = holding("x", "a", "gpu-0")
    cluster = [CLASS, *dra_node("a", 2), source, o.owned(daemon, "DaemonSet", "x"), claim]
    more = ("--add-nodes", "auto", "--like")
    assert cli.simulate(cluster, replicas(3, request()), *more, "a")["nodesAdded"] == 2
    large = cli.write("large.json", dra_node("large", 8))
    assert cli.simulate(cluster, replicas(2, request(8)), *more, large)["nodesAdded"] == 2


@pytest.mark.parametrize("make", [template, resource_claim])
def test_a_release_cannot_change_the_devices_of_a_stored_object(cli, make):
    stored = make("gpus", request())
    stored["metadata"] |= {"uid": "uid-gpus", "resourceVersion": "1"}
    cluster = [CLASS, *dra_node("a", 4), stored]
    cli.simulate(cluster, [make("gpus", request()), claiming("web", stored)])
    report = cli.simulate(cluster, [make("gpus", request(2)), claiming("web", stored)], status=1)
    assert "give it a new name" in report["unjudged"][0]["reason"]


def test_a_template_with_a_node_name_never_gets_its_devices(cli):
    source, web = replicas(1, request())
    web["spec"]["template"]["spec"]["nodeName"] = "a"
    report = cli.simulate([CLASS, *dra_node("a", 1)], [source, web], status=1)
    assert "no scheduler allocates its claims" in o.why_pending(report)[0]


@pytest.mark.parametrize(
    ("spec", "error"),
    [
        ({"requests": [request()]}, "spec.requests: belongs under `devices`"),
        ({"devices": {"requests": [request() | {"count": 8}]}}, "count: belongs under `exactly`"),
        ({"devices": {"requests": [request(selector=[])]}}, "belongs in the list `selectors`"),
        ({"devices": {"requests": [request(2, allocationMode="All")]}}, "must not be set with All"),
        ({"devices": {"requests": [request(), request()]}}, "is that of another request"),
        (
            {"devices": {"constraints": [{"matchAttribute": PCIE_ROOT, "requests": ["gpus"]}]}},
            "must name one of the claim's requests",
        ),
    ],
)
def test_a_claim_that_the_api_server_refuses_is_an_error(cli, spec, error):
    assert error in cli.error("simulate", [node("a"), resource_claim("c") | {"spec": spec}])


def test_a_container_must_name_a_claim_of_its_pod(cli):
    web = o.pod(resources={"claims": [{"name": "gpu"}]})
    assert "claims[0].name: must name an entry" in cli.error("simulate", [node("a"), web])


def test_plan_counts_a_leader_worker_set_by_its_workers_claims(cli):
    sources = [template("leader", request()), template("worker", request(4))]
    leader, worker = ({"spec": claiming("", each, scheduler=STOCK)["spec"]} for each in sources)
    pods = {"size": 2, "leaderTemplate": leader, "workerTemplate": worker}
    spec = {"replicas": 2, "leaderWorkerTemplate": pods}
    lws = o.obj("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "llm", spec=spec)
    selected = [
        {"apiVersion": each["apiVersion"], "kind": each["kind"]} for each in (lws, sources[0])
    ]
    placement = {"replicaScheduling": {"replicaSchedulingType": "Divided"}}
    rules = {"resourceSelectors": selected, "placement": placement}
    policy = o.obj("policy.karmada.io/v1alpha1", "PropagationPolicy", "llm", spec=rules)
    for gpus, status in ((8, 1), (16, 0)):
        east = cli.write("east.json", [CLASS, *dra_node("a", gpus)])
        cli.run("plan", [*sources, lws, policy], "--cluster", f"east={east}", status=status)


def test_a_template_under_the_wrong_field_is_corrected(explain):
    source, web = asking(request())
    web["spec"]["resourceClaims"] = [{"name": "gpu", "resourceClaimName": "gpus"}]
    answer = explain([*dra_node("a", 1), source, web])
    assert "write resourceClaimTemplateName: gpus" in o.fixes(answer)[0]
