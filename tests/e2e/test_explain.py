"""What explain reports: every cause on every node, scores, groups and exit statuses."""

import pytest

from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture, fixes, pod, reasons, running  # noqa: F401
from tests.lab.devices import claiming, device_class, dra_node, request, resource_claim, selectors
from tests.lab.objects import GPU_LINK, gpu_node, node


def test_every_cause_is_listed_with_its_figures(cli):
    small = o.tainted(node("a", labels={"disk": "hdd"}))
    small["status"]["allocatable"]["memory"] = "27Gi"
    hog = running(o.with_port(pod("hog", resources={"requests": {"memory": "25.5Gi"}})), "a")
    web = o.with_port(pod(resources={"requests": {"memory": "2Gi"}}, nodeSelector={"disk": "ssd"}))
    answer = cli.explain("web", [small, hog, web])
    assert (answer["pod"], answer["schedulable"]) == ("default/web", False)
    assert {r["plugin"]: r["message"] for r in answer["nodes"][0]["reasons"]} == {
        "TaintToleration": "taint team=data:NoSchedule is not tolerated",
        "NodeAffinity": "nodeSelector wants disk=ssd; the node has disk=hdd",
        "NodePorts": "host port 80/TCP is taken by default/hog",
        "NodeResourcesFit": "memory: asks 2Gi, 1.5Gi free of 27Gi allocatable",
    }


def test_a_pod_that_fits_gets_each_plugins_score(cli):
    web = pod(resources={"requests": {"cpu": "1", "memory": "64Gi"}})
    answer = cli.explain([node("a", cpu="4"), node("b", cpu="2"), web], status=0)
    a, b = answer["nodes"]
    # a is left with 75% of both resources, and b with 50% of its CPU.
    assert (a["name"], a["scores"]["NodeResourcesFit"]) == ("a", 75)
    assert (b["name"], b["scores"]["NodeResourcesFit"]) == ("b", 62)
    assert a["scores"]["TaintToleration"] == 300
    assert a["total"] == sum(a["scores"].values())
    assert (a["feasible"], a["reasons"], answer["fixes"]) == (True, [], [])


def test_5000_nodes_fit_one_screen(cli):
    nodes = [node(f"n{i}", cpu=f"{1000 + i}m", tainted=i < 1000) for i in range(5000)]
    text = cli.text("explain", "web", [*nodes, pod(cpu="8")], status=1)
    assert "4000 nodes" in text and "1000 nodes" in text
    assert len(text.splitlines()) <= 24


def test_with_no_pod_all_pending_pods_are_grouped_by_cause(cli):
    pods = [pod("big-1", cpu="5"), pod("lost", claims=["data"]), pod("big-2", cpu="6")]
    done = pod("done", cpu="9") | {"status": {"phase": "Failed"}}
    objects = [node("a", cpu="4"), running(pod("up"), "a"), done, *pods]
    text = cli.text("explain", objects, status=1)
    assert text.startswith("3 pods Pending, in 2 groups")
    assert "2 pods (default/big-1" in text
    assert len(cli.json("explain", objects, status=1)["pods"]) == 3


def test_a_pod_that_will_preempt_is_not_grouped_with_one_that_cannot(cli):
    pods = [pod("meek", cpu="3"), pod("urgent", cpu="3", priority=1000)]
    objects = [node("a", cpu="4"), running(pod("low", cpu="3"), "a"), *pods]
    assert "wait: preemption would evict default/low" in cli.text("explain", objects, status=1)


def test_nothing_pending_is_a_good_answer(cli):
    assert cli.json("explain", [node("a")]) == {"pods": []}


def test_pods_are_found_by_namespace(cli):
    shop = pod(cpu="99")
    shop["metadata"]["namespace"] = "shop"
    objects = [node("a"), pod(), shop]
    assert cli.explain("web", objects, status=0)["pod"] == "default/web"
    for name in (["shop/web"], ["web", "-n", "shop"], ["pod/web", "-n", "shop"], ["-n", "shop"]):
        assert cli.explain(*name, objects)["pod"] == "shop/web"
    assert len(cli.json("explain", "-n", "shop", "-A", objects, status=1)["pods"]) == 2


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [(["wbe"], "default/web"), (["-o", "xml"], "json"), (["--profile", "brth"], "berth")],
)
def test_bad_usage_exits_with_2_and_a_hint(cli, arguments, hint):
    assert hint in cli.error("explain", *arguments, [node("a"), pod()])


def test_a_selector_that_cannot_be_evaluated_is_flagged(cli):
    odd = resource_claim("gpu", request(selectors=selectors("device.driver.split('.') == []")))
    objects = [device_class(), *dra_node("a", 1), odd, claiming("web", odd)]
    answer = cli.explain(objects)
    assert answer["unmodelled"] and not answer["schedulable"] and not answer["fixes"]
    assert "split" in cli.text("explain", objects, status=1)
    assert "split" in cli.json("capacity", "pod/web", objects, status=1)["limitedBy"]


def test_a_refusal_that_only_berth_makes_is_named_as_such(cli):
    train = pod(scheduler="berth-gpu", gpus=2, annotations={GPU_LINK: "nvlink"})
    answer = cli.explain([gpu_node("pcie", 2, island=1), train])
    assert [r["plugin"] for r in answer["nodes"][0]["reasons"]] == ["GpuLocality"]
    assert any("only the extender" in note and "autoscaler" in note for note in answer["notes"])
    assert GPU_LINK in fixes(answer)[0]


def test_a_daemon_pods_own_node_comes_first(cli):
    """kubernetes/kubernetes#91340: the event explains only the eight nodes that do not matter."""
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n7"]}]}
    affinity = {"nodeAffinity": {o.REQUIRED: {"nodeSelectorTerms": [term]}}}
    agent = o.owned(o.with_port(pod("agent", affinity=affinity)), "DaemonSet", "agent")
    holder = running(o.with_port(pod("ingress")), "n7")
    objects = [*(node(f"n{i}") for i in range(9)), holder, agent]
    answer = cli.explain(objects)
    first, *others = reasons(answer).items()
    assert first == ("n7", ["host port 80/TCP is taken by default/ingress"])
    assert len(others) == 8
    assert "port 80" in fixes(answer)[0] or "ingress" in fixes(answer)[0]
    # A daemon on another node is no use.
    assert not any("affinity" in fix or "add a node" in fix for fix in fixes(answer))
    text = cli.text("explain", objects, status=1)
    assert text.index("n7") < text.index("n0")
