"""`helm upgrade` from the last release, while pods keep arriving."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime

import pytest

from tests.lab import ROOT, Json
from tests.lab.objects import HOST, node, pod
from tests.lab.placement import node_of, wait_bound
from tests.node import chart
from tests.node.cluster import NODE, TIMEOUT, Cluster
from tests.node.images import Image
from tests.node.pods import shell
from tests.node.release import COMMIT, last_release

# The guest starts pods slowly, so most go to a node that is only an object.
PAPER = "paper"


@contextmanager
def repeating(step: Callable[[int], None], pause: float) -> Iterator[None]:
    """Calls step(0), step(1) and so on, until the block ends."""
    ended = threading.Event()

    def repeat() -> None:
        for number in itertools.count():
            step(number)
            if ended.wait(pause):
                return

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            ended.set()
        running.result()


class Streams:
    """A pod every two seconds for the paper node, and one after another for the real one."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.nodes: dict[str, str] = {}  # Where each pod belongs.

    @contextmanager
    def flowing(self) -> Iterator[None]:
        with repeating(self._create_on_paper, 2), repeating(self._run_on_real, 5):
            yield

    def _create(self, made: Json, where: str) -> None:
        made["metadata"]["labels"]["stream"] = where
        self.nodes[self._cluster.api.create(made)["metadata"]["name"]] = where

    def _create_on_paper(self, number: int) -> None:
        made = pod(f"paper-{number}", cpu="1m")
        made["spec"] |= {"nodeSelector": {HOST: PAPER}, "tolerations": [{"operator": "Exists"}]}
        self._create(made, PAPER)

    def _run_on_real(self, number: int) -> None:
        made = shell(f"real-{number}", "true")
        self._create(made, NODE["metadata"]["name"])
        self._cluster.wait(lambda: self._cluster.phase(made) in ("Succeeded", "Failed"), "its end")
        assert self._cluster.phase(made) == "Succeeded"


@pytest.fixture
def streams(cluster: Cluster) -> Iterator[Streams]:
    paper = node(PAPER, tainted=True)
    paper["status"]["allocatable"] |= {"pods": "2000"}
    cluster.api.create(paper)
    yield Streams(cluster)
    # No kubelet would confirm a graceful deletion.
    for each in cluster.api.items("Pod", f"stream={PAPER}"):
        cluster.api.delete(each)
    cluster.api.delete(paper)


def wait_binds(cluster: Cluster, count: int) -> None:
    """Until the replicas that run now have bound that many."""
    replicas = {
        f"berth-{each['metadata']['name']}" for each in chart.pods(cluster, "berth-scheduler")
    }

    def enough() -> bool:
        events = (each for each in cluster.api.items("Event") if each["reason"] == "Scheduled")
        return sum(each.get("reportingInstance") in replicas for each in events) >= count

    cluster.wait(enough, f"{count} Binds")


def image_ids(cluster: Cluster) -> set[str]:
    return {chart.statuses(each)["berth"]["imageID"] for each in chart.pods(cluster)}


def seconds_to_bind(placed: Json) -> float:
    (bound,) = (c for c in placed["status"]["conditions"] if c["type"] == "PodScheduled")
    created = datetime.fromisoformat(placed["metadata"]["creationTimestamp"])
    return (datetime.fromisoformat(bound["lastTransitionTime"]) - created).total_seconds()


def test_no_pod_is_lost_in_an_upgrade(
    cluster: Cluster,
    streams: Streams,
    image: Image,
    released_image: Image | None,
    capsys: pytest.CaptureFixture[str],
) -> None:
    release = last_release()
    if not release or not released_image:
        pytest.skip(f"git lacks {COMMIT}, the release to upgrade from; fetch the whole history")
    chart.uninstall(cluster)
    cluster.kubectl("delete", "crds", "--all")
    chart.install(cluster, release / "manifests", released_image)
    assert image_ids(cluster) == {released_image.id}

    with streams.flowing():
        wait_binds(cluster, 10)
        before = set(streams.nodes)
        chart.upgrade(cluster, ROOT / "manifests", {"image": image.name})
        during = Counter(
            where for name, where in streams.nodes.copy().items() if name not in before
        )
        wait_binds(cluster, 10)
    assert image_ids(cluster) == {image.id} != {released_image.id}
    assert len(during) == 2, "both streams must have met the upgrade"

    pods = wait_bound(cluster.api, len(streams.nodes), labels="stream", seconds=TIMEOUT)
    assert {each["metadata"]["name"]: node_of(each) for each in pods} == streams.nodes
    with capsys.disabled():
        print(f"\nPods: {dict(Counter(streams.nodes.values()))}; in the upgrade: {dict(during)}.")
        print(f"The longest wait for a node was {max(map(seconds_to_bind, pods)):g} s.")
