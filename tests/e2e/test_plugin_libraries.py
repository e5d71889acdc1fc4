"""Plugins that are built outside the checkout, against the installed SDK."""

import json
import shutil
import signal

import pytest

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e import plugging as p
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.e2e.plugging import installed_berth_fixture, prefix_fixture  # noqa: F401
from tests.lab.objects import node, pod
from tests.lab.placement import wait_node
from tests.lab.wait import wait_for

PRICE = "example.com/price"
PRICED = [
    node("big", cpu="16", labels={PRICE: "0.8"}),
    node("a-small", cpu="4", labels={PRICE: "0.4"}),
]


@pytest.fixture(scope="module")
def node_price(prefix, tmp_path_factory):
    project = tmp_path_factory.mktemp("example") / "node_price"
    shutil.copytree(prefix / "share/berth/examples/node_price", project)
    p.build(project, prefix, "node_price")
    return project


def priced(library, name="NodePrice", **args):
    return p.config({"name": name, "library": str(library), "args": args or {"label": PRICE}})


def test_a_new_project_builds_passes_its_test_and_scores_a_pod(cli, prefix):
    assert "SpareRoom" in cli.text("plugins", "new", "spare-room")
    project = cli.dir / "spare-room"
    p.build(project, prefix, "all")
    assert "100% tests passed" in p.run("ctest", "--test-dir", "build", cwd=project)
    inputs = "-f", project / "cluster.yaml", "--config", project / "berth.yaml"
    assert p.scores(cli.explain("web", *inputs, status=0), "SpareRoom") == {"small": 50, "wide": 87}


@pytest.mark.parametrize(
    ("name", "says"),
    [("../x", "is not a name"), ("9lives", "not a name"), ("node-name", "built in")],
)
def test_a_bad_name_makes_no_project(cli, name, says):
    assert says in cli.error("plugins", "new", name)
    assert list(cli.dir.iterdir()) == []


def test_a_new_project_writes_over_nothing(cli):
    (cli.dir / "Mine").mkdir()
    cli.write("Mine/CMakeLists.txt", "mine")
    assert "not empty" in cli.error("plugins", "new", "Mine")
    assert (cli.dir / "Mine/CMakeLists.txt").read_text() == "mine"


def test_the_example_shows_in_every_offline_command(cli, node_price):
    config = "--config", node_price / "berth.yaml"
    answer = cli.explain("web", [*PRICED, p.WEB], *config, status=0)
    assert p.scores(answer, "NodePrice") == {"big": 200, "a-small": 100}
    assert o.placed(cli.simulate([*PRICED, p.WEB], *config)) == {"web": "big"}

    thrifty = h.app(
        replicas=1, scheduler="berth", cpu="2", annotations={"example.com/max-price": "0.15"}
    )
    dumps = h.dumps(cli, cheap=PRICED[:1], dear=PRICED[1:])
    plan = h.plan(cli, [thrifty, h.policy(replicas=2)], *dumps, *config)
    assert h.split(plan) == {"cheap": 2}
    assert "max-price" in h.why(plan)["dear"]

    listed = {each["name"]: each for each in cli.json("plugins", *config)["plugins"]}
    assert listed["NodePrice"]["kind"] == "library"
    assert listed["NodePrice"]["arguments"] == [{"name": "label", "type": "string"}]
    strategy = {
        "name": "strategy",
        "type": "LeastAllocated | MostAllocated | RequestedToCapacityRatio",
    }
    assert strategy in listed["NodeResourcesFit"]["arguments"]


def test_the_example_places_a_pod_for_kube_scheduler(api, schedule, node_price):
    api.create_all(PRICED)
    berth = schedule("decide", "--config", node_price / "berth.yaml")
    assert wait_node(api, api.create(pod("web", cpu="2"))) == "big"
    assert berth.metric("berth_plugin_seconds_count", plugin="NodePrice") == 1


def test_a_library_for_another_sdk_is_refused_before_it_is_loaded(cli, node_price):
    sdk = cli.json("plugins")["sdk"]
    other = sdk[:-4] + "zzzz"
    library = (
        (node_price / "build/node_price.so").read_bytes().replace(sdk.encode(), other.encode())
    )
    # Cut short, so that loading it would give another error.
    cli.write("old.so", library[: library.index(other.encode()) + 200])
    error = cli.error("plugins", "--config", cli.write("c.yaml", priced("old.so")))
    assert f"built for SDK {other}, and this Berth has SDK {sdk}" in error


def test_a_wrong_library_or_argument_is_named(cli, node_price):
    library = node_price / "build/node_price.so"

    def error(config):
        return cli.error("plugins", "--config", cli.write("c.yaml", config))

    assert "plugins[0].library: absent.so: No such file" in error(priced("absent.so"))
    assert "not a Berth plugin" in error(priced("c.yaml"))
    assert 'holds the plugin "NodePrice", not "Other"' in error(priced(library, "Other"))
    assert "NodeName is built in" in error(priced(library, "NodeName"))
    assert 'did you mean "label"' in error(priced(library, lable="x"))
    assert "args.label: must be set" in error(priced(library, label=""))


def test_a_reload_brings_in_a_library_and_refuses_a_second_build(sandbox, serve, node_price):
    library = node_price / "build/node_price.so"
    config = sandbox.write("berth.yaml", p.config())
    berth = serve(PRICED, "--config", config)
    assert berth.extender.passing(p.WEB, ["a-small", "big"]) == ["a-small"]

    config.write_text(priced(library))
    berth.wait_event("reloaded the configuration")
    other = p.with_uid(o.pod("other", scheduler="berth", cpu="2"))
    assert berth.extender.passing(other, ["a-small", "big"]) == ["big"]

    rebuilt = sandbox.dir / "rebuilt.so"
    rebuilt.write_bytes(library.read_bytes() + b"\0")
    config.write_text(priced(rebuilt))
    assert "restart Berth" in berth.wait_event("kept the old configuration")["error"]


def test_no_state_of_a_library_file_brings_down_a_running_berth(sandbox, serve, node_price):
    whole = (node_price / "build/node_price.so").read_bytes()
    library, twin = sandbox.dir / "price.so", sandbox.dir / "twin.so"
    library.write_bytes(whole)
    config = sandbox.write("berth.yaml", priced(library))
    berth = serve(PRICED, "--config", config)

    def refusals():
        return [e["error"] for e in berth.events() if e["event"] == "kept the old configuration"]

    # Its arguments come from a .proto file of the same name.
    renamed = whole.replace(b"plugin NodePrice", b"plugin NodePrize")
    both = json.loads(priced(library))
    both["profiles"][0]["plugins"].append({"name": "NodePrize", "library": str(twin)})
    twin.write_bytes(renamed)
    config.write_text(json.dumps(both))
    assert "crashes when it is loaded" in wait_for(refusals, "a refusal")[0]

    twin.write_bytes(renamed[:-1000])
    berth.process.popen.send_signal(signal.SIGHUP)
    assert "cut short" in wait_for(lambda: refusals()[1:], "a second refusal")[0]

    library.write_bytes(b"")
    assert berth.extender.passing(p.WEB, ["a-small", "big"]) == ["big"]
