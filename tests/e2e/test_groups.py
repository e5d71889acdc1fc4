"""Jobs that stay close: the domain they get, and the room that is held for them."""

from collections import Counter

import yaml

from tests.e2e.offline import cli_fixture, fixes, placed, reasons, running, workload  # noqa: F401
from tests.lab import ROOT
from tests.lab.berth import write_config
from tests.lab.groups import RACK, TOGETHER, WITHIN, gang, indexed_job, racks
from tests.lab.objects import pod
from tests.lab.placement import node_of, per_node, wait_bound, wait_node, wait_refusal
from tests.lab.wait import wait_for

HELD = "Berth GroupLocality: the room is held for another group"


def member(group, index, size, *, hard=True, gpus=8, scheduler="berth-gpu"):
    wishes = {"berth.dev/group-size": str(size)} | (
        {"berth.dev/group-within": RACK} if hard else {}
    )
    labels = {"berth.dev/group": group}
    return pod(
        f"{group}-{index}", scheduler=scheduler, gpus=gpus, labels=labels, annotations=wishes
    )


def outsider(name="outsider"):
    return pod(name, gpus=8, nodeSelector={RACK: "a"})


def per_rack(pods):
    return Counter(node_of(p)[0] for p in pods)


def holding_for(sandbox, timeout):
    profiles = yaml.safe_load((ROOT / "profiles/berth.yaml").read_text())["profiles"]
    for profile in profiles:
        (plugin,) = (p for p in profile["plugins"] if p["name"] == "GroupLocality")
        plugin["args"] = {"holdTimeout": timeout}
    return write_config(sandbox, profiles=profiles)


def test_a_group_takes_the_smallest_rack_though_its_profile_spreads(api, schedule):
    api.create_all(racks(a=2, b=5, c=3))
    api.create_all(member("job", i, 6, hard=False, gpus=4, scheduler="berth") for i in range(6))
    schedule("decide")
    assert per_rack(wait_bound(api, 6)) == {"c": 6}


# https://github.com/Project-HAMi/HAMi/issues/1832
def test_two_members_on_one_node_both_bind_promptly(api, schedule, mode):
    api.create_all(racks(a=1))
    schedule(mode)
    api.create_all(member("job", i, 2, gpus=4) for i in range(2))
    assert per_node(wait_bound(api, 2, seconds=10)) == {"a-0": 2}


# https://github.com/koordinator-sh/koordinator/pull/3181
def test_a_replaced_member_returns_to_its_rack_or_waits(api, schedule, mode):
    api.create_all(racks(a=2))
    _, lost = api.create_all(member("job", i, 2) for i in range(2))
    schedule(mode)
    wait_bound(api, 2)
    api.create_all(racks(b=4))

    home = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": node_of(api.get(lost))}}
    api.patch(home, {"spec": {"unschedulable": True}})
    api.delete(lost)
    replacement = api.create(member("job", 2, 2))
    wait_for(lambda: "is in another" in wait_refusal(api, replacement), "rack b to be refused")
    api.patch(home, {"spec": {"unschedulable": False}})
    assert wait_node(api, replacement) == home["metadata"]["name"]


def test_interleaved_jobs_that_each_need_most_of_the_cluster_run_in_turn(api, schedule, mode):
    api.create_all(racks(a=6))
    schedule(mode)
    pods = [api.create(member(job, i, 5)) for i in range(5) for job in ("one", "two")]
    first = wait_bound(api, 5, refused=5, seconds=20)
    (job,) = {p["metadata"]["labels"]["berth.dev/group"] for p in first}

    for done in first:
        api.patch(done, {"status": {"phase": "Succeeded"}}, "status")
    assert len(wait_bound(api, len(pods), seconds=20)) == len(pods), f"after {job}"


def test_room_is_held_for_the_rest_of_a_group_through_a_restart(api, schedule):
    api.create_all(racks(a=2))
    berth = schedule("decide")
    wait_node(api, api.create(member("job", 0, 2)))
    assert HELD in wait_refusal(api, api.create(outsider()))

    berth.restart()
    berth.wait_ready()
    assert berth.extender.passing(api.create(outsider("later")), ["a-0", "a-1"]) == []
    wait_node(api, api.create(member("job", 1, 2)))


def test_a_hold_ends_at_its_timeout(cluster, api, schedule):
    api.create_all(racks(a=2))
    schedule("decide", "--config", holding_for(cluster.sandbox, "3s"))
    wait_node(api, api.create(member("job", 0, 2)))
    waiting = api.create(outsider())
    assert HELD in wait_refusal(api, waiting)
    wait_node(api, waiting, seconds=10)


def test_simulate_holds_room_and_starts_one_of_two_large_jobs(cli):
    pods = [member(job, i, 3) for i in range(3) for job in ("one", "two")]
    pods[1:1] = [outsider("x"), outsider("y")]
    report = cli.simulate([*racks(a=4), *pods], status=1)
    assert sorted(placed(report)) == ["one-0", "one-1", "one-2", "x"]


def test_explain_says_how_far_each_rack_falls_short(cli):
    answer = cli.explain([*racks(a=2, b=1), member("job", 0, 3)])
    assert reasons(answer)["a-0"] == [f"{RACK} a has room for 2 of the group's 3 pods"]
    assert any("berth.dev/group-size to 2" in fix for fix in fixes(answer))


def test_capacity_leaves_out_held_room_and_counts_a_group_in_one_rack(cli):
    started = running(member("job", 0, 3), "a-0")
    others = workload("Deployment", pod("web", gpus=8), 1)
    assert cli.json("capacity", "deployment/web", [*racks(a=4), started, others])["replicas"] == 1
    confined = workload("Deployment", member("web", 0, 3), 3)
    assert cli.json("capacity", "deployment/web-0", [*racks(a=2, b=3), confined])["replicas"] == 3


def test_simulate_starts_none_of_a_group_that_does_not_fit_whole(cli):
    job = indexed_job(pod("train", scheduler="berth-gpu", gpus=8, annotations=TOGETHER), 4)
    report = cli.simulate([*racks(a=3), job], status=1)
    assert placed(report) == {}
    assert "3 of its 4 pods would have a place" in str(report["pending"][0]["reasons"])
    assert [fix["message"] for fix in report["pending"][0]["fixes"]] == ["add a node like a-0"]


def test_simulate_gives_each_replica_of_a_leader_worker_set_a_rack(cli):
    template = {"spec": pod("x", scheduler="berth-gpu", gpus=8)["spec"]}
    lws = {
        "apiVersion": "leaderworkerset.x-k8s.io/v1",
        "kind": "LeaderWorkerSet",
        "metadata": {
            "name": "llm",
            "annotations": {"leaderworkerset.sigs.k8s.io/exclusive-topology": RACK},
        },
        "spec": {"replicas": 2, "leaderWorkerTemplate": {"size": 3, "workerTemplate": template}},
    }
    nodes = placed(cli.simulate([*racks(a=3, b=3), lws]))
    assert sorted(name for name in nodes if nodes[name][0] == nodes["llm-0"][0]) == [
        "llm-0",
        "llm-worker-0",
        "llm-worker-1",
    ]
    assert len(placed(cli.simulate([*racks(a=4, b=2), lws], status=1))) == 3


def test_simulate_evicts_for_a_whole_group_what_explain_names(cli):
    low = [running(pod(f"low-{i}", gpus=1), f"a-{i}") for i in range(2)]
    objects = [*racks(a=2), *low, *gang("job", 2, within=RACK, priority=1000)]
    assert sorted(placed(cli.simulate(objects))) == ["job-0", "job-1"]
    victims = cli.explain("job-0", objects)["preemption"]["victims"]
    assert victims == ["default/low-0", "default/low-1"]


def test_a_pod_with_too_many_affinity_terms_is_refused_by_name(cli):
    terms = [{"topologyKey": f"k{i}", "labelSelector": {}} for i in range(65)]
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    answer = cli.explain([*racks(a=1), pod("many", affinity=affinity)])
    assert "over 64 pod affinity terms" in reasons(answer)["a-0"][0]


def job_set(replicas, spec, **annotations):
    template = {"spec": pod("x", scheduler="berth-gpu", gpus=8)["spec"]}
    job = {"name": "w", "replicas": replicas, "template": {"spec": spec | {"template": template}}}
    return {
        "apiVersion": "jobset.x-k8s.io/v1alpha2",
        "kind": "JobSet",
        "metadata": {"name": "train", "annotations": annotations},
        "spec": {"replicatedJobs": [job]},
    }


def test_simulate_keeps_exclusive_jobs_out_of_each_others_rack(cli):
    exclusive = {"alpha.jobset.sigs.k8s.io/exclusive-topology": RACK}
    jobs = job_set(2, {"parallelism": 4, "completions": 2}, **exclusive)
    assert len(placed(cli.simulate([*racks(a=4), jobs], status=1))) == 2
    assert len(placed(cli.simulate([*racks(a=4, b=2), jobs]))) == 4


def test_simulate_gives_each_replica_of_multi_host_ray_workers_a_rack(cli):
    def template(gpus, annotations):
        spec = pod("x", scheduler="berth-gpu", gpus=gpus)["spec"]
        return {"template": {"metadata": {"annotations": annotations}, "spec": spec}}

    workers = {"groupName": "w", "replicas": 2, "numOfHosts": 2}
    ray = {
        "apiVersion": "ray.io/v1",
        "kind": "RayCluster",
        "metadata": {"name": "ray"},
        "spec": {
            "headGroupSpec": template(0, TOGETHER),
            "workerGroupSpecs": [workers | template(8, TOGETHER | {WITHIN: RACK})],
        },
    }
    assert len(placed(cli.simulate([*racks(a=2, b=2), ray]))) == 5


def test_simulate_does_not_pass_a_pod_whose_pod_group_it_lacks(cli):
    member = pod("p", scheduler="berth-gpu", labels={"scheduling.x-k8s.io/pod-group": "g"})
    report = cli.simulate([*racks(a=1), member], status=1)
    assert "a PodGroup that is not in the input" in str(report)
