"""The last release's source and program, built once from git's history."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.lab import ROOT
from tests.node import CACHE

COMMIT = "41a1605"


def last_release() -> Path | None:
    """A folder with `berth` and `manifests/`, or None if git lacks the commit."""
    folder = CACHE / f"release-{COMMIT}"
    if folder.exists():
        return folder
    if not shutil.which("git"):
        return None
    archive = subprocess.run(["git", "-C", ROOT, "archive", COMMIT], capture_output=True)
    if archive.returncode != 0:
        return None
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        source = Path(scratch)
        subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
        _build(source)
        (kept := source / "kept").mkdir()
        for path in ("build/berth", "manifests"):
            shutil.move(source / path, kept)
        kept.rename(folder)
    return folder


def _build(source: Path) -> None:
    options = [
        "-DBUILD_TESTING=OFF",
        "-DBERTH_WERROR=OFF",
        "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -DNDEBUG",
    ]
    jobs = os.environ.get("JOBS") or str(os.cpu_count())
    # It needs a library that today's code does not.
    subprocess.run([source / "hack/setup.sh", "build"], check=True)
    subprocess.run(["cmake", "--preset=default", *options], cwd=source, check=True)
    subprocess.run(["cmake", "--build", source / "build", "--target=berth", "-j", jobs], check=True)
