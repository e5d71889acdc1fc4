"""The installed SDK is enough for our own plugins, and still builds those that were released."""

import hashlib
import re
import shutil

import pytest

from tests.e2e import offline as o
from tests.e2e import plugging as p
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.e2e.plugging import installed_berth_fixture, prefix_fixture  # noqa: F401
from tests.lab import ROOT
from tests.lab.objects import node

SETTINGS = (ROOT / "cmake/SdkVersion.cmake").read_text()


def setting(name):
    return re.search(rf"set\({name}\s([^)]*)\)", SETTINGS)[1].split()


def includes(path):
    return set(re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE))


def build_and_test(source, prefix, folder):
    project = shutil.copytree(source, folder / source.name)
    p.build(project, prefix, "all")
    assert "100% tests passed" in p.run("ctest", "--test-dir", "build", cwd=project)
    return project


def test_a_change_to_the_headers_is_reviewed_for_the_abi():
    text = "".join((ROOT / header).read_text() for header in setting("BERTH_SDK_HEADERS"))
    code = re.sub(r"\s|//.*", "", text)
    digest = hashlib.sha256(code.encode()).hexdigest()[:12]
    assert setting("BERTH_SDK_REVIEWED_DIGEST") == [digest], (
        f"in cmake/SdkVersion.cmake, raise BERTH_SDK_ABI if it must be, and record {digest}"
    )


def test_the_sdk_version_holds_the_abi_number(cli):
    assert cli.json("plugins")["sdk"].endswith(f"+abi.{setting('BERTH_SDK_ABI')[0]}")


@pytest.mark.parametrize(
    "folder",
    sorted(
        {path.name for path in (ROOT / "plugins").iterdir() if path.is_dir()} - {"api", "testing"}
    ),
)
def test_our_plugins_include_only_the_sdk_and_their_own_files(folder):
    sources = [
        path
        for path in (ROOT / "plugins" / folder).iterdir()
        if path.suffix in (".cc", ".h") and not path.stem.endswith(("_test", "_fixture"))
    ]
    assert sources
    used = set().union(*map(includes, sources))
    foreign = {h for h in used if not h.startswith(f"plugins/{folder}/") and ".pb." not in h}
    assert foreign <= set(setting("BERTH_SDK_HEADERS"))


def test_every_installed_header_finds_its_includes(prefix):
    root = prefix / "include/berth"
    used = set().union(*map(includes, root.rglob("*.h")))
    assert "plugins/api/plugin.h" in used
    assert {header for header in used if not (root / header).exists()} == set()


def test_one_of_our_plugins_builds_outside_the_tree_and_scores_the_same(cli, prefix):
    # Under other names, since Berth refuses a library that has the name of a built-in plugin.
    def renamed(text):
        return text.replace("fragmentation", "outside").replace("Fragmentation", "Outside")

    folder = cli.dir / "plugins/gpu_outside"
    folder.mkdir(parents=True)
    for path in (ROOT / "plugins/gpu_fragmentation").iterdir():
        if not path.stem.endswith("_test"):
            (folder / renamed(path.name)).write_text(renamed(path.read_text()))
    cli.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.25)
        project(Outside LANGUAGES CXX)
        find_package(Berth REQUIRED)
        add_compile_definitions(BERTH_NO_LEGACY_NAMES)
        include_directories(.)
        file(GLOB sources plugins/gpu_outside/*.cc)
        berth_add_plugin(outside SOURCES ${sources} ARGS plugins/gpu_outside/gpu_outside.proto)
        """,
    )
    p.build(cli.dir, prefix, "all")

    config = p.config(
        {"name": "GpuFragmentation"}, {"name": "GpuOutside", "library": "build/outside.so"}
    )
    objects = [
        *(node(name, gpus=8) for name in ("empty", "full", "started")),
        o.running(o.pod("large", gpus=8), "full"),
        o.running(o.pod("small", gpus=1), "started"),
        o.pod("web", gpus=1, scheduler="berth"),
    ]
    answer = cli.explain("web", objects, "--config", cli.write("c.yaml", config), status=0)
    scores = p.scores(answer, "GpuOutside")
    assert scores == p.scores(answer, "GpuFragmentation")
    assert scores["started"] > scores["empty"]


def test_the_released_template_builds_passes_and_scores(cli, prefix):
    project = build_and_test(ROOT / "tests/sdk/0.1.0/template", prefix, cli.dir)
    inputs = "-f", project / "cluster.yaml", "--config", project / "berth.yaml"
    assert p.scores(cli.explain("web", *inputs, status=0), "MyPlugin") == {"small": 50, "wide": 87}


def test_the_released_example_builds_and_passes(prefix, tmp_path):
    build_and_test(ROOT / "tests/sdk/0.1.0/node_price", prefix, tmp_path)


def test_a_tracker_and_a_remedy_with_the_released_names_work_in_a_library(cli, prefix):
    project = build_and_test(ROOT / "tests/sdk/old_names", prefix, cli.dir)
    config = p.config({"name": "OldNames", "library": str(project / "build/old_names.so")})
    objects = [node("a"), o.running(o.pod("other"), "a"), p.WEB]
    answer = cli.explain("web", objects, "--config", cli.write("c.yaml", config))
    assert "lift a pod" in o.fixes(answer)


@pytest.mark.parametrize(
    "path",
    [
        "template/my_plugin.cc",
        "template/my_plugin_args.proto",
        "template/berth.yaml",
        "examples/maintenance/maintenance.py",
        "examples/maintenance/berth.yaml",
        "examples/price_list/price_list.cc",
        "examples/price_list/berth.yaml",
        "examples/cheapest/cheapest.cc",
        "examples/cheapest/berth.yaml",
    ],
)
def test_the_manual_shows_the_whole_file(path):
    assert (ROOT / "sdk" / path).read_text() in (ROOT / "docs/plugins.md").read_text()
