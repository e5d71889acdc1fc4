"""`berth lint --rules` and conftest, with the Rego gate, give the same verdicts."""

import json

import pytest
import yaml

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.hub import app, karmada, policy, preference
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab import ROOT

GATE = ROOT / "manifests/gate"
LEVEL = "compliance-level"
HIGH = {"matchLabels": {LEVEL: "high"}}
PAYMENTS = app(labels={"data-class": "payments"})
PERSONAL = app(labels={"data-residency": "eu"})
OVER_LEVELS = [h.skew(LEVEL)]
PASS, DENY, WARN = (0, 0), (1, 0), (0, 1)


def conftest(cli, *arguments, status):
    command = ["test", "--policy", GATE, "--output=json", *arguments]
    return json.loads(cli.text(*command, program="conftest", status=status))


def check(cli, objects, want, rules=GATE / "rules.yaml"):
    """`want` is the number of errors and of warnings. The first object has a file of its own."""
    files = [cli.write("first.json", objects[:1])]
    files.append(cli.write("rest.yaml", yaml.safe_dump_all(objects[1:])))
    status = int(want[0] > 0)
    flags = [f"--filename={name}" for name in files]
    findings = cli.json("lint", "--rules", rules, *flags, status=status)["findings"]
    severities = [f["severity"] for f in findings if f["rule"] in ("gate", "protected-label")]
    assert (severities.count("error"), severities.count("warning")) == want
    results = conftest(cli, "--combine", "--data", rules, *files, status=status)
    said = [sum(len(r.get(kind, [])) for r in results) for kind in ("failures", "warnings")]
    assert tuple(said) == want


def expression(operator, *values, key=LEVEL):
    listed = {"values": list(values)} if values else {}
    return {"matchExpressions": [{"key": key, "operator": operator, **listed}]}


def moved(made, namespace):
    return made | {"metadata": made["metadata"] | {"namespace": namespace}}


def selecting(made, **selector):
    selectors = [{"apiVersion": "apps/v1", "kind": "Deployment", **selector}]
    return made | {"spec": made["spec"] | {"resourceSelectors": selectors}}


def tier(name, selector, **more):
    return {"affinityName": name, "labelSelector": selector, **more}


CASES = {
    "no affinity": ([PAYMENTS, policy()], DENY),
    "another workload": ([app(), policy()], PASS),
    "required": ([PAYMENTS, policy(clusterAffinity=h.required(LEVEL, "high"))], PASS),
    "required, in a list": (
        [
            PAYMENTS,
            policy(clusterAffinity={o.REQUIRED: [{"exclude": ["a"]}, {"clusterSelector": HIGH}]}),
        ],
        PASS,
    ),
    "too wide": ([PAYMENTS, policy(clusterAffinity=h.required(LEVEL, "high", "low"))], DENY),
    "narrower": ([PERSONAL, policy(clusterAffinity=h.required("region", "eu-west"))], PASS),
    "another key": ([PAYMENTS, policy(clusterAffinity=h.required("tier", "high"))], DENY),
    "only preferred": (
        [PAYMENTS, policy(clusterAffinity={o.PREFERRED: [{"clusterSelector": HIGH}]})],
        DENY,
    ),
    "anti-affinity": ([PAYMENTS, policy(clusterAntiAffinity=h.required(LEVEL, "high"))], DENY),
    "every tier": ([PAYMENTS, policy(tiers=[{"clusterSelector": HIGH}] * 2)], PASS),
    "one tier of two": (
        [PAYMENTS, policy(tiers=[{"clusterSelector": HIGH}, {"clusterNames": ["a"]}])],
        DENY,
    ),
    "a preference": ([PAYMENTS, preference(1, clusters=h.weights(a=1))], DENY),
    "a preference with a selector": ([PAYMENTS, preference(1, selector=HIGH)], PASS),
    "an inline workload": (
        [h.member("a"), moved(preference(1, targetTemplate=PAYMENTS), "shop")],
        DENY,
    ),
    "a StatefulSet": ([PAYMENTS | {"kind": "StatefulSet"}, policy(kind="StatefulSet")], DENY),
    "an absent workload": (
        [h.member("a", {LEVEL: "high"}), policy(clusterAffinity=h.required(LEVEL, "high"))],
        WARN,
    ),
    "another namespace": ([moved(PAYMENTS, "shop"), app(), policy()], PASS),
    "picked by label": (
        [PAYMENTS, selecting(policy(), labelSelector=o.one_of("app", "web"))],
        DENY,
    ),
    "picked by kind": ([PAYMENTS, selecting(policy())], DENY),
    "two rules": (
        [app(labels={"data-class": "payments", "data-residency": "eu"}), policy()],
        (2, 0),
    ),
    "Karmada": ([PAYMENTS, karmada(clusterAffinity={"clusterNames": ["a"]})], DENY),
    "Karmada, required": ([PAYMENTS, karmada(clusterAffinity={"labelSelector": HIGH})], PASS),
    "Karmada's groups": ([PAYMENTS, karmada(clusterAffinities=[tier("a", HIGH)])], PASS),
    "Karmada's overflow": (
        [
            PAYMENTS,
            karmada(clusterAffinities=[tier("a", HIGH, overflowAffinities=[tier("b", {})])]),
        ],
        DENY,
    ),
    "Karmada, cluster-wide": (
        [moved(PAYMENTS, "shop"), karmada() | {"kind": "ClusterPropagationPolicy"}],
        DENY,
    ),
    "a protected key": ([app(), policy(topologySpreadConstraints=OVER_LEVELS)], DENY),
    "a protected key of groups": ([app(), policy(groups=[{"topologyKey": LEVEL}])], DENY),
    "a protected key with its values": (
        [
            app(),
            policy(
                topologySpreadConstraints=OVER_LEVELS,
                clusterAffinity=h.required(LEVEL, "high", "medium"),
            ),
        ],
        PASS,
    ),
    "a protected key that merely exists": (
        [
            app(),
            policy(
                topologySpreadConstraints=OVER_LEVELS,
                clusterAffinity={o.REQUIRED: {"clusterSelector": expression("Exists")}},
            ),
        ],
        DENY,
    ),
    "a free key": ([app(), policy(topologySpreadConstraints=[h.skew("region")])], PASS),
    "a protected key in Karmada": (
        [app(), karmada(spreadConstraints=[{"spreadByLabel": LEVEL}])],
        DENY,
    ),
}


@pytest.mark.parametrize(("objects", "want"), CASES.values(), ids=CASES)
def test_the_example_rules(cli, objects, want):
    check(cli, objects, want)


def rules_for(cli, workloads, clusters, **more):
    rules = [{"name": "rule", "workloads": workloads, "clusters": clusters}]
    return cli.write("rules.yaml", yaml.safe_dump({"rules": rules, **more}))


OPERATORS = {
    "in a": expression("In", "a"),
    "in a, b": expression("In", "a", "b"),
    "not b": expression("NotIn", "b"),
    "not b, c": expression("NotIn", "b", "c"),
    "exists": expression("Exists"),
    "absent": expression("DoesNotExist"),
}
IMPLIED_BY = {
    "in a": ["in a"],
    "in a, b": ["in a", "in a, b"],
    "not b": ["in a", "not b", "not b, c", "absent"],
    "not b, c": ["in a", "not b, c", "absent"],
    "exists": ["in a", "in a, b", "exists"],
    "absent": ["absent"],
}


@pytest.mark.parametrize("wanted", OPERATORS)
def test_which_operators_imply_which(cli, wanted):
    rules = rules_for(cli, expression("DoesNotExist", key="exempt"), OPERATORS[wanted])
    for implies in True, False:
        selectors = [s for has, s in OPERATORS.items() if (has in IMPLIED_BY[wanted]) == implies]
        objects = [preference(1, f"w{i}", selector=s) for i, s in enumerate(selectors)]
        check(
            cli,
            [o.obj("v1", "Namespace", "default"), *objects],
            (0 if implies else len(objects), 0),
            rules,
        )


def test_the_fields_of_a_karmada_cluster_are_labels(cli):
    rules = rules_for(cli, HIGH, o.one_of(h.REGION, "eu"), protectedLabels=[h.REGION])
    web, spread = app(labels={LEVEL: "high"}), [{"spreadByField": "region"}]
    check(cli, [web, karmada(spreadConstraints=spread)], (2, 0), rules)
    in_europe = {"fieldSelector": o.one_of("region", "eu")}
    check(cli, [web, karmada(spreadConstraints=spread, clusterAffinity=in_europe)], PASS, rules)


@pytest.mark.parametrize(
    ("flags", "missing"),
    [(["--combine"], "--data"), (["--data", GATE / "rules.yaml"], "--combine")],
)
def test_conftest_fails_when_it_could_check_nothing(cli, flags, missing):
    (result,) = conftest(cli, *flags, cli.write("policy.json", policy()), status=1)
    assert missing in result["failures"][0]["msg"]


@pytest.mark.parametrize("text", ["{}", "rule: []", "rules: [{name: x, workloads: {}}]"])
def test_a_bad_rules_file_is_refused(cli, text):
    assert "rules.yaml:1" in cli.error("lint", [policy()], "--rules", cli.write("rules.yaml", text))
