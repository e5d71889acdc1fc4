"""Staged rollouts, and what the hub's own objects say of them."""

import random
from contextlib import closing

from tests.e2e import hub as h
from tests.e2e.federating import (
    POLICY,
    asked,
    config_map,
    copies,
    edit,
    give_room,
    job,
    pod_uids,
    problems,
    service,
    wait_copy,
    wait_problem,
    wait_settled,
    wait_status,
)
from tests.lab.wait import wait_for
from tests.lab.watch import Watch

STAGES = [{"clusterNames": ["a"]}, {"clusterNames": ["b"]}]


def deploy(federation, replicas=6, **rollout):
    app = h.app(
        replicas=replicas, volumes=[{"name": "settings", "configMap": {"name": "settings"}}]
    )
    h.container(app)["image"] = "web:1"
    policy = h.policy()
    policy["spec"]["rollout"] = {"stages": STAGES, "soak": "0s", **rollout}
    federation.hub.create(config_map(mode="old"), app, policy)
    wait_settled(federation, kind=POLICY)


def release(federation, image):
    federation.hub.kubectl("set", "image", "deployment/web", f"*={image}")


def images(federation):
    return {name: h.container(copy)["image"] for name, copy in copies(federation).items()}


def rollout(federation, verb, *flags, status=0):
    return federation.berth(
        "rollout", verb, "deployment/web", "-n", federation.namespace, *flags, status=status
    )


def wait_phase(federation, phase):
    def is_there(status):
        return status.get("rollout", {}).get("phase") == phase

    return wait_status(federation, is_there, phase, kind=POLICY)["rollout"]


def test_a_bad_image_stops_in_the_first_stage_and_is_rolled_back(federation):
    federation.start()
    deploy(federation, timeout="4s", onFailure="Rollback")
    pods = pod_uids(federation)
    untouched = {m.name: m.get("Deployment", "web") for m in (federation.b, federation.c)}
    dice, seen = random.Random(1), []
    with closing(Watch(federation.hub.api, POLICY, seen.append)):
        release(federation, "web:bad")
        # The controller is killed after a seeded number of its writes, each time.
        while not seen or seen[-1]["status"]["rollout"]["phase"] != "RolledBack":
            due = len(seen) + dice.randint(1, 2)
            wait_for(
                lambda due=due: len(seen) >= due or "RolledBack" in str(seen[-1:]), "a next step"
            )
            federation.start()
    assert len(federation.controllers) > 2
    assert "a: Deployment/web: pod web-" in (said := rollout(federation, "status", status=1))
    assert "ImagePullBackOff" in said
    federation.wait_ready(a=2, b=2, c=2)
    assert set(images(federation).values()) == {"web:1"}
    assert pod_uids(federation) == pods
    for name, before in untouched.items():
        assert federation.members[name].get("Deployment", "web") == before
    said = federation.hub.kubectl("rollout", "status", "deployment/web", status=1)
    assert "exceeded its progress deadline" in said

    release(federation, "web:2")
    assert "successfully rolled out" in federation.hub.kubectl("rollout", "status", "deploy/web")
    assert set(images(federation).values()) == {"web:2"}


def test_a_config_map_and_an_override_are_staged_and_can_be_paused_and_undone(federation):
    federation.start()
    deploy(federation, soak="1h")
    tag = [{"component": "Tag", "operator": "replace", "value": "2"}]
    federation.hub.create(h.override({}, imageOverrider=tag))
    federation.hub.patch("ConfigMap", "settings", {"data": {"mode": "new"}})

    def modes():
        return [m.get("ConfigMap", "settings")["data"]["mode"] for m in federation.members.values()]

    wait_for(lambda: modes()[0] == "new" and images(federation)["a"] == "web:2", "the first stage")
    wait_for(
        lambda: "stay so for 1h" in rollout(federation, "status", "--watch=false", status=1), "it"
    )
    assert "paused" in rollout(federation, "pause")
    edit(federation, kind=POLICY, rollout={"soak": "0s"})
    wait_phase(federation, "Paused")
    assert modes() == ["new", "old", "old"]
    assert images(federation) == {"a": "web:2", "b": "web:1", "c": "web:1"}

    rollout(federation, "resume")
    assert "successfully rolled out" in rollout(federation, "status")
    assert modes() == ["new"] * 3
    assert "rolled back" in rollout(federation, "undo")
    wait_for(lambda: modes() == ["old"] * 3, "the earlier ConfigMap")
    wait_for(lambda: set(images(federation).values()) == {"web:1"}, "the earlier image")


def test_a_failover_in_mid_rollout_runs_the_good_revision(federation):
    federation.start(failover_after="1s")
    deploy(federation)
    release(federation, "web:bad")
    assert wait_problem(federation, "ImagePullBackOff", kind=POLICY)["cluster"] == "a"
    federation.b.kill()
    wait_for(lambda: federation.ready() == {"a": 2, "c": 4}, "the failover")
    assert images(federation) == {"a": "web:bad", "c": "web:1"}


def test_a_stage_does_not_start_where_its_rollout_would_stick(federation):
    give_room(federation, b=2)
    federation.start()
    deploy(federation)
    release(federation, "web:2")
    blocked = wait_phase(federation, "Blocked")
    assert blocked["stage"] == 2 and "would not finish" in blocked["message"]
    assert images(federation) == {"a": "web:2", "b": "web:1", "c": "web:1"}
    federation.b.api.patch(
        federation.b.api.items("Node")[0], {"status": {"allocatable": {"cpu": "1"}}}, "status"
    )
    wait_phase(federation, "Complete")


def test_without_stages_the_members_deadline_reaches_the_hub(federation):
    federation.start()
    federation.hub.create(h.app(replicas=3, spec={"progressDeadlineSeconds": 1}), h.policy())
    federation.hub.kubectl("wait", "deployment/web", "--for=condition=Available")
    wait_settled(federation, kind=POLICY)
    wait_for(lambda: federation.hub.get("Deployment", "web")["status"]["readyReplicas"] == 3, "3")
    assert not problems(federation.hub.get(POLICY, "web")["status"], "RunsOnHub")
    edit(federation, kind=POLICY, suspend={"clusterNames": ["c"]})
    wait_settled(federation, kind=POLICY)
    release(federation, "web:bad")
    assert "progress deadline" in federation.hub.kubectl(
        "rollout", "status", "deploy/web", status=1
    )
    wait_problem(federation, "ProgressDeadlineExceeded", kind=POLICY)
    assert wait_problem(federation, "Suspended", kind=POLICY)["cluster"] == "c"
    assert "bad" not in images(federation)["c"]


def test_the_hubs_stateful_set_job_and_service_show_the_members(federation):
    federation.start()
    balanced = service()
    balanced["spec"]["type"] = "LoadBalancer"
    hub = federation.hub
    hub.create(balanced, h.app(replicas=2, kind="StatefulSet"), job("run", 2, 0, "NonIndexed"))
    hub.create(h.policy(kind="StatefulSet", duplicated=True), h.policy("run", "Job"))
    hub.kubectl("rollout", "status", "statefulset/web")
    assert federation.ready() == {"a": 2, "b": 2, "c": 2}

    for index, member in enumerate(federation.members.values()):
        wait_copy(member, "Service")
        address = {"loadBalancer": {"ingress": [{"ip": f"192.0.2.{index}"}]}}
        member.patch("Service", "web", {"status": address}, "status")
    wait_for(
        lambda: len(hub.get("Service", "web")["status"]["loadBalancer"].get("ingress", [])) == 3,
        "3",
    )

    wait_for(lambda: hub.get("Job", "run")["status"]["active"] == 2, "the Job to be active")
    for member in federation.members.values():
        for pod in member.bound("run"):
            member.api.patch(pod, {"status": {"phase": "Succeeded"}}, "status")
    hub.kubectl("wait", "job/run", "--for=condition=Complete")
    assert hub.get("Job", "run")["status"]["succeeded"] == 2


def test_replicas_that_stay_unready_in_one_member_move_if_the_policy_says_so(federation):
    federation.start(move_pending_after="2s")
    mirror = [{"component": "Registry", "operator": "replace", "value": "bad.example"}]
    policy = h.policy()
    policy["spec"]["dependentOverrides"] = ["web"]
    override = h.override({"clusterNames": ["c"]}, imageOverrider=mirror)
    federation.hub.create(override, h.app(replicas=6), policy)
    assert wait_problem(federation, "Unready", kind=POLICY)["cluster"] == "c"
    assert asked(federation) == {"a": 2, "b": 2, "c": 2}
    edit(federation, kind=POLICY, failover={"application": {"tolerationSeconds": 1}})
    federation.wait_ready(a=3, b=3)
    federation.hub.patch("OverridePolicy", "web", {"spec": {"overrideRules": []}})
    federation.wait_ready(a=2, b=2, c=2)
