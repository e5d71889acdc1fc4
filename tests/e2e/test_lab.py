"""The lab's own promise: nothing outlives its owner."""

import subprocess
import sys
from pathlib import Path

from tests.lab import ROOT
from tests.lab.wait import wait_for

OWNER = """
from tests.lab.sandbox import Sandbox
sandbox = Sandbox()
print(sandbox.dir, sandbox.spawn("sleep", "600").popen.pid, flush=True)
input()
"""


def running(pid):
    try:
        # A zombie has no command line.
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_killed_owner_leaves_no_process_and_no_file():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER], cwd=ROOT, text=True, **pipes) as owner:
        folder, pid = owner.stdout.readline().rsplit(maxsplit=1)
        wait_for(lambda: running(pid), "the child to start")
        owner.kill()
    wait_for(lambda: not running(pid) and not Path(folder).exists(), "the clean-up")
