"""One control plane serves the whole run. Each test gets it empty, and starts its schedulers."""

from contextlib import closing

import pytest

from tests.lab.berth import Berth, write_dump
from tests.lab.chart import denials
from tests.lab.cluster import Cluster
from tests.lab.federation import Federation
from tests.lab.proxy import Proxy
from tests.lab.sandbox import Sandbox


def show_logs(processes):
    """pytest shows this only for a test that failed."""
    for process in processes:
        print(f"--- {process.name}", *process.log().splitlines()[-30:], sep="\n")


@pytest.fixture(scope="session")
def shared_cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    show_logs(shared_cluster.guests())
    denied = denials(shared_cluster.guests())
    shared_cluster.reset()
    assert not denied, "the chart lacks an RBAC rule"


@pytest.fixture
def api(cluster):
    return cluster.api


@pytest.fixture
def proxy(cluster):
    """It passes requests on with the rights of the chart's scheduler."""
    with (
        closing(cluster.plane.api_for(cluster.shipped.token)) as api,
        closing(Proxy(cluster.sandbox, api)) as proxy,
    ):
        yield proxy


@pytest.fixture(params=["decide", "advise"])
def mode(request):
    return request.param


@pytest.fixture
def schedule(cluster):
    """Starts the chart's Berth and kube-scheduler. Pods created beforehand arrive as one burst."""

    def start(mode, *flags, kubeconfig=None):
        berth = cluster.start_berth("--mode", mode, *flags, kubeconfig=kubeconfig)
        cluster.shipped.start_kube_scheduler(berth)
        return berth

    return start


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox
        show_logs(sandbox.processes)


@pytest.fixture
def serve(sandbox):
    """Starts Berth on a dump of some objects, with no control plane."""

    def start(objects, *flags):
        return Berth(sandbox, "-f", write_dump(sandbox, objects), *flags).wait_ready()

    return start


@pytest.fixture(scope="session")
def shared_federation():
    with Federation() as federation:
        yield federation


@pytest.fixture
def unjoined(shared_federation):
    """A hub with the CRDs, three clusters that have not joined it, and a fresh namespace."""
    yield shared_federation
    processes = [controller.process for controller in shared_federation.controllers]
    show_logs(processes)
    shared_federation.reset()
    assert not denials(processes), "the chart lacks an RBAC rule"


@pytest.fixture
def federation(unjoined):
    """The members a, b and c have joined. The test starts its own controller."""
    unjoined.join_all()
    return unjoined
