"""Lets kube-scheduler place pods with claims one by one, and asks Berth before each."""

import json
import shutil
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from tests.differential import stage
from tests.differential.devices import DeviceScene
from tests.differential.explain import allocate, explain
from tests.differential.recorder import Recorder
from tests.differential.tally import Tally
from tests.lab import Json
from tests.lab.api import ApiError
from tests.lab.berth import write_dump
from tests.lab.devices import GATES, GatedControlPlane, results_of
from tests.lab.objects import HOST
from tests.lab.placement import node_of, refusal_of
from tests.lab.sandbox import Sandbox
from tests.lab.scheduler import start_scheduler, stock_config
from tests.lab.wait import wait_for

_PODS_PER_CLUSTER = 30
_ADMIN = {"resource.kubernetes.io/admin-access": "true"}
_NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}


def run(pods: int, seed: int, keep: Path, say: Callable[[str], None] = print) -> Tally:
    """Cluster N has the seed `seed` + N. An even one has the alpha gates on."""
    tally = Tally(expected=("claims allocated", "claims refused", "failed selectors"))
    with Sandbox() as sandbox, closing(Recorder()) as recorder:
        bench = _Bench(sandbox, recorder, tally)
        for own_seed, done in enumerate(range(0, pods, _PODS_PER_CLUSTER), seed):
            for name, difference, dump in bench.play(own_seed, min(_PODS_PER_CLUSTER, pods - done)):
                keep.mkdir(parents=True, exist_ok=True)
                saved = keep / f"claims-{own_seed}-{name}.json"
                shutil.copy(dump, saved)
                tally.differences.append(f"seed {own_seed}, {name}: {difference}. See {saved}")
                say(tally.differences[-1])
    return tally


class _Bench:
    def __init__(self, sandbox: Sandbox, recorder: Recorder, tally: Tally) -> None:
        self._sandbox = sandbox
        self._recorder = recorder
        self._counts = tally.counts
        self._plane = GatedControlPlane(sandbox)
        self._api = self._plane.api
        self._version = self._api.request("GET", "/version")["gitVersion"]
        self._namespace = self._api.patch(_NAMESPACE, {"metadata": {"labels": _ADMIN}})
        self._config = sandbox.write("config.json", json.dumps(_kube_scheduler_config()))

    def play(self, seed: int, count: int) -> list[tuple[str, str, Path]]:
        """Each pod that differs, how, and the dump that Berth was given."""
        api, gated = self._api, seed % 2 == 0
        scene = DeviceScene(seed, gated=gated)
        for obj in scene.objects:
            if obj["kind"] == "Node":
                obj["status"]["nodeInfo"] = {"kubeletVersion": self._version}
        fixed = [self._namespace, *api.create_all(scene.objects)]
        config = stock_config() | {"extenders": [self._recorder.config()]}
        flags = [GATES] if gated else []
        scheduler = start_scheduler(self._sandbox, self._plane.kubeconfig, config, 0, *flags)
        self._counts["clusters"] += 1
        found, claims = [], list[Json]()
        for i in range(count):
            shareable = [claim for claim in claims if "ownerReferences" not in claim["metadata"]]
            pod, own = scene.probe(f"probe-{i}", shareable)
            try:
                own = list(map(api.create, own))
            except ApiError as error:
                if error.status != 422:
                    raise
                continue
            before = [*fixed, *claims, *own, *api.items("Pod")]
            if difference := self._compare(pod, before):
                found.append((f"probe-{i}", difference, write_dump(self._sandbox, [*before, pod])))
            claims = list(filter(results_of, api.items("ResourceClaim")))
        scheduler.kill()
        stage.clear(api, [*scene.objects, pod, *api.items("ResourceClaim")])
        return found

    def _compare(self, pod: Json, before: list[Json]) -> str:
        uid = self._api.create(pod)["metadata"]["uid"]
        host, error = self._wait_tried(pod)
        real = set(self._recorder.feasible.pop(uid, []))
        (ours,) = explain(self._config, write_dump(self._sandbox, [*before, pod])).values()
        self._counts["pods"] += 1
        self._counts["node verdicts"] += len(ours.feasible) + len(ours.refusals)
        self._counts["claims allocated" if host else "claims refused"] += 1
        self._counts["failed selectors"] += "CEL runtime error" in error
        if not host:
            with suppress(ApiError):
                self._api.delete(pod)
        if ours.feasible != real:
            return f"kube-scheduler passes {sorted(real)}, Berth {sorted(ours.feasible)}; {error}"
        if not host:
            return ""
        theirs = sorted(
            f"{each['driver']}/{each['pool']}/{each['device']}"
            for claim in self._api.items("ResourceClaim")
            if any(consumer["uid"] == uid for consumer in claim["status"].get("reservedFor", []))
            for each in results_of(claim)
        )
        pinned = pod | {"spec": pod["spec"] | {"nodeSelector": {HOST: host}}}
        mine = allocate(write_dump(self._sandbox, [*before, pinned]))
        return "" if mine == theirs else f"on {host}, kube-scheduler takes {theirs}, Berth {mine}"

    def _wait_tried(self, pod: Json) -> tuple[str, str]:
        def outcome() -> tuple[str, str] | None:
            now = self._api.get(pod)
            error = refusal_of(now) or refusal_of(now, "SchedulerError")
            return (node_of(now), error) if node_of(now) or error else None

        return wait_for(outcome, f"{pod['metadata']['name']} to be tried")


def _kube_scheduler_config() -> Json:
    version = "kubescheduler.config.k8s.io/v1"
    return {"apiVersion": version, "kind": "KubeSchedulerConfiguration", **stock_config()}
