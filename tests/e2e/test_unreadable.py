"""One object that cannot be read, or one optional kind that cannot be listed, stops no other."""

import json

import pytest
import yaml

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.faulty import GT, TOO_DEEP, broken_longhorn, deep_fields, too_deep
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab.objects import deployment, node, pod, with_uid
from tests.lab.wait import wait_for

UNKNOWN = 'spec.tolerations[0].operator: unknown value "Gt"'
WEB = [deployment(o.pod(cpu="1"), 1)]


def logged(berth):
    events = (e for e in berth.events() if e["event"] == "cannot read an object")
    return {(e["kind"], e["object"], e["error"]) for e in events}


def test_serve_counts_a_pod_that_is_too_deep_whether_listed_or_watched(cluster, api, proxy):
    api.create_all(node(name, cpu="4") for name in "abc")
    api.create(too_deep(pod("listed", cpu="3", nodeName="a")))
    probe = api.create(pod("probe", cpu="2"))
    # The proxy answers in JSON.
    berth = cluster.start_berth("--mode", "advise", kubeconfig=proxy.kubeconfig)

    def passing():
        return set(berth.extender.passing(probe, list("abc")))

    assert passing() == {"b", "c"}
    watched = api.create(too_deep(pod("watched", cpu="3", nodeName="b")))
    wait_for(lambda: passing() == {"c"}, "the new pod to count")
    assert logged(berth) == {("Pod", f"default/{n}", TOO_DEEP) for n in ("listed", "watched")}
    api.delete(watched)
    wait_for(lambda: passing() == {"b", "c"}, "its node to be free")


def test_serve_gives_an_unreadable_node_no_pod_until_it_is_mended(cluster, api, proxy):
    deep, _, probe = api.create_all([too_deep(node("a")), node("b"), pod("probe")])
    extender = cluster.start_berth("--mode", "advise", kubeconfig=proxy.kubeconfig).extender
    result = extender.filter(probe, ["a", "b"])
    assert result["NodeNames"] == ["b"]
    assert "not judged" in result["FailedAndUnresolvableNodes"]["a"]
    api.patch(deep, {"metadata": deep_fields("v1", 2)})
    wait_for(lambda: extender.passing(probe, ["a"]), "the node to take pods")


def test_in_protobuf_serve_skips_the_fields_that_it_does_not_read(cluster, api):
    _, probe = api.create_all([too_deep(node("a")), pod("probe")])
    berth = cluster.start_berth("--mode", "advise")
    assert berth.extender.passing(probe, ["a"]) == ["a"]
    assert not logged(berth)


def test_serve_names_a_pod_with_an_unknown_operator_as_not_judged(serve):
    old = o.running(pod("old", cpu="3", tolerations=[GT]), "a")
    extender = serve([node("a", cpu="4"), old]).extender
    result = extender.filter(with_uid(pod("new", tolerations=[GT])), ["a"])
    assert not result["NodeNames"]
    reason = result["FailedAndUnresolvableNodes"]["a"]
    assert f"not judged: Berth cannot read the pod: {UNKNOWN}" in reason
    assert extender.passing(with_uid(pod("large", cpu="2")), ["a"]) == []
    assert extender.passing(with_uid(pod("small", cpu="1")), ["a"]) == ["a"]
    others = with_uid(pod("others", scheduler="other", tolerations=[GT]))
    assert extender.passing(others, ["a"]) == ["a"]


def test_the_commands_on_a_live_cluster(cli, cluster, api):
    api.create_all([node("a", cpu="4"), too_deep(node("b"))])
    api.create_all([too_deep(o.pod("old", cpu="3", nodeName="a")), too_deep(o.pod("new"))])
    cli.env["KUBECONFIG"] = str(cluster.kubeconfig)
    counted = cli.run("capacity", "deploy/web", WEB, "-o", "json", status=0)
    assert json.loads(counted.stdout)["replicas"] == 1
    assert f"cannot read Pod default/old: {TOO_DEEP}" in counted.stderr
    assert f"cannot read Node b: {TOO_DEEP}" in counted.stderr
    answer = cli.explain("new")
    assert (answer["schedulable"], answer["unmodelled"], answer["fixes"]) == (False, True, [])
    items = json.loads(cli.text("snapshot"))["items"]
    assert {i["metadata"]["name"] for i in items if i["kind"] == "Pod"} == {"old", "new"}


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump], ids=["JSON", "YAML"])
def test_a_dump_and_its_snapshot(cli, write):
    items = [
        node("a", cpu="4"),
        o.running(o.pod("newer", cpu="1", tolerations=[GT]), "a"),
        too_deep(o.running(o.pod("deep", cpu="1"), "a")),
        with_uid(o.pod("waiting", tolerations=[GT])),
    ]
    dump = cli.write("dump", write({"apiVersion": "v1", "kind": "List", "items": items}))
    snapshot = cli.run("snapshot", "-f", dump, status=0)
    assert f"dump: cannot read Pod default/newer: {UNKNOWN}" in snapshot.stderr
    assert f"dump: cannot read Pod default/deep: {TOO_DEEP}" in snapshot.stderr
    for file in (dump, cli.write("snapshot.json", snapshot.stdout)):
        assert cli.json("capacity", "deploy/web", "-f", file, WEB)["replicas"] == 2
        assert "default/waiting: not judged" in cli.text("explain", "-f", file, status=1)
        report = cli.simulate("-f", file, WEB, status=1)
        assert o.nodes_used(report) == ["a"]
        (why,) = o.why_pending(report)
        assert why.startswith(f"not judged: Berth cannot read the pod: {UNKNOWN}")


def test_an_unreadable_pod_is_not_taken_for_its_readable_twin(cli):
    equal = {"key": GT["key"], "value": GT["value"]}
    pods = [with_uid(o.pod(n, tolerations=[t])) for n, t in (("a", equal), ("b", GT), ("c", equal))]
    for each in pods:
        each["metadata"]["labels"] = {}
    answers = cli.json("explain", [node("n"), *pods], status=1)["pods"]
    assert [a["schedulable"] for a in answers] == [True, False, True]
    assert set(o.placed(cli.simulate([node("n"), *pods], status=1))) == {"a", "c"}


def test_the_same_operator_in_a_manifest_is_an_error(cli):
    manifest = cli.write("web.json", o.pod(tolerations=[GT]))
    error = cli.error("simulate", [node("a")], "-f", manifest)
    assert f"web.json:1: Pod web: {UNKNOWN}" in error


def test_plan_leaves_out_a_stored_workload_and_says_no_if_a_policy_selects_it(cli):
    hub = [h.member("east"), h.app(), h.preference(2), with_uid(h.app("odd", tolerations=[GT]))]
    planned = cli.run("plan", hub, status=0)
    assert "cannot read Deployment default/odd" in planned.stderr
    for policy in (h.policy("odd"), h.preference(2, "odd")):
        planned = cli.run("plan", [*hub, policy], status=1)
        assert "not judged: cannot read Deployment default/odd" in planned.stderr
        assert "default/web" in planned.stdout
        assert "default/odd" not in planned.stdout
    alone = cli.run("plan", [hub[0], hub[-1], h.policy("odd")], status=1)
    assert "not judged" in alone.stderr
    assert "unreadable" in cli.text("lint", [*hub, h.policy("odd")], status=1)


def test_an_optional_kind_that_fails_is_named_and_stops_nothing(cli, cluster, api):
    _, probe = api.create_all([node("a", cpu="4"), pod("probe", cpu="0")])
    cli.env["KUBECONFIG"] = str(cluster.kubeconfig)
    with broken_longhorn(api):
        counted = cli.run("capacity", "deploy/web", WEB, "-o", "json", status=0)
        assert json.loads(counted.stdout)["replicas"] == 4
        assert "replicas.longhorn.io cannot be listed" in counted.stderr
        assert "replicas.longhorn.io" in cli.run("snapshot", status=0).stderr

        berth = cluster.start_berth()
        warning = berth.wait_event("going on without an optional kind")
        assert warning["resource"] == "replicas.longhorn.io"
        assert berth.ready()
        assert berth.extender.passing(probe, ["a"]) == ["a"]
