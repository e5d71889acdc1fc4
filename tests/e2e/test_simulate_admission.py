"""simulate applies to manifests what the API server would."""

import pytest

from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture, placed, pod, quota, workload  # noqa: F401
from tests.lab.objects import claim, priority_class


def limit_range(**limit):
    return o.obj("v1", "LimitRange", "range", spec={"limits": [{"type": "Container", **limit}]})


def scope(*classes):
    match = {"scopeName": "PriorityClass", "operator": "In", "values": classes}
    return {"scopeSelector": {"matchExpressions": [match]}}


BARE = pod(resources={})
ONE = pod(cpu="1")
HIGH = pod(cpu="1", priorityClassName="high")
TIMED = pod(cpu="1", activeDeadlineSeconds=60)
LIMITED = pod(resources={"limits": {"cpu": "2"}})
ONE_POD = {"pods": "1"}
# Five replicas on a node of 4 CPUs: how many run, and what stops the rest.
CASES = {
    "requests from limits": ([], LIMITED, 2, "asks 2"),
    "default request": ([limit_range(defaultRequest={"cpu": "3"})], BARE, 1, "asks 3"),
    "default limit": ([limit_range(default={"cpu": "2"})], BARE, 2, "asks 2"),
    "own limit first": ([limit_range(defaultRequest={"cpu": "1"})], LIMITED, 2, "asks 2"),
    "max as default": ([limit_range(max={"cpu": "4"})], BARE, 1, "asks 4"),
    "above max": ([limit_range(max={"cpu": "1"})], LIMITED, 0, "at most 1"),
    "below min": ([limit_range(min={"cpu": "2"})], ONE, 0, "at least 2"),
    "above default limit": ([limit_range(default={"cpu": "500m"})], ONE, 0, "above its limit"),
    "no such class": ([], pod(priorityClassName="hihg"), 0, '"hihg" does not exist'),
    "system class": ([], pod(cpu="1", priorityClassName="system-node-critical"), 4, "asks 1"),
    "quota of pods": ([quota({"pods": "3"})], ONE, 3, "3 used of 3"),
    "quota of requests": ([quota({"requests.cpu": "2500m"})], ONE, 2, "2 used of 2500m"),
    "quota of limits": ([quota({"limits.cpu": "3"})], LIMITED, 1, "limits.cpu"),
    "quota needs a limit": ([quota({"limits.cpu": "3"})], ONE, 0, "needs every container"),
    "quota counts others": ([quota({"pods": "3"}), *o.replicas_on("a", "old")], ONE, 2, "team"),
    "BestEffort": ([quota(ONE_POD, scopes=["BestEffort"])], BARE, 1, "team"),
    "BestEffort, not met": ([quota(ONE_POD, scopes=["BestEffort"])], ONE, 4, "asks 1"),
    "NotBestEffort": ([quota(ONE_POD, scopes=["NotBestEffort"])], ONE, 1, "team"),
    "Terminating": ([quota(ONE_POD, scopes=["Terminating"])], TIMED, 1, "team"),
    "NotTerminating, not met": ([quota(ONE_POD, scopes=["NotTerminating"])], TIMED, 4, "asks 1"),
    "PriorityClass": ([quota(ONE_POD, **scope("high"))], HIGH, 1, "team"),
    "PriorityClass, not met": ([quota(ONE_POD, **scope("high"))], ONE, 4, "asks 1"),
}


@pytest.mark.parametrize(("policies", "template", "count", "cause"), CASES.values(), ids=CASES)
def test_admission(cli, policies, template, count, cause):
    cluster = [o.zoned("a"), priority_class("high", 1000), *policies]
    report = cli.simulate(cluster, [workload("Job", template, parallelism=5)], status=1)
    assert (len(placed(report)), len(report["pending"])) == (count, 5 - count)
    assert cause in o.why_pending(report)[0]


def test_the_global_default_class_sets_the_priority(cli):
    classes = [priority_class("usual", 10) | {"globalDefault": True}, priority_class("low", 5)]
    pods = [pod("low", cpu="4", priorityClassName="low"), pod("plain", cpu="4")]
    assert placed(cli.simulate([o.zoned("a"), *classes, *pods], status=1)) == {"plain": "a"}


def test_policies_hold_only_in_their_namespace(cli):
    policies = [quota({"pods": "0"}), limit_range(min={"cpu": "2"})]
    for policy in policies:
        policy["metadata"]["namespace"] = "shop"
    objects = [o.zoned("a"), *policies, workload("Deployment", ONE, 1)]
    assert cli.simulate(objects)["pending"] == []
    assert cli.simulate(objects, "-n", "shop", status=1)["placed"] == []


def test_claim_templates_count_against_a_storage_quota(cli):
    db = workload("StatefulSet", pod("db"), 3, volumeClaimTemplates=[claim("data", "4Gi")])
    cluster = [o.zoned("a"), o.storage_class(), quota({"requests.storage": "10Gi"})]
    report = cli.simulate(cluster, [db], status=1)
    assert list(placed(report)) == ["db-0", "db-1"]
    assert "asks 4Gi, 8Gi used of 10Gi" in o.why_pending(report)[0]
