"""StatefulSets and Jobs, whose replicas are not interchangeable, and ReplicaSets."""

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.lab.objects import node
from tests.lab.wait import wait_for


def deploy_set(federation, total, **weights):
    app = h.app("db", 0, "StatefulSet", spec={"serviceName": "db"})
    federation.hub.create(app, f.preference(total, "db", "StatefulSet", **weights))


def deploy_job(federation, total, **weights):
    spec = {"parallelism": 0, "completions": total, "ttlSecondsAfterFinished": 0}
    job = h.app("batch", None, "Job", spec=spec, restartPolicy="Never")
    federation.hub.create(job, f.preference(total, "batch", "Job", **weights))


def wait_parts(federation, **states):
    def reached(status):
        return {c["name"]: c["job"] for c in status["clusters"] if "job" in c} == states

    f.wait_status(federation, reached, states, "batch", "FederatedJob")


def finish(member):
    for pod in member.bound("batch"):
        member.api.patch(pod, {"status": {"phase": "Succeeded"}}, "status")


def test_a_replica_set_is_divided(federation):
    federation.start()
    app = h.app(replicas=0, kind="ReplicaSet")
    federation.hub.create(app, f.preference(3, kind="ReplicaSet", a=2, b=1))
    federation.wait_ready(a=2, b=1)
    assert f.wait_settled(federation, kind="FederatedReplicaSet")["ready"] == 3


def test_a_stateful_set_scales_and_leaves_a_barred_cluster_but_is_not_rebalanced(federation):
    federation.start()
    deploy_set(federation, 4, a=1, b=1)
    federation.wait_ready("db", a=2, b=2)
    f.edit(federation, "db", clusters=h.weights(a=9, b=1))
    assert f.shares(f.wait_settled(federation, "db")) == {"a": 2, "b": 2}

    f.edit(federation, "db", totalReplicas=5)
    federation.wait_ready("db", a=3, b=2)
    f.edit(federation, "db", clusters=h.weights(a=1))
    federation.wait_ready("db", a=5)


def test_a_finished_job_is_not_run_again(federation):
    federation.start()
    deploy_job(federation, 3, a=2, b=1)
    federation.wait_ready("batch", a=2, b=1)
    parts = {name: job["spec"] for name, job in f.copies(federation, "batch", "Job").items()}
    assert {name: spec["completions"] for name, spec in parts.items()} == {"a": 2, "b": 1}
    assert "ttlSecondsAfterFinished" not in parts["a"]
    finish(federation.a)
    wait_parts(federation, a="Complete", b="Sent")

    federation.a.delete("Job", "batch")
    federation.b.delete("Job", "batch")
    f.edit(federation, "batch", clusters=h.weights(a=1, b=1, c=1))
    f.catch_up(federation)
    federation.start()
    f.catch_up(federation)
    assert f.copies(federation, "batch", "Job") == {}
    wait_parts(federation, a="Complete", b="Sent")


def test_a_job_that_is_created_anew_runs_again(federation):
    federation.start()
    deploy_job(federation, 1, a=1)
    federation.wait_ready("batch", a=1)
    finish(federation.a)
    wait_parts(federation, a="Complete")
    first = federation.a.get("Job", "batch")["metadata"]["uid"]

    federation.hub.delete("Job", "batch")
    spec = {"parallelism": 0, "completions": 1}
    federation.hub.create(h.app("batch", None, "Job", spec=spec, restartPolicy="Never"))
    wait_for(
        lambda: [j for j in federation.a.items("Job") if j["metadata"]["uid"] != first], "a new Job"
    )
    wait_parts(federation, a="Sent")


def test_neither_a_stateful_set_nor_a_job_fails_over(federation):
    federation.start()
    deploy_set(federation, 2, a=1, b=1)
    deploy_job(federation, 2, a=1, b=1)
    f.deploy(federation, 2, a=1, b=1)
    for app in ("db", "batch", "web"):
        federation.wait_ready(app, a=1, b=1)

    federation.b.kill()
    federation.wait_ready(a=2)
    f.catch_up(federation)
    assert f.asked(federation, "db", "StatefulSet") == {"a": 1}
    assert federation.a.get("Job", "batch")["spec"]["parallelism"] == 1
    assert f.wait_problem(federation, "MemberUnreachable", "db")["cluster"] == "b"


def test_a_finished_job_is_not_run_again_by_a_new_policy(federation):
    federation.start()
    deploy_job(federation, 1, a=1)
    federation.wait_ready("batch", a=1)
    finish(federation.a)
    wait_parts(federation, a="Complete")
    federation.hub.delete(f.RSP, "batch")
    f.wait_gone(federation.hub, f.RSP, "batch")

    federation.hub.create(f.preference(1, "batch", "Job", b=1))
    f.wait_settled(federation, "batch")
    assert f.copies(federation, "batch", "Job") == {}
    federation.hub.delete("Job", "batch")
    f.wait_gone(federation.hub, "FederatedJob", "batch")


def test_an_indexed_job_goes_to_one_member_and_its_failure_is_reported(federation):
    federation.start()
    spec = {"parallelism": 0, "completions": 6, "completionMode": "Indexed", "backoffLimit": 0}
    job = h.app("batch", None, "Job", spec=spec, restartPolicy="Never")
    federation.hub.create(job, f.preference(2, "batch", "Job", a=2, b=1))
    federation.wait_ready("batch", a=2)
    assert federation.a.get("Job", "batch")["spec"]["completions"] == 6

    for pod in federation.a.bound("batch"):
        federation.a.api.patch(pod, {"status": {"phase": "Failed"}}, "status")
    assert f.wait_problem(federation, "JobFailed", "batch")["cluster"] == "a"


def start_gpu_queue(federation):
    """Each member has eight GPUs, and every Job goes to one member."""
    for name, member in federation.members.items():
        member.set_nodes(*(node(f"{name}-{i}", gpus=4) for i in range(2)))
    federation.start()
    groups = [{"topologyKey": "berth.dev/cluster", "maxGroups": 1}]
    policy = h.policy("jobs", strategy={"name": "Aggregated"}, groups=groups)
    policy["spec"]["resourceSelectors"] = [{"apiVersion": "batch/v1", "kind": "Job"}]
    federation.hub.create(policy)
    f.wait_phase(federation, "NoTarget", "jobs", f.POLICY)


def test_jobs_that_come_in_a_burst_never_share_room(federation):
    start_gpu_queue(federation)
    # With the members' namespaces still to be made, each Job is divided well before it is sent.
    federation.hub.create(*(f.job(f"j{i}", 2, gpus=4) for i in range(4)))
    f.wait_status(federation, lambda s: s["ready"] == 6, "three Jobs to run", "jobs", f.POLICY)
    assert [len(member.items("Job")) for member in federation.members.values()] == [1, 1, 1]


def test_an_indexed_job_waits_until_it_fits_whole(federation):
    start_gpu_queue(federation)
    federation.hub.create(f.job("batch", 5, gpus=2))
    problem = f.wait_problem(federation, "NoFeasibleCluster", "jobs", f.POLICY)
    assert "room for 4 of the 5 that must run together" in problem["message"]
    assert f.copies(federation, "batch", "Job") == {}
    federation.b.api.create(node("b-2", gpus=4))
    federation.wait_ready("batch", b=5)
