"""The manual's links lead somewhere, and its examples are true."""

import os
import re
import subprocess

import pytest

from tests.lab import ROOT
from tests.lab.berth import binary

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
def test_an_example_prints_what_it_shows(block):
    lines = re.sub(r"\\\n", "", block).splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
    environment = {"PATH": f"{binary().absolute().parent}:{os.defpath}"}
    done = subprocess.run(["sh", "-c", script], cwd=ROOT, env=environment, stdout=subprocess.PIPE)
    assert done.stdout.decode().splitlines() == [s for s in lines if not s.startswith("$ ")]
