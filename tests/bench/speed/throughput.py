"""The pods that kube-scheduler binds in a second, alone and with an extender."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

from tests.bench.speed import synthetic
from tests.bench.speed.pairs import Figure, Side, ratios, take_turns
from tests.bench.speed.testbed import Etcd, arrivals, cpu_seconds, guests, native
from tests.lab import Json
from tests.lab.berth import Berth
from tests.lab.control_plane import ControlPlane
from tests.lab.objects import pod
from tests.lab.sandbox import Sandbox
from tests.lab.scheduler import shipped_config, start_scheduler
from tests.lab.wait import wait_for

EVERY_NODE = {"percentageOfNodesToScore": 100}
Wiring = Callable[[], Json]
Sides = dict[str, tuple[Wiring, list[Json]]]


class Race:
    """Every side has the profile `berth`, which without Berth is kube-scheduler's default one."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self.costs: dict[str, list[float]] = defaultdict(list)

    @cached_property
    def _plane(self) -> ControlPlane:
        plane = ControlPlane(self._sandbox)
        Etcd(plane).put(synthetic.nodes())
        return plane

    def alone(self) -> Json:
        return shipped_config() | {"extenders": []}

    def berth(self, mode: str = "decide") -> Json:
        flags = "--kubeconfig", self._plane.kubeconfig, "--mode", mode
        return shipped_config(Berth(self._sandbox, *flags).wait_ready().url)

    def without_bind(self) -> Json:
        config = self.berth()
        config["extenders"][0]["bindVerb"] = ""
        return config

    def idle(self, mode: str = "decide") -> Json:
        process = self._sandbox.spawn(native("idle_extender"), mode)
        address = process.wait_until(lambda: process.log().strip(), "to listen")
        return shipped_config(f"http://{address}", bindVerb="", preemptVerb="")

    def rate(self, name: str, wiring: Wiring, pods: list[Json], setting: Json) -> float:
        """The pods all wait before the scheduler starts. The first tenth warm it up."""
        plane, etcd = self._plane, Etcd(self._plane)
        etcd.put(each | {"status": {"phase": "Pending"}} for each in pods)
        # The server closes a watch that this burst floods, so its cache must have had it first.
        last = pods[-1]["metadata"]["name"]
        cached = f"/api/v1/pods?resourceVersion=0&fieldSelector=metadata.name={last}"
        wait_for(lambda: bool(plane.api.request("GET", cached)["items"]), "the pods to be cached")
        binds = arrivals(plane.api, "/api/v1/pods", "spec.nodeName!=")
        with guests(self._sandbox), binds as times:
            start_scheduler(self._sandbox, plane.kubeconfig, wiring() | setting, 0)
            warm = len(pods) // 10
            *_, began = itertools.islice(times, warm)
            before = cpu_seconds(self._sandbox)
            *_, ended = itertools.islice(times, len(pods) - warm)
            for program, seconds in cpu_seconds(self._sandbox).items():
                cost = 1000 * (seconds - before[program]) / (len(pods) - warm)
                self.costs[f"{name}, CPU of {program}"].append(cost)
        etcd.clear("pods")
        return (len(pods) - warm) / (ended - began)

    def side(self, name: str, wiring: Wiring, pods: Iterable[Json], setting: Json) -> Side:
        return partial(self.rate, name, wiring, list(pods), setting)

    def run(self, work: str, sides: Sides, setting: Json, rounds: int) -> Iterator[Figure]:
        """Compares each side with the first."""
        made = {name: self.side(f"{work}, {name}", *side, setting) for name, side in sides.items()}
        rates = take_turns(made, rounds)
        first, *others = rates
        yield from (Figure(f"{work}, {name}", rates[name], " pods/s") for name in rates)
        for name in others:
            yield Figure(f"{work}, {name} / {first}", ratios(rates[name], rates[first]), "x")
        if "limit" in rates:
            yield Figure(f"{work}, Berth / limit", ratios(rates["Berth"], rates["limit"]), "x")
        yield from (Figure(name, costs, " ms a pod") for name, costs in self.costs.items())
        self.costs.clear()


def _plain(count: int) -> list[Json]:
    return [pod(f"plain-{i}") for i in range(count)]


def run(sandbox: Sandbox, rounds: int) -> Iterator[Figure]:
    race = Race(sandbox)
    deciders: dict[str, Wiring] = {"alone": race.alone, "Berth": race.berth, "limit": race.idle}
    sides: Sides = {name: (wiring, _plain(300)) for name, wiring in deciders.items()}
    yield from race.run("every node", sides, EVERY_NODE, rounds)

    deciders["Berth without Bind"] = race.without_bind
    sides = {name: (w, synthetic.spread_by_berth(800, "berth")) for name, w in deciders.items()}
    sides["alone"] = (
        race.alone,
        synthetic.replicas("web", 500, "berth", synthetic.spread_over_zones),
    )
    yield from race.run("zone spread", sides, {}, rounds)

    sides = {name: (wiring, _plain(800)) for name, wiring in deciders.items()}
    yield from race.run("plain pods", sides, {}, rounds)

    advisers = {"idle": partial(race.idle, "advise"), "Berth": partial(race.berth, "advise")}
    yield from race.run("advise", {k: (w, _plain(600)) for k, w in advisers.items()}, {}, rounds)
