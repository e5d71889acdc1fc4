"""Plays scenes on one control plane, and compares the two sides' answers."""

import json
import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from tests.differential import stage
from tests.differential.answer import Answer, differences
from tests.differential.explain import explain, snapshot
from tests.differential.oracle import key_of, read_only_kubeconfig, start_oracle
from tests.differential.profiles import checks_ports
from tests.differential.recorder import Recorder
from tests.differential.scene import Scene, random_scene
from tests.differential.tally import Tally
from tests.differential.vocabulary import fixtures
from tests.lab import Json
from tests.lab.berth import write_dump
from tests.lab.control_plane import ControlPlane
from tests.lab.sandbox import Sandbox


def run(
    pods: int, seed: int, per_cluster: int, keep: Path, say: Callable[[str], None] = print
) -> Tally:
    """Cluster N has the seed `seed` + N. The files of one that differs go under `keep`."""
    tally = Tally()
    with Sandbox() as sandbox, closing(Recorder()) as recorder:
        bench = _Bench(sandbox, recorder)
        for own_seed, done in enumerate(range(0, pods, per_cluster), seed):
            count = min(per_cluster, pods - done)
            scene = random_scene(own_seed, count)
            real, files = bench.ask_scheduler(scene, cut_probes=own_seed % 2 == 0)
            ours = explain(*files)
            tally.counts["clusters"] += 1
            known = len(tally.differences)
            for key, answer in real.items():
                tally.add(answer, ours[key])
                if found := list(differences(answer, ours[key])):
                    tally.differences.append("\n  ".join([f"seed {own_seed}, {key}:", *found]))
            if len(tally.differences) > known:
                folder = _save(files, keep / f"seed-{own_seed}")
                say("\n".join(tally.differences[known:]))
                say(f"Saved in {folder}. To repeat: --seed {own_seed} --pods {count}")
    return tally


def _save(files: tuple[Path, Path, Path], folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for file, name in zip(files, ("scheduler-config", "cluster", "probes"), strict=True):
        shutil.copy(file, folder / f"{name}.json")
    return folder


def _is_gated(pod: Json) -> bool:
    return "schedulingGates" in pod["spec"]


def _comes_early(pod: Json) -> bool:
    """An ephemeral claim names its pod's UID, so the pod waits behind a gate until its turn."""
    return _is_gated(pod) or any("ephemeral" in v for v in pod["spec"].get("volumes", []))


def _gated(pod: Json) -> Json:
    return pod | {"spec": {"schedulingGates": [{"name": "example.com/turn"}], **pod["spec"]}}


def _in_turn(scene: Scene) -> list[Json]:
    """Gated probes come last. Before them come those that may land on a host port that is taken:
    when kube-scheduler forgets one, it forgets the port of the running pod too."""

    def turn(pod: Json) -> tuple[bool, bool]:
        return _is_gated(pod), not checks_ports(scene.config, pod["spec"]["schedulerName"])

    return sorted(scene.probes, key=turn)


class _Bench:
    def __init__(self, sandbox: Sandbox, recorder: Recorder) -> None:
        self._sandbox = sandbox
        self._recorder = recorder
        plane = ControlPlane(sandbox)
        self._api = plane.api
        self._api.create_all(fixtures())
        self._kubeconfig = read_only_kubeconfig(sandbox, plane)

    def ask_scheduler(
        self, scene: Scene, *, cut_probes: bool
    ) -> tuple[dict[str, Answer], tuple[Path, Path, Path]]:
        """Its answers, and for Berth the configuration, the cluster and the probes."""
        early = [_gated(pod) for pod in scene.probes if _comes_early(pod)]
        stored = stage.put(self._api, [*scene.objects, *early])
        cluster = self._sandbox.write("cluster.json", snapshot("--kubeconfig", self._kubeconfig))
        answers, probes = self._probe(scene, [obj for obj in stored if obj["kind"] == "Pod"])
        stage.clear(self._api, scene.objects)
        dump = write_dump(self._sandbox, probes)
        if cut_probes:
            dump.write_text(snapshot("-f", dump))
        config = self._sandbox.write("config.json", json.dumps(scene.config))
        return answers, (config, cluster, dump)

    def _probe(self, scene: Scene, pods: list[Json]) -> tuple[dict[str, Answer], list[Json]]:
        api = self._api
        keys_by_uid = {pod["metadata"]["uid"]: key_of(pod) for pod in pods}
        answers = {}
        probes = []
        with start_oracle(self._sandbox, self._kubeconfig, scene.config, self._recorder) as oracle:
            for wanted in _in_turn(scene):
                if _is_gated(wanted):
                    pod = api.get(wanted)
                    answer = oracle.answer_if_tried(pod)
                else:
                    ungate = {"spec": {"schedulingGates": None}}
                    pod = api.patch(wanted, ungate) if _comes_early(wanted) else api.create(wanted)
                    answer = oracle.answer(pod, keys_by_uid)
                if answer.preemption:
                    # It is nominated if its victims were terminating already.
                    api.delete(pod)
                answers[key_of(pod)] = answer
                probes.append(pod)
        return answers, probes
