"""A snapshot is safe to share, and answers as the cluster does."""

import json

from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture, pod  # noqa: F401
from tests.lab.objects import GPU_LINK, ZONE, claim, deployment, gpu_node, priority_class
from tests.lab.placement import wait_rollout

SECRET = "hunter2"


def indiscreet(name, **more):
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps({"key": SECRET})}
    made = pod(name, annotations=applied, **more)
    get = {"port": 80, "httpHeaders": [{"name": "Authorization", "value": SECRET}]}
    leaks = {"env": [{"name": "KEY", "value": SECRET}], "command": [SECRET], "args": [SECRET]}
    hooks = {"preStop": {"exec": {"command": [SECRET]}}}
    made["spec"]["containers"][0] |= leaks | {"livenessProbe": {"httpGet": get}, "lifecycle": hooks}
    made["spec"]["initContainers"] = [{"name": "init", "image": "pause", **leaks}]
    return made


def test_nothing_private_is_saved(cli, cluster, api):
    api.create_all([o.zoned("a"), indiscreet("bare"), deployment(indiscreet("web"), 1)])
    secrets = "/api/v1/namespaces/default/secrets"
    api.request("POST", secrets, o.obj("v1", "Secret", SECRET, stringData={"key": SECRET}))
    try:
        saved = cli.text("snapshot", "--kubeconfig", cluster.kubeconfig)
    finally:
        api.request("DELETE", f"{secrets}/{SECRET}")
    kinds = {item["kind"] for item in json.loads(saved)["items"]}
    assert {"Node", "Pod", "Deployment"} <= kinds and "Secret" not in kinds
    assert SECRET not in saved and "last-applied" not in saved


def test_a_dump_can_be_cleaned_too(cli):
    secret = o.obj("v1", "Secret", "key", stringData={"key": SECRET})
    disks = o.storage_class(parameters={"password": SECRET})
    saved = cli.text("snapshot", [secret, disks, o.workload("Job", indiscreet("web"))])
    assert [item["kind"] for item in json.loads(saved)["items"]] == ["StorageClass", "Job"]
    assert SECRET not in saved


def test_it_gives_the_answers_of_the_live_cluster(cli, cluster, api):
    nodes = [o.zoned("a"), o.tainted(o.zoned("b")), gpu_node("c", 2, island=1, labels={ZONE: "c"})]
    api.create_all([*nodes, priority_class("high", 1000), claim("data", "1Gi")])
    wait_rollout(api, api.create(deployment(pod(cpu="1", nodeName="a"), 2)))
    api.create_all(
        [
            pod("urgent", cpu="3", priorityClassName="high", nodeSelector={ZONE: "a"}),
            pod("train", scheduler="berth-gpu", gpus=2, annotations={GPU_LINK: "nvlink"}),
            pod("db", claims=["data"], affinity=o.apart(ZONE)),
        ]
    )
    live = ("--kubeconfig", cluster.kubeconfig)
    saved = ("-f", cli.write("saved.json", cli.text("snapshot", *live)))
    for status, *command in (
        (1, "explain"),
        (1, "simulate", "--survive", ZONE),
        (1, "simulate", "--drain", "a"),
        (0, "capacity", "deployment/web"),
    ):
        assert cli.json(*command, *saved, status=status) == cli.json(*command, *live, status=status)


def test_a_jobs_failed_indexes_are_saved(cli):
    job = o.workload("Job", pod("train")) | {"status": {"failedIndexes": "0,2-4"}}
    (saved,) = json.loads(cli.text("snapshot", [job]))["items"]
    assert saved["status"]["failedIndexes"] == "0,2-4"
