"""The guest's four GPUs, of which NVLink joins 0 with 1, and 2 with 3."""

import json
import re
import shutil
from pathlib import Path

from tests.lab.gpu_machine import GpuMachine, uuid
from tests.lab.sandbox import Sandbox

PAIRS = ({0, 1}, {2, 3})
# The N of each one's /dev/nvidiaN and of its DRA name gpu-N. As on some real machines it is not
# nvidia-smi's index, so taking one for the other would split a pair.
MINORS = (0, 2, 1, 3)


def add_to(lab: Path, sandbox: Sandbox, busybox: Path) -> None:
    """Writes what the guest's stand-ins read."""
    (lab / "gpus.json").write_text(json.dumps({uuid(i): n for i, n in enumerate(MINORS)}))
    machine = GpuMachine(sandbox, gpus=len(MINORS), island=2)
    machine.stop_kubelet()
    folder = shutil.copytree(machine.smi.parent, lab / "smi")
    folder.chmod(0o755)
    # Berth's image has no shell.
    shutil.copy(busybox, folder / "sh")
    script = machine.smi.read_text().replace("#!/bin/sh", "#!/usr/local/bin/sh")
    (folder / machine.smi.name).write_text(script)


def named_in(text: str) -> set[int]:
    """The indexes of the GPUs whose /dev/nvidiaN or gpu-N is in the text."""
    return {MINORS.index(int(minor)) for minor in re.findall(r"(?:nvidia|gpu-)(\d+)", text)}
