"""Asks Berth."""

import json
import subprocess
from pathlib import Path

from tests.differential.answer import Answer
from tests.lab import Json
from tests.lab.berth import binary


def _berth(*arguments: str | Path) -> str:
    done = subprocess.run([binary(), *arguments], capture_output=True, text=True, timeout=120)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"berth {arguments[0]} exited with {done.returncode}: {done.stderr}")
    return done.stdout


def snapshot(*flags: str | Path) -> str:
    return _berth("snapshot", *flags)


def explain(config: Path, *dumps: Path) -> dict[str, Answer]:
    """For every unbound pod, by namespace/name."""
    files = [f"-f{dump}" for dump in dumps]
    reply = json.loads(_berth("explain", *files, "--scheduler-config", config, "-o", "json"))
    return {entry["pod"]: _answer(entry) for entry in reply["pods"]}


def allocate(dump: Path) -> list[str]:
    """The devices that the one unbound pod gets, in order."""
    placed = json.loads(_berth("simulate", "-f", dump, "-o", "json"))["placed"]
    return sorted(device for pod in placed for device in pod["devices"])


def _answer(entry: Json) -> Answer:
    answer = Answer()
    for node in entry["nodes"]:
        name = node["name"]
        if node["feasible"]:
            answer.feasible.add(name)
            for plugin, score in node["scores"].items():
                answer.scores.setdefault(plugin, {})[name] = score
        else:
            answer.refusals[name] = {reason["plugin"] for reason in node["reasons"]}
    if preemption := entry.get("preemption"):
        answer.preemption = preemption["node"], set(preemption["victims"])
    return answer
