"""What kubectl, the log and the metrics say of a running federation."""

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.lab import ROOT
from tests.lab.federation import SYSTEM
from tests.lab.objects import ZONE, node
from tests.lab.wait import wait_for


def test_kubectl_waits_for_scales_and_describes_a_preference(federation):
    kubectl = federation.hub.kubectl
    federation.start()
    clusters = [h.share("a", 3, most=4), h.share("b")]
    federation.hub.create(h.app(replicas=0), h.preference(4, clusters=clusters))
    kubectl("wait", "rsp/web", "--for=condition=Ready")
    assert federation.ready() == {"a": 3, "b": 1}

    kubectl("scale", "rsp/web", "--replicas=8")
    kubectl("wait", "rsp/web", "--for=condition=Ready")
    assert federation.ready() == {"a": 4, "b": 4}

    heading, row = (line.split() for line in kubectl("get", "rsp").splitlines())
    assert heading == ["NAME", "PHASE", "DESIRED", "PLACED", "READY", "AGE"]
    assert row[:5] == ["web", "Scheduled", "8", "8", "8"]
    f.wait_event(federation, "Planned")
    described = kubectl("describe", "rsp", "web")
    assert "maxReplicas" in described
    assert "Planned" in described
    scale = federation.hub.get(f.RSP, "web/scale")
    assert scale["status"] == {"replicas": 8, "selector": "app=web"}


def test_a_plan_shows_in_a_federated_object_the_log_and_the_metrics(federation):
    controller = federation.start()
    policy = h.policy(replicas=4, clusterAffinity=h.required("region", "us-east"))
    federation.hub.create(h.app(replicas=0), policy)
    assert f.shares(f.wait_settled(federation, kind="FederatedDeployment")) == {"a": 2, "b": 2}
    assert f.HUB_LABEL in federation.hub.get("FederatedDeployment", "web")["metadata"]["labels"]
    for kind in (f.POLICY, "Deployment"):
        assert federation.hub.get(kind, "web")["metadata"]["generation"] == 1

    decision = [e for e in controller.events() if e["event"] == "decision"][-1]
    assert decision["matched"] == "a=2, b=2"
    assert decision["refused"].startswith("c: excluded by selector")
    for state in ("planned", "applied", "ready"):
        labels = {"workload": "web", "cluster": "a", "state": state}
        wait_for(lambda k=labels: controller.metric("berth_workload_replicas", **k) == 2, state)
    assert controller.metric("berth_federation_writes_total", cluster="a", result="ok") > 0


def test_a_policy_for_several_workloads_lists_each(federation):
    federation.start()
    policy = h.policy(replicas=2, clusters=h.weights(a=1))
    policy["spec"]["resourceSelectors"] = [{"apiVersion": "apps/v1", "kind": "Deployment"}]
    federation.hub.create(h.app("api", 0), h.app("web", 0), policy)
    status = f.wait_settled(federation, kind=f.POLICY)
    assert {w["name"]: w["ready"] for w in status["workloads"]} == {"api": 2, "web": 2}
    assert status["desired"] == 4


def test_a_policy_that_falls_short_says_so(federation):
    f.give_room(federation, b=1)
    federation.start()
    nowhere = h.policy("nowhere", replicas=1, clusterAffinity=h.required("region", "mars"))
    short = h.preference(4, "short", clusters=[h.share("a"), h.share("b", least=2)])
    federation.hub.create(h.app("nowhere", 0), nowhere, h.app("short", 0), short)

    f.wait_problem(federation, "NoFeasibleCluster", "nowhere", f.POLICY)
    f.wait_phase(federation, "NoSchedule", "nowhere", f.POLICY)
    f.wait_problem(federation, "MinimumUnmet", "short")
    assert f.shares(f.wait_phase(federation, "PartialSchedule", "short")) == {"a": 3, "b": 1}


def test_a_workload_that_the_hub_runs_too_draws_a_warning(federation):
    federation.start()
    federation.hub.create(h.app(replicas=2), f.preference(2, a=1))
    assert not f.problems(f.wait_settled(federation), "RunsOnHub")
    # As a hub's own Deployment controller would.
    running = {"status": {"observedGeneration": 1, "replicas": 2, "unavailableReplicas": 2}}
    federation.hub.patch("Deployment", "web", running, "status")
    assert "replicas" in f.wait_problem(federation, "RunsOnHub")["message"]


def test_a_members_status_shows_its_region_and_resources(federation):
    nodes = [node(z, cpu="2", labels={h.REGION: "us-east-1", ZONE: z}) for z in ("x", "y", "z")]
    nodes[2]["spec"]["unschedulable"] = True
    federation.a.set_nodes(*nodes)
    controller = federation.start()
    f.deploy(federation, 5, a=1)
    federation.wait_ready(a=5)
    wait_for(
        lambda: federation.cluster("a").get("status", {}).get("free", {}).get("cpu") == "3500m",
        "the pods to be counted",
    )
    status = federation.cluster("a")["status"]
    assert (status["region"], status["allocatable"]["cpu"]) == ("us-east-1", "4")
    assert {"x", "y"} <= set(status["zones"])
    assert status["kubernetesVersion"].startswith("v1.")
    assert status["observedAt"]
    assert controller.metric("berth_member_ready", cluster="a") == 1
    assert controller.metric("berth_member_free", cluster="a", resource="cpu") == 3.5


def test_a_change_of_a_protected_label_is_an_event_and_a_metric(federation):
    def set_labels(**labels):
        federation.patch_cluster("a", {"metadata": {"labels": labels}})

    set_labels(**{"compliance-level": "low"})
    controller = federation.start("--rules", ROOT / "manifests/gate/rules.yaml")
    f.wait_member(federation, "a")
    set_labels(team="shop")
    set_labels(**{"compliance-level": "high"})
    message = f.wait_event(federation, "ProtectedLabelChanged", "a", SYSTEM)["message"]
    assert all(word in message for word in ("compliance-level", "low", "high"))
    changes = "berth_protected_label_changes_total"
    wait_for(lambda: controller.metric(changes, cluster="a", label="compliance-level"), changes)
    assert controller.metric(changes) == 1
