"""The emulated machine. It changes nothing on this one, and can reach only the API server."""

import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from tests.lab.control_plane import ControlPlane
from tests.lab.sandbox import Process
from tests.node import CACHE, gpus
from tests.node.images import Image

HERE = Path(__file__).parent
KERNEL_ARGUMENTS = (
    "root=/dev/vda init=/start console=ttyS0 quiet panic=-1 net.ifnames=0",
    # For speed. QEMU translates a program again whenever it is loaded at another address.
    "norandmaps mitigations=off init_on_alloc=0 psi=0",
)


def program(name: str) -> Path:
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    if not found:
        raise FileNotFoundError(f"{name} is not on PATH; `make test-node` installs it")
    return Path(found)


def system_disk() -> Path:
    """The folder that make_disk.sh fills. A change to the script makes a new one."""
    script = HERE / "make_disk.sh"
    folder = CACHE / f"node-{hashlib.sha256(script.read_bytes()).hexdigest()[:12]}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        subprocess.run([*(["sudo"] if os.geteuid() else []), script, folder], check=True)
    return folder


def boot(plane: ControlPlane, images: Iterable[Image], proxy_port: int) -> Process:
    """Its log is the console. `proxy_port` leads from loopback to the guest's HTTP proxy."""
    system = system_disk()
    config = json.loads(plane.kubeconfig.read_text())
    api_port = urlsplit(config["clusters"][0]["cluster"]["server"]).port
    network = (
        "user,id=lab,restrict=on,ipv6=off",
        f"guestfwd=tcp:10.0.2.100:443-cmd:{program('busybox')} nc 127.0.0.1 {api_port}",
        f"hostfwd=tcp:127.0.0.1:{proxy_port}-10.0.2.15:8888",
    )
    return plane.sandbox.spawn(
        "qemu-system-x86_64",
        *("-accel", "tcg", "-m", "3G", "-nodefaults", "-no-reboot"),
        # While the guest is busy, its clock counts 4 ns for each instruction. So probes and leases
        # do not time out, however slow the emulation is.
        *("-icount", "shift=2"),
        *("-display", "none", "-serial", "stdio"),
        *("-kernel", system / "kernel", "-initrd", system / "initrd"),
        *("-append", " ".join(KERNEL_ARGUMENTS)),
        # Writes go to a temporary file, so the cached disk stays as it is.
        *("-drive", f"file={system / 'disk'},format=raw,if=virtio,snapshot=on"),
        *("-drive", f"file={_lab_disk(plane, images)},format=raw,if=virtio,readonly=on"),
        *("-netdev", ",".join(network), "-device", "virtio-net-pci,netdev=lab"),
    )


def _lab_disk(plane: ControlPlane, images: Iterable[Image]) -> Path:
    """What the guest mounts at /lab."""
    lab = shutil.copytree(HERE / "guest", plane.sandbox.dir / "lab")
    protos = [path.name for path in lab.glob("*.proto")]
    subprocess.run(["protoc", "--python_out=.", *protos], cwd=lab, check=True)
    gpus.add_to(lab, plane.sandbox, program("busybox"))
    (lab / "bin").mkdir()
    shutil.copy(program("kubelet"), lab / "bin")
    (lab / "images").mkdir()
    for number, image in enumerate(images):
        shutil.copy(image.archive, lab / f"images/{number}.tar")

    config = json.loads(plane.kubeconfig.read_text())
    cluster = config["clusters"][0]["cluster"]
    shutil.copy(cluster["certificate-authority"], lab / "ca.crt")
    cluster |= {"server": "https://10.96.0.1", "certificate-authority": "/lab/ca.crt"}
    (lab / "kubeconfig").write_text(json.dumps(config))

    disk = plane.sandbox.dir / "lab.img"
    command = [program("mke2fs"), "-q", "-t", "ext4", "-d", lab, disk, "1G"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return disk
