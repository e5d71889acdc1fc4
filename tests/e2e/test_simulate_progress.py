"""Progress shows on a terminal, and nowhere else."""

import os
import pty
import re
import select
import subprocess
from contextlib import ExitStack

from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab.berth import binary
from tests.lab.objects import node


def long_job(cli, replicas):
    web = o.workload("Deployment", o.pod(), replicas)
    return cli.write("dump.json", [*(node(f"n{i}") for i in range(2000)), web])


def test_progress_on_a_terminal(cli):
    with ExitStack() as stack:
        screen, terminal = pty.openpty()
        stack.callback(os.close, screen)
        stack.callback(os.close, terminal)
        command = [binary().absolute(), "simulate", "-f", long_job(cli, 100_000)]
        streams = {"stdout": subprocess.DEVNULL, "stderr": terminal}
        child = stack.enter_context(subprocess.Popen(command, cwd=cli.dir, env=cli.env, **streams))
        stack.callback(child.kill)
        assert select.select([screen], [], [], 60)[0]
        assert re.match(rb"\r\w+ \d+ of 100000", os.read(screen, 1000))


def test_none_on_a_pipe(cli):
    result = cli.run("simulate", "-f", long_job(cli, 5000), status=0)
    assert result.stderr == "" and "\x1b" not in result.stdout
