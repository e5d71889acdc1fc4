"""`berth agent` against a real API server."""

import subprocess
from contextlib import closing

import pytest

from tests.lab.api import ApiError
from tests.lab.berth import binary
from tests.lab.chart import grant, shipped
from tests.lab.gpu_machine import QUERY, Agent, GpuMachine
from tests.lab.objects import GPU_LINK, GPU_TOPOLOGY, GPUS_IN_USE, node, pod
from tests.lab.pod import Pod
from tests.lab.wait import wait_for

OFTEN = "--resync-interval=50ms"
CHECKED = "berth_gpu_pods_checked_total"
WORSE = "berth_gpu_pods_worse_than_predicted_total"


@pytest.fixture
def machine(cluster, api):
    """The node a, whose NVLink pairs are 0-1 and 2-3."""
    api.create(node("a", gpus=4))
    return GpuMachine(cluster.sandbox)


@pytest.fixture
def agent_pod(cluster, api, machine):
    """The chart's, on a."""
    grant(api, "agent")
    made = Pod(cluster.plane, shipped("agent"), "berth-agent", node="a")
    yield made
    api.delete_all("Pod", made.namespace)


@pytest.fixture
def start(cluster, machine, agent_pod):
    def start_agent(*flags):
        return Agent(cluster.sandbox, *agent_pod.flags("berth", *machine.flags, *flags))

    return start_agent


def published(api):
    return api.get(node("a"))["metadata"].get("annotations", {})


def wait_in_use(api, want):
    wait_for(lambda: published(api).get(GPUS_IN_USE) == want, f"the GPUs in use to be {want!r}")


def annotate(api, name, annotations):
    return api.patch(node(name), {"metadata": {"annotations": annotations}})


def admit(api, machine, name, gpus, **more):
    made = api.create(pod(name, gpus=len(gpus), nodeName="a", **more))
    machine.grant(name, gpus)
    return made


def test_it_writes_only_on_change_even_after_a_crash(api, machine, start):
    agent = start(OFTEN, "--topology-interval=50ms").wait_ready()
    assert published(api)[GPUS_IN_USE] == ""
    admit(api, machine, "train", [3, 0])
    wait_in_use(api, "0,3")
    agent.wait_metric("berth_agent_syncs_total", agent.metric("berth_agent_syncs_total") + 5)
    assert agent.metric("berth_agent_writes_total") == 2

    agent.kill()
    agent = start(OFTEN)
    agent.wait_metric("berth_agent_syncs_total", 3)
    assert agent.metric("berth_agent_writes_total") == 0
    assert agent.metric(CHECKED) == 0, "a pod is not judged twice"


def test_it_mends_an_edit_and_a_new_node(api, start):
    agent = start(OFTEN).wait_ready()
    right = published(api)
    annotate(api, "a", {GPU_TOPOLOGY: "junk", GPUS_IN_USE: "1"})
    wait_for(lambda: published(api) == right, "the edit to be undone")

    api.delete(node("a"))
    wait_for(lambda: not agent.ready(), "the agent to miss its node")
    api.create(node("a", gpus=4))
    agent.wait_ready()
    assert published(api) == right


def test_a_finished_pod_that_the_kubelet_still_lists_holds_nothing(api, machine, start):
    done = admit(api, machine, "done", [0, 1])
    machine.grant("unknown-to-the-api", [2])
    start(OFTEN)
    wait_in_use(api, "0,1,2")
    api.patch(done, {"status": {"phase": "Succeeded"}}, "status")
    wait_in_use(api, "2")


def test_what_it_cannot_vouch_for_is_withdrawn(api, machine, start):
    admit(api, machine, "train", [1])
    agent = start().wait_ready()
    machine.stop_kubelet()
    wait_in_use(api, None)
    wait_for(lambda: b"the kubelet at" in agent.probe("/readyz").body, "the cause to be told")
    assert agent.probe("/livez").status == 200
    machine.start_kubelet()
    wait_in_use(api, "1")

    agent.process.popen.terminate()
    assert agent.process.popen.wait(30) == 0
    assert list(published(api)) == [GPU_TOPOLOGY]


def test_it_outlasts_a_sick_nvidia_smi(api, machine, start):
    annotate(api, "a", {GPU_TOPOLOGY: "pasted", GPUS_IN_USE: "2"})
    machine.answer(QUERY, None)
    agent = start("--topology-interval=50ms", "--nvidia-smi-timeout=500ms")
    wait_in_use(api, None)
    assert published(api) == {GPU_TOPOLOGY: "pasted"}

    machine.fit(4, island=2)
    agent.wait_ready()
    topology = published(api)[GPU_TOPOLOGY]
    machine.hang()
    wait_for(lambda: b"did not finish" in agent.probe("/readyz").body, "the cause to be told")
    admit(api, machine, "train", [3])
    wait_in_use(api, "3")
    assert published(api)[GPU_TOPOLOGY] == topology
    assert agent.metric("berth_agent_source_up", source="nvidia-smi") == 0


def test_it_asks_for_a_restart_only_once_it_has_lost_the_gpus(machine, start):
    machine.answer(QUERY, None)
    agent = start("--topology-interval=20ms")
    agent.wait_metric("berth_agent_syncs_total", 1)
    assert agent.probe("/livez").status == 200
    machine.fit(4, island=2)
    agent.wait_ready()
    machine.answer(QUERY, None)
    wait_for(lambda: agent.probe("/livez").status != 200, "/livez to fail")


def test_it_counts_pods_whose_gpus_are_worse_than_predicted(api, machine, start):
    agent = start().wait_ready()

    def worse_after(checked, name, gpus, **more):
        admit(api, machine, name, gpus, **more)
        agent.wait_metric(CHECKED, checked)
        return agent.metric(WORSE)

    assert worse_after(1, "parted", [0, 2]) == 1
    event = agent.wait_event("worse than predicted")
    assert [event[key] for key in ("pod", "gpus", "predicted", "real")] == [
        "default/parted",
        "0,2",
        "NV4",
        "cross-socket",
    ]
    assert worse_after(2, "leftovers", [1, 3]) == 1, "nothing better was to be had"
    machine.grant("leftovers")
    wait_in_use(api, "0,2")
    assert worse_after(3, "promised", [1, 3], annotations={GPU_LINK: "nvlink"}) == 2


def test_the_scheduler_goes_by_what_it_publishes(cluster, api, machine, start):
    admit(api, machine, "left", [0])
    admit(api, machine, "right", [1])
    train = api.create(
        pod("train", scheduler="berth-gpu", gpus=2, annotations={GPU_LINK: "nvlink"})
    )
    start().wait_ready()
    extender = cluster.start_berth().extender
    assert extender.passing(train, ["a"]) == ["a"]
    machine.grant("right", [2])
    wait_for(lambda: not extender.passing(train, ["a"]), "both pairs to be seen broken")


@pytest.fixture
def confined(cluster, agent_pod):
    """Clients with the token of the agent's pod, and with one of its account alone."""
    plane = cluster.plane
    with (
        closing(plane.api_for(agent_pod.token)) as own,
        closing(plane.api_for(plane.token(agent_pod.namespace, "berth-agent"))) as unbound,
    ):
        yield own, unbound


def refusal(client, name, change):
    try:
        client.patch(node(name), change)
    except ApiError as error:
        return str(error)
    return ""


def test_the_chart_confines_it_to_two_annotations_of_its_own_node(api, machine, start, confined):
    own, unbound = confined
    api.create(node("b"))
    ours = {"metadata": {"annotations": {GPUS_IN_USE: "0"}}}
    wait_for(lambda: "only the node that its pod runs on" in refusal(own, "b", ours), "the policy")
    assert "only the node that its pod runs on" in refusal(unbound, "a", ours)

    admit(api, machine, "train", [2])
    agent = start().wait_ready()
    assert published(api)[GPUS_IN_USE] == "2"

    annotate(api, "a", {"team": "data"})
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": "gone", "uid": "1"}
    for change in (
        {"spec": {"unschedulable": True}},
        {"metadata": {"labels": {"role": "gpu"}}},
        {"metadata": {"finalizers": ["example.com/keep"]}},
        {"metadata": {"ownerReferences": [owner]}},
        {"metadata": {"annotations": {"new": "1"}}},
        {"metadata": {"annotations": {"team": "web"}}},
        {"metadata": {"annotations": {"team": None}}},
    ):
        assert "only berth.dev/gpu-topology and" in refusal(own, "a", change), change

    agent.process.popen.terminate()
    wait_in_use(api, None)


def test_the_daemon_set_gives_arguments_that_the_agent_takes(machine, agent_pod):
    command = [binary(), *agent_pod.arguments("berth", "--dry-run", *machine.flags)]
    assert GPU_TOPOLOGY in subprocess.check_output(command, text=True)
