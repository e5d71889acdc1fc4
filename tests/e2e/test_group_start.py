"""Groups that start together: all of their pods are bound, or none."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import yaml

from tests.lab import ROOT
from tests.lab.api import ApiError, collection
from tests.lab.berth import write_config
from tests.lab.groups import GROUP, RACK, TOGETHER, WITHIN, gang, indexed_job, racks
from tests.lab.objects import node, pod
from tests.lab.placement import node_of, refusal_of, wait_bound, wait_node, wait_refusal
from tests.lab.wait import wait_for

NO_ROOM = "there is no room for the whole group"


def rack_of(bound):
    return node_of(bound)[0]


def wait_all_refused(api, count, reason):
    def refused():
        pods = api.items("Pod")
        assert not any(map(node_of, pods))
        return sum(bool(refusal_of(p)) for p in pods) == count and reason in str(pods)

    wait_for(refused, f"{count} pods to be refused: {reason}")


@contextmanager
def installed(api, group, version, kind):
    """The kind, as its own CRD would serve it, but with no schema."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    metadata = {"name": f"{plural}.{group}"}
    definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    created = api.create(definition | {"metadata": metadata, "spec": spec})

    def served():
        try:
            return api.request("GET", collection(kind))
        except ApiError:
            return None

    try:
        wait_for(served, f"{kind} to be served")
        yield lambda name, spec: api.create(
            {
                "apiVersion": f"{group}/{version}",
                "kind": kind,
                "metadata": {"name": name},
                "spec": spec,
            }
        )
    finally:
        api.delete(created)


@pytest.fixture
def job_controller(cluster, api):
    """It must outlive the Jobs, to take its finalizer off their pods."""
    cluster.plane.start_controllers("job")
    yield
    api.request("DELETE", collection("Job"), {"propagationPolicy": "Background"})
    wait_for(lambda: not api.items("Pod"), "the Jobs' pods to go")


@pytest.mark.usefixtures("job_controller")
def test_an_indexed_job_of_four_holds_nothing_on_three_nodes(api, schedule, mode):
    api.create_all(racks(a=3))
    berth = schedule(mode)
    api.create(indexed_job(pod("train", scheduler="berth-gpu", gpus=8, annotations=TOGETHER), 4))
    wait_all_refused(api, 4, NO_ROOM)
    assert berth.metric("berth_bookings") == 0

    api.create_all(racks(b=1))
    wait_bound(api, 4, seconds=10)


def test_each_leader_worker_set_replica_gets_a_rack_of_its_own(api, schedule):
    def member(replica, worker):
        marks = {"name": "llm", "group-index": str(replica), "worker-index": str(worker)}
        return pod(
            f"llm-{replica}-{worker}",
            scheduler="berth-gpu",
            gpus=8,
            labels={f"leaderworkerset.sigs.k8s.io/{key}": value for key, value in marks.items()},
            annotations={"leaderworkerset.sigs.k8s.io/size": "2", WITHIN: RACK} | TOGETHER,
        )

    api.create_all(racks(a=2, b=2))
    schedule("decide")
    # As under LeaderReady, the workers are made only once the leaders run.
    leaders = [wait_node(api, api.create(member(replica, 0))) for replica in range(2)]
    workers = [wait_node(api, api.create(member(replica, 1))) for replica in range(2)]
    assert [name[0] for name in leaders] == [name[0] for name in workers] == ["a", "b"]


def test_a_job_sets_leader_and_workers_get_the_rack_that_takes_them_all(api, schedule):
    def member(job, index, cpu):
        labels = {"jobset-name": "train", "replicatedjob-name": job, "job-index": "0"}
        labels = {f"jobset.sigs.k8s.io/{key}": value for key, value in labels.items()}
        return pod(f"{job}-{index}", cpu=cpu, labels=labels, annotations={WITHIN: RACK})

    api.create_all(node(name, cpu="2800m", labels={RACK: name[0]}) for name in ("a1", "b1", "b2"))
    with installed(api, "jobset.x-k8s.io", "v1alpha2", "JobSet") as create:
        workers = {"name": "worker", "template": {"spec": {"parallelism": 2}}}
        create("train", {"replicatedJobs": [{"name": "leader"}, workers]})
        schedule("decide")
        wait_node(api, api.create(pod("proof-that-the-scheduler-runs", cpu="0")))
        for each in (member("worker", 0, "1250m"), member("worker", 1, "1250m")):
            api.create(each)
        api.create(member("leader", 0, "2500m"))
        bound = wait_bound(api, 3, labels="jobset.sigs.k8s.io/jobset-name")
    assert set(map(rack_of, bound)) == {"b"}


def test_a_pod_groups_minimum_starts_together_and_the_rest_as_they_fit(api, schedule):
    labels = {"scheduling.x-k8s.io/pod-group": "train"}
    api.create_all(racks(a=2))
    with installed(api, "scheduling.x-k8s.io", "v1alpha1", "PodGroup") as create:
        schedule("decide")
        api.create_all(pod(f"train-{i}", gpus=8, labels=labels) for i in range(4))
        wait_all_refused(api, 4, "its PodGroup train does not exist")
        group = create("train", {"minMember": 3})
        wait_for(lambda: api.get(group), "the PodGroup")
        api.create_all(racks(b=1))
        wait_bound(api, 3, refused=1, seconds=15)


def test_a_binding_that_is_denied_starts_no_member(api, schedule):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"resources": ["pods/binding"]}]},
        "validations": [{"expression": "request.name != 'job-1'", "message": "not job-1"}],
    }
    common = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "no-job-1"}}
    binding = {"policyName": "no-job-1", "validationActions": ["Deny"]}
    guards = [
        api.create(common | {"kind": "ValidatingAdmissionPolicy", "spec": policy}),
        api.create(common | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding}),
    ]
    try:
        api.create_all(racks(a=3))
        members = api.create_all(gang("job", 3))

        def denied():
            probe = {"metadata": {"name": "job-1"}, "target": {"name": "a-0"}}
            try:
                api.request("POST", f"{collection('Pod')}/job-1/binding?dryRun=All", probe)
            except ApiError as error:
                return "not job-1" in str(error)

        wait_for(denied, "the policy to be in force")
        schedule("decide")
        assert "not job-1" in wait_refusal(api, members[1], "SchedulerError")
        assert not any(map(node_of, api.items("Pod")))
    finally:
        for guard in guards:
            api.delete(guard)
    wait_bound(api, 3)


@pytest.mark.parametrize("fault", ["timeout", "stop", "restart"])
def test_a_member_that_never_reaches_bind_releases_the_rest(cluster, api, fault):
    api.create_all(racks(a=2))
    first, _ = api.create_all(gang("job", 2))
    ttl = "1s" if fault == "timeout" else "60s"
    berth = cluster.start_berth("--config", write_config(cluster.sandbox, bookingTtl=ttl))
    (place,) = berth.extender.passing(first, ["a-0", "a-1"])
    if fault == "restart":
        berth.restart()
        assert "has lost it" in berth.wait_ready().extender.bind(first, place)
    elif fault == "timeout":
        assert "was released" in berth.extender.bind(first, place)
    else:
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(berth.extender.bind, first, place)
            wait_for(lambda: berth.metric("berth_waiting_binds"), "the Bind to wait")
            berth.process.popen.terminate()
            assert "was released" in waiting.result(5)
    assert not any(map(node_of, api.items("Pod")))


def test_a_group_that_runs_in_part_is_reported_and_then_completed(cluster, api, schedule):
    api.create_all(racks(a=1))
    first, second = gang("job", 2)
    first["spec"]["nodeName"] = "a-0"
    api.create_all([first, second])
    berth = schedule("decide", "--config", write_config(cluster.sandbox, bookingTtl="2s"))
    (event,) = wait_for(
        lambda: [e for e in api.items("Event") if e["reason"] == "GroupPartlyStarted"], "the event"
    )
    assert event["message"] == "Only 1 of the group's 2 pods have a node"
    assert berth.metric("berth_groups_partly_started") == 1
    api.create_all(racks(b=1))
    assert wait_node(api, second) == "b-0"


def test_more_members_than_may_wait_in_bind_all_start_on_sampled_nodes(api, schedule):
    api.create_all(node(f"n{i:03}", gpus=8) for i in range(300))
    api.create_all(gang("big", 220))
    berth = schedule("decide")
    most = 0

    def all_bound():
        nonlocal most
        most = max(most, berth.metric("berth_waiting_binds"))
        return berth.metric("berth_pending_pods") == 0

    wait_for(all_bound, "all members to be bound", 90)
    assert 0 < most <= 200
    assert len({node_of(p) for p in api.items("Pod")}) == 220


def test_interleaved_groups_do_not_deadlock(api, schedule, mode):
    api.create_all(racks(a=4))
    schedule(mode)
    for each in itertools.chain(*zip(gang("one", 3), gang("two", 3), strict=True)):
        api.create(each)
    first = wait_bound(api, 3, refused=3, seconds=20)
    assert len({p["metadata"]["labels"][GROUP] for p in first}) == 1
    for done in first:
        api.patch(done, {"status": {"phase": "Succeeded"}}, "status")
    wait_bound(api, 6, seconds=20)


def test_a_stream_of_small_pods_does_not_starve_a_large_group(cluster, api, schedule):
    def small(number):
        return api.create(pod(f"small-{number}", scheduler="berth-gpu", gpus=5))

    profiles = yaml.safe_load((ROOT / "profiles/berth.yaml").read_text())["profiles"]
    for plugin in (p for each in profiles for p in each["plugins"] if p["name"] == "GroupLocality"):
        plugin["args"] = {"reserveAfter": "1s"}
    api.create_all(racks(a=2))
    berth = schedule("decide", "--config", write_config(cluster.sandbox, profiles=profiles))
    running = small(0)
    wait_node(api, running)
    api.create_all(gang("big", 2))
    wait_for(lambda: berth.metric("berth_bookings") == 2, "nodes to be reserved")

    assert "the room is reserved for " in wait_refusal(api, small(1))
    api.delete(running)
    wait_bound(api, 2, labels=GROUP, seconds=10)
