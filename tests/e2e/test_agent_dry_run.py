"""What `berth agent` makes of nvidia-smi's and the kubelet's answers."""

import json

import pytest

from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab.gpu_machine import QUERY, GpuMachine, uuid
from tests.lab.objects import GPU_LINK, GPU_TOPOLOGY, GPUS_IN_USE, node, pod


@pytest.fixture
def machine(sandbox):
    return GpuMachine(sandbox)


def dry_run(cli, machine, status=0):
    result = cli.run("agent", "--dry-run", *machine.flags, status=status)
    printed = dict(line.split("=", 1) for line in result.stdout.splitlines())
    return json.loads(printed[GPU_TOPOLOGY]), printed.get(GPUS_IN_USE), result.stderr


def test_the_topology_has_the_pcie_level_under_each_nvlink(cli, machine):
    machine.fit(4, island=4)
    topology, in_use, _ = dry_run(cli, machine)
    assert topology["gpus"][1] == {
        "numaNode": 0,
        "links": ["NV4", "X", "NV4", "NV4"],
        "pcie": ["PXB", "X", "SYS", "SYS"],
        "uuid": uuid(1),
    }
    assert in_use == ""


def test_a_switch_is_told_by_where_the_links_end(cli, machine):
    def has_switch():
        return dry_run(cli, machine)[0].get("nvswitch", False)

    machine.fit(4, island=4, switch=True)
    assert has_switch()
    machine.fit(8, island=8)
    assert not has_switch()
    machine.answer("nvlink -R", None)
    assert has_switch(), "eight GPUs that are all linked imply one"


def test_slices_count_as_their_gpu_and_other_devices_as_none(cli, machine):
    machine.grant("sliced", [f"{uuid(3)}::0"], [f"{uuid(3)}::7", f"{uuid(1)}::2"])
    machine.grant("parts", ["MIG-5c89852c-d268-c3f3-1b07-005d5ae1dc3f", "nvidia0"])
    machine.grant("other", [0], resource="example.com/nic")
    _, in_use, warning = dry_run(cli, machine)
    assert in_use == "1,3"
    assert "2 of the devices in use name no whole GPU" in warning


def test_a_plugin_that_picks_arbitrarily_names_gpus_by_their_minor_number(cli, machine):
    sections = [f"GPU 0\n    GPU UUID : {uuid(i)}\n    Minor Number : {3 - i}\n" for i in range(4)]
    machine.answer("-q", "".join(sections))
    machine.grant("gke", ["nvidia0", "nvidia2/vgpu1"])
    machine.flags += ("--device-plugin=arbitrary",)
    topology, in_use, _ = dry_run(cli, machine)
    assert (topology["arbitraryPick"], in_use) == (True, "1,3")

    def fits(**fields):
        host = node("a", gpus=4, annotations={GPU_TOPOLOGY: json.dumps(topology | fields)})
        job = pod("job", scheduler="berth-gpu", gpus=2, annotations={GPU_LINK: "nvlink"})
        return cli.explain([host, job], status=0 if fields else 1)["schedulable"]

    assert (fits(), fits(arbitraryPick=False)) == (False, True)


def test_without_a_socket_only_the_topology_is_printed(cli, machine):
    machine.stop_kubelet()
    topology, in_use, warning = dry_run(cli, machine, status=1)
    assert (len(topology["gpus"]), in_use) == (4, None)
    assert str(machine.socket) in warning


def test_a_sick_nvidia_smi_is_an_error(cli, machine):
    def error(*flags):
        return cli.error("agent", "--dry-run", *machine.flags, *flags)

    machine.answer("topo -mp", None)
    assert "topo -mp: " in error()
    machine.answer(QUERY, f"0, {uuid(0)}, 00000000:1A:00.0\n")
    assert "shows 4 of 1 GPUs" in error()
    machine.answer(QUERY, "No devices were found\n")
    assert '"No devices were found" does not describe GPU 0' in error()
    machine.hang()
    assert "did not finish in time" in error("--nvidia-smi-timeout=100ms")


def test_publishing_needs_a_node(cli):
    assert "--node is required" in cli.error("agent")
