"""Runs `berth convert` on each policy in checkouts of Karmada, its website and KubeFed."""

import argparse
import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import yaml

from tests.lab import Json
from tests.lab.berth import binary

# Designs that were never built as written, and the charts' templates.
_SKIPPED = re.compile("proposals|keps|CHANGELOG|vendor|third_party|charts|versioned_docs|i18n|blog")


def _is_policy(document: object) -> bool:
    if not isinstance(document, dict) or not isinstance(document.get("spec"), dict):
        return False
    name = f"{document.get('apiVersion')} {document.get('kind')}"
    pattern = r"policy\.karmada\.io.* \w*(Propagation|Override)Policy|(types|scheduling)\.kubefed"
    return "metadata" in document and re.match(pattern, name) is not None


def _is_excerpt(policy: Json) -> bool:
    """Whether it lacks a field that Karmada requires, as where a page shows only one setting."""
    spec = policy["spec"]
    if policy["kind"].endswith("PropagationPolicy"):
        return not spec.get("resourceSelectors")
    return any(not rule.get("overriders") for rule in spec.get("overrideRules") or [])


def _policies_in(path: Path) -> Iterator[Json]:
    text = path.read_text(errors="replace")
    for block in re.findall(r"```ya?ml\n(.*?)```", text, re.S) if path.suffix == ".md" else [text]:
        try:
            yield from filter(_is_policy, list(yaml.safe_load_all(block)))
        except yaml.YAMLError:
            continue


def _loss_of(policy: str) -> str:
    def convert(text: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(
            [binary(), "convert", "-f-"], input=text, capture_output=True, text=True
        )

    result = convert(policy)
    # What it wrote must be read without a mistake in turn.
    return result.stderr or (
        convert(result.stdout).stderr if convert(result.stdout).returncode else ""
    )


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m tests.bench.convert_examples", description=__doc__)
    parser.add_argument("checkouts", type=Path, nargs="+")
    found: dict[str, Path] = {}
    for folder in parser.parse_args().checkouts:
        for path in sorted([*folder.rglob("*.yaml"), *folder.rglob("*.md")]):
            if not _SKIPPED.search(str(path.relative_to(folder))):
                for policy in _policies_in(path):
                    found.setdefault(json.dumps(policy, sort_keys=True, default=str), path)
    excerpts = [policy for policy in found if _is_excerpt(json.loads(policy))]
    for excerpt in excerpts:
        del found[excerpt]
    losses = [(path, loss) for policy, path in found.items() if (loss := _loss_of(policy))]
    for path, loss in losses:
        print(f"{path}\n{loss}")
    print(f"{len(found) - len(losses)} of {len(found)} convert without loss")
    print(f"{len(excerpts)} more are excerpts, which Karmada would reject too")


if __name__ == "__main__":
    main()
