"""The chart's alerts and dashboard, against what running programs export."""

import json
import re
import signal
import subprocess
from collections import defaultdict

import pytest
import yaml

from hack.manifests import CHART, render
from tests.e2e import federating as f
from tests.lab import ROOT
from tests.lab.chart import shipped
from tests.lab.gpu_machine import Agent, GpuMachine
from tests.lab.objects import node, pod, with_uid
from tests.lab.pod import containers, find
from tests.lab.wait import wait_for

RULES = yaml.safe_load((CHART / "files/alerts.yaml").read_text())
ALERTS = [rule for group in RULES["groups"] for rule in group["rules"]]
DASHBOARD = json.loads((CHART / "files/dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
CASES = ROOT / "tests/alerts/alerts_test.yaml"


def metrics_in(query):
    bare = re.sub(r"\{.*?\}|\[.*?\]|\bby \(.*?\)|\boffset \w+", "", query)
    return set(re.findall(r"\b[a-zA-Z_]\w*\b(?! *\()", bare)) - {"unless", "and", "or"}


def labels_in(query, caption):
    grouped = re.findall(r"\w+", " ".join(re.findall(r"\bby \((.*?)\)", query)))
    matched = re.findall(r'(\w+)[=!]=?~?"', query)
    return {*grouped, *matched, *re.findall(r"\{\{ ?(?:\$labels\.)?(\w+) ?\}\}", caption)}


def exported(*daemons):
    """Each metric's labels, with the one that Prometheus adds."""
    found = defaultdict(lambda: {"instance"})
    for daemon in daemons:
        text = daemon.probe("/metrics").body.decode()
        for name, labels in re.findall(r"^(\w+)(\{.*\})? \S+$", text, re.MULTILINE):
            found[name].update(re.findall(r'(\w+)="', labels))
    return dict(found)


def test_the_alerts_fire_when_they_should():
    subprocess.run(["promtool", "test", "rules", CASES], check=True)


def test_every_alert_has_a_case_that_fires_and_a_remedy():
    cases = [
        c for t in yaml.safe_load(CASES.read_text())["tests"] for c in t.get("alert_rule_test", [])
    ]
    names = {alert["alert"] for alert in ALERTS}
    assert {case["alertname"] for case in cases if case.get("exp_alerts")} == names
    manual = (ROOT / "docs/operations.md").read_text()
    assert set(re.findall(r"^\| `(Berth\w+)` \|", manual, re.MULTILINE)) == names


def test_the_dashboards_queries_are_promql(tmp_path):
    queries = (target["expr"].replace("$__rate_interval", "1m") for target in TARGETS)
    rules = [{"record": f"query_{i}", "expr": query} for i, query in enumerate(queries)]
    path = tmp_path / "rules.yaml"
    path.write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    subprocess.run(["promtool", "check", "rules", path], check=True)


def test_a_query_is_read_for_its_names():
    query = 'sum by (a, b) (rate(x_total{c=~"d|e"}[1h] offset 1h)) > 0.1 unless typo'
    assert metrics_in(query) == {"x_total", "typo"}
    assert labels_in(query, "{{f}} {{ $labels.g }} {{ $value }}") == set("abcfg")


def test_every_query_names_only_metrics_and_labels_that_are_exported(federation, sandbox, serve):
    berth = serve([node("a")])
    berth.extender.filter(with_uid(pod("web")), ["a"])
    berth.process.popen.send_signal(signal.SIGHUP)
    wait_for(lambda: berth.metric("berth_config_reloads_total"), "a reload")
    controller = federation.start()
    f.deploy(federation, 1, a=1)
    f.wait_settled(federation)
    access = f"--kubeconfig={federation.a.kubeconfig}", "--node=a-0"
    agent = Agent(sandbox, *access, *GpuMachine(sandbox).flags).wait_ready()
    known = exported(berth, controller, agent)

    uses = [(alert["expr"], alert["annotations"]["summary"]) for alert in ALERTS]
    for query, caption in [*uses, *((t["expr"], t["legendFormat"]) for t in TARGETS)]:
        assert metrics_in(query), query
        for metric in metrics_in(query):
            assert metric in known, query
            assert labels_in(query, caption) <= known[metric], query


@pytest.fixture(scope="module")
def monitoring():
    return render({"monitoring": {"enabled": True, "labels": {"release": "stack"}}})


def test_the_chart_holds_the_alerts_and_the_dashboard(monitoring):
    rule = find(monitoring, "PrometheusRule", "berth")
    assert rule["spec"] == RULES
    assert rule["metadata"]["labels"]["release"] == "stack"
    data = find(monitoring, "ConfigMap", "berth-dashboard")["data"]
    assert json.loads(data["berth.json"]) == DASHBOARD


@pytest.mark.parametrize("part", ["scheduler", "federation", "agent"])
def test_both_ways_to_scrape_lead_to_the_metrics_listener(monitoring, part):
    (workload,) = (o for o in shipped(part) if o["kind"] in ("Deployment", "DaemonSet"))
    template = workload["spec"]["template"]
    monitor = find(monitoring, "PodMonitor", "berth")["spec"]
    assert workload["metadata"]["namespace"] in monitor["namespaceSelector"]["matchNames"]
    assert monitor["selector"]["matchLabels"].items() <= template["metadata"]["labels"].items()

    (endpoint,) = monitor["podMetricsEndpoints"]
    berth = containers(template["spec"])["berth"]
    (port,) = (p["containerPort"] for p in berth["ports"] if p["name"] == endpoint["port"])
    assert f"--metrics-listen=[$(POD_IP)]:{port}" in berth["args"]
    assert template["metadata"]["annotations"]["prometheus.io/port"] == str(port)
