"""Container images, as archives that the guest imports. It can pull nothing."""

import hashlib
import io
import json
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

from tests.lab import ROOT, Json

# The program is also every pod's sandbox.
BUSYBOX = "localhost/busybox:1"
KUBE_SCHEDULER = "localhost/kube-scheduler"


@dataclass(frozen=True)
class Image:
    archive: Path
    name: str
    # What the kubelet reports as a container's imageID.
    id: str


def pack(program: Path, folder: Path) -> Image:
    """Berth's image, as `make package` makes it."""
    command = [ROOT / "hack/package.sh", Path("--image-of"), program, folder]
    return read(Path(subprocess.check_output(command, text=True).strip()))


def read(archive: Path) -> Image:
    files = _files(archive)
    (entry,) = json.loads(files["index.json"])["manifests"]
    manifest = json.loads(files[f"blobs/{entry['digest'].replace(':', '/')}"])
    name = entry["annotations"]["org.opencontainers.image.ref.name"]
    return Image(archive, name, manifest["config"]["digest"])


def renamed(image: Image, name: str, archive: Path) -> Image:
    files = _files(image.archive)
    index = json.loads(files["index.json"])
    index["manifests"][0]["annotations"] = {"io.containerd.image.name": name}
    archive.write_bytes(_tar(files | {"index.json": json.dumps(index).encode()}))
    return Image(archive, name, image.id)


def of_static_program(program: Path, name: str, archive: Path, *arguments: str) -> Image:
    """In Docker's archive format."""
    # conda-forge's programs need no library, but name a loader.
    loader = Path("/lib64/ld-linux-x86-64.so.2")
    layer = _tar(
        {f"bin/{program.name}": program.read_bytes(), str(loader)[1:]: loader.read_bytes()}
    )
    config: Json = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Env": ["PATH=/bin"], "Entrypoint": [program.name, *arguments]},
        "rootfs": {"type": "layers", "diff_ids": [_digest(layer)]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    files = {"config.json": json.dumps(config).encode(), "layer.tar": layer}
    archive.write_bytes(_tar(files | {"manifest.json": json.dumps(manifest).encode()}))
    return Image(archive, name, _digest(files["config.json"]))


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def _files(archive: Path) -> dict[str, bytes]:
    with tarfile.open(archive) as tar:
        return {each.name: file.read() for each in tar if (file := tar.extractfile(each))}


def _tar(files: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o755
            tar.addfile(member, io.BytesIO(data))
    return out.getvalue()
