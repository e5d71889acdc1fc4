"""Copies profiles/ into the chart, and writes manifests/plain/ from the chart.

Run it after a change to either: python3 -m hack.manifests
"""

import json
import subprocess
from pathlib import Path
from typing import Any

import yaml

from hack.crds import PlainDumper

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[1]
CHART = ROOT / "manifests/chart"
PLAIN = ROOT / "manifests/plain"
NAMESPACE = "berth-system"
KUBERNETES = "1.34.3"

_ALONE = {"scheduler": {"enabled": False}}
_FOLDERS: dict[str, Json] = {
    "scheduler": {},
    "scheduler-bypass": {"scheduler": {"bypass": True}},
    # No key may be committed: manifests/webhook-certificate.sh makes one.
    "federation": _ALONE | {"federation": {"enabled": True, "generateCertificate": False}},
    "agent": _ALONE | {"agent": {"enabled": True}},
    "monitoring": _ALONE | {"monitoring": {"enabled": True}},
}
# With Helm, the operator makes the release's namespace.
RELEASE_NAMESPACE = {
    "apiVersion": "v1",
    "kind": "Namespace",
    "metadata": {"name": NAMESPACE, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}},
}
_KUSTOMIZATION = {
    "apiVersion": "kustomize.config.k8s.io/v1beta1",
    "kind": "Kustomization",
    "resources": ["berth.yaml"],
}


class ChartError(Exception):
    pass


class _Dumper(PlainDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def render(values: Json, kubernetes: str = KUBERNETES, *apis: str) -> list[Json]:
    """The chart's objects, in the order in which Helm would install them. Asks no cluster."""
    command = ["helm", "template", "berth", str(CHART), f"--namespace={NAMESPACE}", "--values=-"]
    command += [f"--kube-version={kubernetes}", *(f"--api-versions={api}" for api in apis)]
    result = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)
    if result.returncode != 0:
        raise ChartError(result.stderr)
    return [obj for obj in yaml.safe_load_all(result.stdout) if obj]


def _text(objects: list[Json]) -> str:
    header = "# Generated from manifests/chart by `make manifests`.\n"
    body: str = yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, width=100)
    return header + body


def profile_copies() -> dict[Path, str]:
    """A chart can read only its own files."""
    return {
        CHART / "files" / path.name: f"# Copied from profiles/{path.name}.\n{path.read_text()}"
        for path in sorted((ROOT / "profiles").glob("*.yaml"))
    }


def plain_files() -> dict[Path, str]:
    files = {}
    for folder, values in _FOLDERS.items():
        namespace = [RELEASE_NAMESPACE] if folder.startswith("scheduler") else []
        files[PLAIN / folder / "berth.yaml"] = _text([*namespace, *render(values)])
        files[PLAIN / folder / "kustomization.yaml"] = _text([_KUSTOMIZATION])
    return files


def main() -> None:
    # The second reads what the first wrote.
    for files in (profile_copies, plain_files):
        for path, text in files().items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


if __name__ == "__main__":
    main()
