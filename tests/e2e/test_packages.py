"""The .deb and the image, unpacked outside the checkout."""

import json
import os
import shlex
import shutil
import stat
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.e2e.plugging import run
from tests.lab import ROOT
from tests.lab.berth import Berth
from tests.lab.objects import node, pod
from tests.lab.placement import per_node, wait_bound
from tests.lab.scheduler import shipped_config
from tests.lab.wait import wait_for


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    deb, image = map(Path, run(ROOT / "hack/package.sh", folder).splitlines())
    run("dpkg-deb", "--extract", deb, folder / "deb")
    with tarfile.open(image) as archive:
        archive.extractall(folder / "layout")
    run("umoci", "unpack", "--rootless", "--image", "layout:berth:0.2.0", "bundle", cwd=folder)
    yield folder
    shutil.rmtree(folder)


def assert_packs_pods(cluster, config, kubeconfig):
    cluster.api.create_all([node("a", cpu="4"), node("b", cpu="4")])
    berth = Berth(cluster.sandbox, "--kubeconfig", kubeconfig).wait_ready()
    config["extenders"][0]["urlPrefix"] = berth.url
    cluster.start_scheduler(config)
    cluster.api.create_all(pod(f"job-{i}", scheduler="berth-binpack", cpu="1") for i in range(5))
    assert sorted(per_node(wait_bound(cluster.api, 5)).values()) == [1, 4]
    wait_for(lambda: berth.metric("berth_calls_total", verb="bind") >= 5, "Berth to count binds")


def test_berth_from_the_deb_schedules_pods(packages, cluster, monkeypatch):
    usr = packages / "deb/usr"
    monkeypatch.setenv("BERTH", str(usr / "bin/berth"))
    monkeypatch.chdir(packages)
    config = yaml.safe_load((usr / "share/berth/profiles/kube-scheduler.yaml").read_text())
    assert_packs_pods(cluster, config, cluster.kubeconfig)


def test_the_deb_holds_the_sdk_the_completions_and_the_licence(packages):
    usr = packages / "deb/usr"
    assert (usr / "bin/kubectl-berth").resolve() == usr / "bin/berth"
    assert (usr / "share/doc/berth/copyright").read_text() == (ROOT / "LICENSE").read_text()
    for shell, path in {
        "bash": "bash-completion/completions/berth",
        "zsh": "zsh/vendor-completions/_berth",
        "fish": "fish/vendor_completions.d/berth.fish",
    }.items():
        assert (usr / "share" / path).read_text() == run(usr / "bin/berth", "completion", shell)
    run(usr / "bin/berth", "plugins", "new", "mine", cwd=packages)
    run("cmake", "-S", "mine", "-B", "mine/build", f"-DCMAKE_PREFIX_PATH={usr}", cwd=packages)
    assert f"Berth_DIR:PATH={usr}/" in (packages / "mine/build/CMakeCache.txt").read_text()


def test_the_deb_depends_on_libraries_and_not_on_a_compiler(packages):
    (deb,) = packages.glob("berth_0.2.0_*.deb")
    depends = {each.split()[0] for each in run("dpkg-deb", "--field", deb, "Depends").split(",")}
    assert {"libc6", "libstdc++6", "libcurl4", "libssl3"} <= depends
    assert any(name.startswith("libgrpc++") for name in depends)
    assert not [name for name in depends if name.endswith("-dev") or name == "g++"]
    assert {line.split()[1] for line in run("dpkg-deb", "-c", deb).splitlines()} == {"root/root"}


def test_the_image_runs_berth_as_nonroot_and_holds_no_other_program(packages):
    def blob(descriptor):
        path = packages / "layout/blobs" / descriptor["digest"].replace(":", "/")
        return json.loads(path.read_text())

    (manifest,) = json.loads((packages / "layout/index.json").read_text())["manifests"]
    assert manifest["annotations"]["org.opencontainers.image.ref.name"] == "berth:0.2.0"
    assert manifest["annotations"]["io.containerd.image.name"] == "docker.io/library/berth:0.2.0"
    config = blob(blob(manifest)["config"])["config"]
    assert (config["User"], config["Entrypoint"]) == ("65532:65532", ["/usr/bin/berth"])

    root = packages / "bundle/rootfs"
    modes = {str(path.relative_to(root)): path.stat().st_mode for path in root.rglob("*")}
    assert [name for name in modes if "bin/" in name] == ["usr/bin/berth"]
    assert [name for name, mode in modes.items() if mode & (stat.S_IWOTH | stat.S_ISUID)] == ["tmp"]
    bundle = (root / "etc/ssl/certs/ca-certificates.crt").read_text()
    assert bundle.count("-----BEGIN CERTIFICATE-----\n") > 100
    assert (root / "usr/share/doc/libc6/copyright").is_file()


@dataclass
class Container:
    root: Path
    confined: bool

    def put(self, name, content):
        """Returns the file's path as berth sees it."""
        path = self.root / "tmp" / name
        path.write_bytes(content)
        path.chmod(0o644)
        return Path("/tmp", name) if self.confined else path


def own_loader(root):
    (loader,) = root.glob("lib*/ld-linux*")
    (libc,) = root.rglob("libc.so.6")
    return [loader, "--inhibit-cache", "--library-path", libc.parent]


@pytest.fixture(params=["loader", "chroot"] if os.geteuid() == 0 else ["loader"])
def container(request, packages, tmp_path, monkeypatch):
    """BERTH is the image's: confined to its root where that is allowed, and under its loader."""
    root = tmp_path / "root"
    shutil.copytree(packages / "bundle/rootfs", root)
    if request.param == "chroot":
        command = [shutil.which("chroot"), "--userspec=65532:65532", root, "/usr/bin/berth"]
    else:
        command = [*own_loader(root), root / "usr/bin/berth"]
    launcher = tmp_path / "berth"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    launcher.chmod(0o755)
    monkeypatch.setenv("BERTH", str(launcher))
    yield Container(root, request.param == "chroot")
    shutil.rmtree(root)


def test_every_library_is_found_inside_the_image(packages):
    root = packages / "bundle/rootfs"
    listed = run(*own_loader(root), "--list", root / "usr/bin/berth").splitlines()
    found = [line.split(" => ")[1] for line in listed if " => " in line]
    assert found
    assert [path for path in found if not path.startswith(f"{root}/")] == []


def test_the_image_reads_utf_16(container, cli):
    dump = json.dumps({"kind": "List", "items": [node("a", cpu="4"), o.pod(cpu="2")]})
    path = container.put("dump.json", dump.encode("utf-16"))
    assert cli.text("--version") == "berth 0.2.0\n"
    assert o.placed(cli.simulate("-f", path)) == {"web": "a"}


def test_berth_from_the_image_schedules_pods(container, cluster):
    config = json.loads(cluster.kubeconfig.read_text())
    server = config["clusters"][0]["cluster"]
    authority = Path(server["certificate-authority"]).read_bytes()
    server["certificate-authority"] = str(container.put("ca.crt", authority))
    if container.confined:
        # As a kubelet does. The name then has to be resolved with what the image holds.
        (container.root / "etc/hosts").write_text("127.0.0.1 api.berth.test\n")
        server["server"] = server["server"].replace("127.0.0.1", "api.berth.test")
        server["tls-server-name"] = "127.0.0.1"
    kubeconfig = container.put("kubeconfig", json.dumps(config).encode())
    assert_packs_pods(cluster, shipped_config(), kubeconfig)
