"""The manual's links lead somewhere, and its examples are true."""

import os
import re
import shutil
import subprocess
from collections import Counter

import pytest
import yaml

from tests.lab import ROOT
from tests.lab.berth import binary
from tests.lab.objects import DELETION_COST
from tests.lab.placement import node_of, wait_bound, wait_rollout
from tests.lab.wait import wait_for

EXAMPLES = ROOT / "manifests/examples"

PAGES = sorted(
    str(page.relative_to(ROOT))
    for pattern in ("*.md", "docs/*.md", "plugins/*/README.md")
    for page in ROOT.glob(pattern)
)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    broken = [
        (target, anchor)
        for target, anchor in links(ROOT / page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {target for target, _ in links(ROOT / "README.md")}


def sessions():
    """Each block that shows a command on the example files, with what it prints."""
    for page in PAGES:
        for block in re.findall(r"^```\n(\$ .*?)^```", (ROOT / page).read_text(), re.M | re.S):
            if "manifests/examples" in block:
                yield pytest.param(block, id=page)


@pytest.mark.parametrize("block", sessions())
def test_an_example_prints_what_it_shows(block, tmp_path):
    # In a copy, since an example may write files.
    shutil.copytree(EXAMPLES, tmp_path / "manifests/examples")
    lines = re.sub(r"\\\n", "", block).splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
    environment = {"PATH": f"{binary().absolute().parent}:{os.defpath}"}
    done = subprocess.run(
        ["sh", "-c", script], cwd=tmp_path, env=environment, stdout=subprocess.PIPE
    )
    assert done.stdout.decode().splitlines() == [s for s in lines if not s.startswith("$ ")]


def listings():
    """Each block whose first line names an example file, with the rest of the block."""
    pattern = r"^```yaml\n# (manifests/examples/\S+)\n(.*?)^```"
    for page in PAGES:
        for path, text in re.findall(pattern, (ROOT / page).read_text(), re.M | re.S):
            yield pytest.param(path, text, id=f"{page}:{path}")


@pytest.mark.parametrize(("path", "text"), listings())
def test_a_listing_is_the_whole_file(path, text):
    assert text == (ROOT / path).read_text()


@pytest.mark.parametrize("name", ["place-a-workload", "gate-a-release", "two-clusters"])
def test_a_walk_through_has_a_file_and_an_output_that_are_checked(name):
    page = f"docs/{name}.md"
    assert page in {case.id for case in sessions()}
    assert page in {case.id.partition(":")[0] for case in listings()}


# Output from a live cluster is in `console` blocks. It has random names, so the tests below follow
# the walk-throughs' steps and check the counts. test_switching.py runs those of switching.md.


def test_the_placed_workload_stays_even(cluster, schedule):
    api = cluster.api
    api.create_all(yaml.safe_load_all((EXAMPLES / "place/nodes.yaml").read_text()))
    schedule("decide")
    web = api.create(yaml.safe_load((EXAMPLES / "place/web.yaml").read_text()))

    def zones(pods):
        return Counter(node_of(pod)[0] for pod in pods)

    def costs():
        return {p["metadata"]["annotations"].get(DELETION_COST) for p in api.items("Pod")}

    assert zones(wait_rollout(api, web)) == {"a": 2, "b": 2, "c": 2}
    wait_for(lambda: len(costs() - {None}) == 6, "each pod's deletion cost")
    api.patch(web, {"spec": {"replicas": 3}})
    assert zones(wait_bound(api, 3)) == {"a": 1, "b": 1, "c": 1}
    api.patch(web, {"spec": {"replicas": 14}})
    assert zones(wait_bound(api, 13, refused=1)) == {"a": 4, "b": 4, "c": 5}


def test_the_service_runs_on_two_clusters(unjoined):
    for name, member in {"east": unjoined.a, "west": unjoined.b}.items():
        unjoined.berth("join", name, f"--member-kubeconfig={member.kubeconfig}")
    unjoined.start()
    text = (EXAMPLES / "two-clusters/web.yaml").read_text()
    unjoined.hub.kubectl("apply", "-f-", stdin=text.replace("shop", unjoined.namespace))
    unjoined.wait_ready(a=4, b=2)
    wait_for(lambda: unjoined.b.names("Service") == ["web"], "the Service in west")
    unjoined.hub.kubectl("scale", "propagationpolicy/web", "--replicas=3")
    unjoined.wait_ready(a=2, b=1)
    unjoined.hub.kubectl("delete", "propagationpolicy/web")
    unjoined.wait_ready()


def test_the_hub_accepts_every_example_policy(shared_federation):
    names = ("preference", "propagation", "override", "federated")
    files = (f"--filename={EXAMPLES}/policies/{name}.yaml" for name in names)
    shared_federation.hub.kubectl("apply", "--dry-run=server", "--validate=strict", *files)
