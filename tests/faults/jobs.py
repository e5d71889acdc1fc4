"""Jobs of two pods that start together, on four nodes of their own. At times one is urgent.

Each pod takes a node, so an urgent job never needs more than two victims. Only Berth evicts, so a
pod that is terminating is its victim.
"""

from collections import defaultdict
from collections.abc import Callable
from random import Random

from tests.faults import Violation
from tests.faults.audit import JOB, Listing, label_of, name_of
from tests.lab import Json
from tests.lab.api import Api
from tests.lab.groups import TOGETHER
from tests.lab.objects import node, pod, priority_class
from tests.lab.placement import node_of

POOL = "jobs"
_NODES, _SIZE = 4, 2
_ORDINARY_JOBS = 3  # One more than fit.


def _by_job(listing: Listing) -> dict[str, list[Json]]:
    jobs = defaultdict(list)
    for each in listing.pods:
        if job := label_of(each, JOB):
            jobs[job].append(each)
    return jobs


def _is_victim(member: Json) -> bool:
    return "deletionTimestamp" in member["metadata"]


class Jobs:
    def __init__(self, api: Api, random: Random, add_pod: Callable[[Json, str], None]) -> None:
        self._api, self._random, self._add_pod = api, random, add_pod
        self._urgent = ""
        self._victims: set[str] = set()  # Of the urgent job.
        self._preempted: set[str] = set()  # Jobs.
        self._in_doubt: set[str] = set()  # An outage cut their creation or deletion short.
        self.evictions = 0
        api.create(priority_class("urgent", 1000))
        api.create_all(node(f"jobs-{i}", gpus=8, labels={"pool": POOL}) for i in range(_NODES))
        for _ in range(_ORDINARY_JOBS):
            self._submit("job")

    def reap(self, listing: Listing) -> None:
        """Does the kubelet's part for the victims, and raises Violation for a needless one."""
        for job, members in _by_job(listing).items():
            for victim in filter(_is_victim, members):
                self.evictions += name_of(victim) not in self._victims
                self._victims.add(name_of(victim))
                self._preempted.add(job)
                if len(self._victims) > (_SIZE if self._urgent else 0) or job == self._urgent:
                    raise Violation(f"needless victims among {sorted(self._victims)}")
                self._api.delete(victim)
            # What is left of a victim job is its controller's to delete, but not a pod that runs.
            if job in self._in_doubt or (job in self._preempted and not any(map(node_of, members))):
                self._delete(job, members)

    def step(self, listing: Listing) -> None:
        jobs = {j: pods for j, pods in _by_job(listing).items() if j not in self._preempted}
        running = sorted(
            j for j, pods in jobs.items() if sum(map(bool, map(node_of, pods))) == _SIZE
        )
        if self._in_doubt & jobs.keys():
            return
        if self._urgent in running:
            self._delete(self._urgent, jobs[self._urgent])
            self._urgent = ""
            self._victims.clear()
        elif self._urgent in jobs:
            return
        elif len(jobs) < _ORDINARY_JOBS:
            self._submit("job")
        elif running and self._random.random() < 0.4:
            self._delete(running[0], jobs[running[0]])
        else:
            self._submit("urgent", priorityClassName="urgent")

    def unsettled(self, listing: Listing) -> list[str]:
        free = _NODES - sum(bool(node_of(p)) for p in listing.pods if label_of(p, JOB))
        found = []
        for job, members in _by_job(listing).items():
            bound = sum(bool(node_of(member)) for member in members)
            if job in self._preempted or job in self._in_doubt:
                found.append(f"{job} is left in part")
            elif 0 < bound < _SIZE:
                found.append(f"{job} is partly started")
            elif bound == 0 and (free >= _SIZE or job == self._urgent):
                found.append(f"{job} waits, but could start")
        return found

    def _submit(self, kind: str, **spec: object) -> None:
        job = f"{kind}-{self._random.getrandbits(48):012x}"
        if kind == "urgent":
            self._urgent = job
            self._victims.clear()
        annotations = TOGETHER | {"kueue.x-k8s.io/pod-group-total-count": str(_SIZE)}
        # No nodes are reserved behind a service, so that a settled Berth has no bookings.
        owner: Json = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": job, "uid": job}
        self._in_doubt.add(job)
        for index in range(_SIZE):
            member = pod(f"{job}-{index}", gpus=8, labels={JOB: job}, annotations=annotations)
            member["spec"].update(spec, schedulerName="berth-gpu")
            member["metadata"]["ownerReferences"] = [dict(owner, controller=True)]
            self._add_pod(member, POOL)
        self._in_doubt.remove(job)

    def _delete(self, job: str, members: list[Json]) -> None:
        self._in_doubt.add(job)
        for member in members:
            if not _is_victim(member):
                self._api.delete(member)
        self._in_doubt.remove(job)
