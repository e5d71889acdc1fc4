"""One guest serves the whole run. Berth is installed by the first test that needs it."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.lab import ROOT
from tests.lab.berth import binary
from tests.lab.sandbox import Sandbox
from tests.node import chart, images
from tests.node.cluster import Cluster, start_cluster
from tests.node.images import Image
from tests.node.machine import program
from tests.node.release import last_release


@pytest.fixture(scope="session")
def sandbox() -> Iterator[Sandbox]:
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture(scope="session")
def image(sandbox: Sandbox) -> Image:
    ready = os.environ.get("BERTH_IMAGE")
    return images.read(Path(ready)) if ready else images.pack(binary(), sandbox.dir)


@pytest.fixture(scope="session")
def released_image(request: pytest.FixtureRequest, sandbox: Sandbox) -> Image | None:
    """Built only if a chosen test needs it."""
    wanted = any(item.path.name == "test_upgrade.py" for item in request.session.items)
    if not (release := wanted and last_release()):
        return None
    packed = images.pack(release / "berth", sandbox.dir / "released")
    # It may have the version, and so the name, of today's.
    return images.renamed(packed, "localhost/berth:released", sandbox.dir / "released.tar")


@pytest.fixture(scope="session")
def shared_cluster(sandbox: Sandbox, image: Image, released_image: Image | None) -> Cluster:
    busybox, scheduler = program("busybox"), program("kube-scheduler")
    # The chart adds the cluster's version as the tag.
    version = subprocess.check_output([scheduler, "--version"], text=True).split()[1]
    tagged = f"{images.KUBE_SCHEDULER}:{version}"
    others = [
        images.of_static_program(busybox, images.BUSYBOX, sandbox.dir / "sh.tar", "sleep", "1d"),
        images.of_static_program(scheduler, tagged, sandbox.dir / "scheduler.tar"),
    ]
    return start_cluster(sandbox, filter(None, [image, released_image, *others]))


@pytest.fixture
def cluster(shared_cluster: Cluster) -> Iterator[Cluster]:
    yield shared_cluster
    # pytest shows this only for a test that failed.
    print(shared_cluster.describe())
    shared_cluster.remove(*shared_cluster.api.items("Pod"))


@pytest.fixture
def installed(cluster: Cluster, image: Image) -> Cluster:
    if not chart.is_installed(cluster):
        chart.install(cluster, ROOT / "manifests", image)
    return cluster
