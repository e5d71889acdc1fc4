"""Bad usage, configuration or input stops start-up with status 2 and says what to mend."""

import socket

import pytest

from tests.lab.berth import binary, write_dump
from tests.lab.objects import node, pod, with_uid

PROFILE = "profiles:\n  - schedulerName: berth\n"
PLUGINS = f"{PROFILE}    plugins:\n"


@pytest.fixture
def failure(sandbox):
    """Returns the message of a `berth serve` that must not start."""

    def run(*flags, dump=None, listen="127.0.0.1:0"):
        process = sandbox.spawn(
            binary(),
            "serve",
            *("-f", dump or write_dump(sandbox, [node("a")])),
            *("--listen", listen),
            *("--grpc-listen", "127.0.0.1:0"),
            *("--metrics-listen", "127.0.0.1:0"),
            *flags,
        )
        assert process.popen.wait(30) == 2
        return process.log()

    return run


@pytest.mark.parametrize(
    ("text", "line", "mentions"),
    [
        ("bookingTTL: 5s\n" + PROFILE, 1, ['unknown field "bookingTTL"', 'mean "bookingTtl"?']),
        (PROFILE + "    plugin: []\n", 3, ["profiles[0]", 'did you mean "plugins"?']),
        (PROFILE + "    mode: decied\n", 3, ["profiles[0].mode", 'did you mean "decide"?']),
        (PLUGINS + "      - name: GpuLocalty\n", 4, ['did you mean "GpuLocality"?']),
        (
            PLUGINS + "      - name: ClusterSpread\n        args: {weigthBy: cpu}\n",
            5,
            ["profiles[0].plugins[0].args", 'did you mean "weightBy"?'],
        ),
        (
            PLUGINS + "      - {name: ClusterSpread, args: {defaultSpread: zone=0}}\n",
            4,
            ["defaultSpread"],
        ),
        (PLUGINS + "      - {name: GpuLocality, weight: heavy}\n", 4, ["plugins[0].weight"]),
        (PLUGINS + "      - {name: GpuLocality, weight: -1}\n", 4, ["plugins[0].weight"]),
        ("bookingTtl: soon\n" + PROFILE, 1, ["bookingTtl"]),
        (PROFILE + "  - schedulerName: berth\n", 3, ["profiles[1]"]),
        ("profiles: ]\n", 1, []),
    ],
    ids=[
        "field",
        "nested field",
        "mode",
        "plugin",
        "argument",
        "argument's value",
        "type",
        "range",
        "duration",
        "profile twice",
        "not YAML",
    ],
)
def test_a_bad_configuration_names_the_place_and_the_fix(sandbox, failure, text, line, mentions):
    config = sandbox.write("config.yaml", text)
    message = failure("--config", config)
    for part in (f"{config}:{line}:", *mentions):
        assert part in message


def test_a_missing_file_is_named(sandbox, failure):
    missing = sandbox.dir / "missing.yaml"
    assert str(missing) in failure("--config", missing)
    assert str(missing) in failure(dump=missing)


def test_a_bad_dump_is_named(sandbox, failure):
    dump = write_dump(sandbox, [node("a", cpu="lots")])
    message = failure(dump=dump)
    assert str(dump) in message
    assert "cpu" in message


@pytest.mark.parametrize(
    "flags",
    [("--mode", "guess"), ("--max-cache-age", "soon"), ("--log-level", "loud"), ("--colour",)],
    ids=lambda flags: flags[0],
)
def test_a_bad_flag_is_named(failure, flags):
    assert flags[0] in failure(*flags)


def test_a_port_in_use_is_named(failure):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert address in failure(listen=address)


def test_listeners_default_to_loopback(sandbox):
    process = sandbox.spawn(binary(), "serve", "--help")
    assert process.popen.wait(30) == 0
    for port in (8888, 8889, 8890):
        assert f"127.0.0.1:{port}" in process.log()


def test_each_profile_has_its_own_mode(sandbox, serve):
    text = PROFILE + "  - {schedulerName: gentle, mode: advise}\n"
    berth = serve([node("a"), node("b")], "--config", sandbox.write("config.yaml", text))
    for scheduler, count in (("berth", 1), ("gentle", 2)):
        web = with_uid(pod(scheduler, scheduler=scheduler))
        assert len(berth.extender.passing(web, ["a", "b"])) == count
