"""What the tests of outside plugins share: an installed prefix, and profiles that use it."""

import importlib.util
import json
import os
import subprocess

import pytest

from tests.e2e import offline as o
from tests.lab import ROOT
from tests.lab.objects import node, with_uid

NODES = [node("a", cpu="4"), node("b", cpu="16")]
WEB = with_uid(o.pod(scheduler="berth", cpu="2"))


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def build(project, prefix, *targets):
    settings = f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_BUILD_TYPE=None"
    run("cmake", "-B", "build", *settings, cwd=project)
    run("cmake", "--build", "build", "-j2", "--target", *targets, cwd=project)


@pytest.fixture(scope="session", name="prefix")
def prefix_fixture(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", ROOT / "build", "--prefix", prefix)
    return prefix


@pytest.fixture(autouse=True, name="installed_berth")
def installed_berth_fixture(prefix, monkeypatch):
    monkeypatch.setitem(os.environ, "BERTH", str(prefix / "bin/berth"))


@pytest.fixture(scope="session", name="messages")
def messages_fixture(prefix, tmp_path_factory):
    """plugin_pb2, from the installed proto."""
    folder = tmp_path_factory.mktemp("stubs")
    run("protoc", f"-I{prefix}/share/berth/proto", f"--python_out={folder}", "plugin.proto")
    spec = importlib.util.spec_from_file_location("plugin_pb2", folder / "plugin_pb2.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def config(*plugins, **profile):
    return json.dumps({"profiles": [{"schedulerName": "berth", "plugins": plugins, **profile}]})


def scores(answer, plugin):
    return {n["name"]: n["scores"].get(plugin) for n in answer["nodes"] if n["feasible"]}
