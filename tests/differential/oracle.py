"""Asks the real kube-scheduler about one pod at a time.

It may only read, so each binding, eviction and claim update fails, and every probe meets the same
cluster. An extender hears the feasible nodes and the victims; the log has the rest.
"""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tests.differential.answer import Answer
from tests.differential.recorder import Recorder
from tests.differential.vocabulary import make
from tests.lab import Json
from tests.lab.control_plane import ControlPlane
from tests.lab.sandbox import Process, Sandbox
from tests.lab.scheduler import start_scheduler

_SCORE = re.compile(r'"Plugin scored node for pod" .*plugin="(\w+)" node="(\S+)" score=(-?\d+)')
_TARGET = re.compile(r'"the target node for the preemption is determined" .*node="(\S+)"')
_ERROR = re.compile(r'"(?:Unable to schedule pod|Error scheduling pod).* err="((?:[^"\\]|\\.)*)"')
# Logged once a failed attempt has been undone.
_DONE = '"Updating pod condition'
# These two gates would let a failed probe try again, in the middle of another's turn.
_NO_RETRIES = "--feature-gates=SchedulerPopFromBackoffQ=false,SchedulerAsyncPreemption=false"
_BACKOFF = {"podInitialBackoffSeconds": 3600, "podMaxBackoffSeconds": 3600}


def key_of(pod: Json) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def read_only_kubeconfig(sandbox: Sandbox, plane: ControlPlane) -> Path:
    rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}
    role = {"kind": "ClusterRole", "name": "reader"}
    user = {"kind": "User", "name": "reader"}
    plane.api.create(make("ClusterRole", "reader", rules=[rule]))
    plane.api.create(make("ClusterRoleBinding", "reader", roleRef=role, subjects=[user]))
    config = json.loads(plane.kubeconfig.read_text())
    config["users"][0]["user"]["as"] = "reader"
    return sandbox.write("kubeconfig", json.dumps(config))


class Oracle:
    def __init__(self, process: Process, log: BinaryIO, recorder: Recorder) -> None:
        self._process = process
        self._log = log
        self._recorder = recorder

    def answer(self, pod: Json, keys_by_uid: dict[str, str]) -> Answer:
        """Waits for the attempt on a pod that has just become schedulable."""
        uid = pod["metadata"]["uid"]
        answer = Answer()
        for line in self._lines_about(key_of(pod)):
            if found := _SCORE.search(line):
                answer.scores.setdefault(found[1], {})[found[2]] = int(found[3])
            elif found := _TARGET.search(line):
                victims = self._recorder.candidates.pop(uid)[found[1]]["Pods"]
                answer.preemption = found[1], {keys_by_uid[victim["UID"]] for victim in victims}
            elif found := _ERROR.search(line):
                answer.error = found[1]
        answer.feasible = set(self._recorder.feasible.pop(uid, []))
        return answer

    def answer_if_tried(self, pod: Json) -> Answer:
        """For a pod that should be held back, once later ones have had their turn."""
        return Answer(set(self._recorder.feasible.pop(pod["metadata"]["uid"], [])))

    def _lines_about(self, key: str) -> Iterator[str]:
        mark = f'pod="{key}"'.encode()
        deadline = time.monotonic() + 60
        line = b""
        while True:
            line += self._log.readline()
            if not line.endswith(b"\n"):
                if self._process.popen.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{key} was not tried:\n{self._process.log()[-2000:]}")
                time.sleep(0.001)
                continue
            if mark in line:
                if _DONE in (text := line.decode()):
                    return
                yield text
            line = b""


@contextmanager
def start_oracle(
    sandbox: Sandbox, kubeconfig: Path, config: Json, recorder: Recorder
) -> Iterator[Oracle]:
    """One for each cluster: a new scheduler has listed everything before it tries any pod."""
    complete = config | _BACKOFF | {"extenders": [recorder.config()]}
    process = start_scheduler(sandbox, kubeconfig, complete, 10, _NO_RETRIES)
    try:
        with process.log_path.open("rb") as log:
            yield Oracle(process, log, recorder)
    finally:
        process.kill()
        process.log_path.unlink()
