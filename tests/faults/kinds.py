"""The faults. Each waits for proof that it struck, ends, and returns that proof in words."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from random import Random

from tests.faults.relay import Action, Rule
from tests.faults.replica import BOOKING_TTL_SECONDS, Replica
from tests.faults.rig import Rig
from tests.lab.api import collection
from tests.lab.berth import Berth
from tests.lab.extender import send
from tests.lab.wait import wait_for

BIND = "^POST /bind"  # From kube-scheduler to Berth.
BINDING = "^POST .*/binding$"  # From Berth to the API server.
POD_READ = "^GET .*/pods/"
POD_WATCH = r"^GET /api/v1/pods\?.*watch="
ANY_WATCH = "^GET .*watch="
_GPU_BINDING = "^POST .*/gpu-.*/binding$"
_LAST_MEMBERS_BINDING = "^POST .*/(job|urgent)-.*-1/binding$"
_LAST_EVICTION = "^POST .*-1/eviction$"
_PATIENCE = 120


def _next_binder(rig: Rig) -> Replica:
    with rig.rules.apply(Action.HOLD, BINDING) as hold:
        return rig.replica_at(hold.wait_caught())


def _lease_holder(rig: Rig) -> str:
    lease = rig.api.request("GET", f"{collection('Lease', 'kube-system')}/berth-scheduler")
    return str(lease["spec"].get("holderIdentity", ""))


def _watch_failures(berth: Berth, kind: str, containing: str = "") -> int:
    return sum(
        e["event"] == "watch failed" and e["kind"] == kind and containing in e["error"]
        for e in berth.events()
    )


def _await_watch_failure(rig: Rig, kind: str, containing: str = "") -> Callable[[], object]:
    """Returns a function that waits until every Berth has logged another."""
    counts = {r.berth: _watch_failures(r.berth, kind, containing) for r in rig.replicas}
    return lambda: wait_for(
        lambda: all(_watch_failures(b, kind, containing) > n for b, n in counts.items()),
        f"each Berth to log a failed watch on {kind} {containing}",
        _PATIENCE,
    )


def _wait_success_lost(rule: Rule, succeeded: Callable[[dict[str, object]], bool]) -> None:
    wait_for(
        lambda: any(succeeded(json.loads(catch.reply)) for catch in rule.caught),
        f"a success of {rule.pattern} to be lost",
        _PATIENCE,
    )


def kill_berth(rig: Rig, random: Random) -> str:
    with ExitStack() as outage:
        with rig.rules.apply(Action.HOLD, BINDING) as hold:
            replica = rig.replica_at(hold.wait_caught())
            outage.enter_context(replica.unsupervised())
            replica.berth.kill()
        time.sleep(random.uniform(0, 2))
    return f"killed with {len(hold.caught)} Bindings on their way"


def kill_scheduler(rig: Rig, _: Random) -> str:
    # Berth has booked the pod, and is never asked to bind it.
    with rig.rules.apply(Action.DROP, BIND) as drop:
        replica = rig.replica_at(drop.wait_caught())
        holder = _lease_holder(rig)
        replica.scheduler.kill()
    wait_for(lambda: _lease_holder(rig) not in (holder, ""), "another leader", _PATIENCE)
    return "killed between Filter and Bind; the lease changed hands"


def fail_over(rig: Rig, random: Random) -> str:
    graceful = random.random() < 0.5
    with ExitStack() as outage:
        with rig.rules.apply(Action.HOLD, BINDING) as hold:
            leader = rig.replica_at(hold.wait_caught())
            outage.enter_context(leader.unsupervised())
            processes = [leader.scheduler.popen, leader.berth.process.popen]
            for process in processes:
                (process.terminate if graceful else process.kill)()
        for process in processes:
            process.wait(_PATIENCE)
        wait_for(lambda: _next_binder(rig) is not leader, "the other replica to bind", _PATIENCE)
    return f"{'SIGTERM' if graceful else 'SIGKILL'} to the leader; the other replica binds"


def kill_api_server(rig: Rig, random: Random) -> str:
    wait_noticed = _await_watch_failure(rig, "Pod")
    _next_binder(rig)
    # Before the Binding is stored, or before its reply, or after.
    time.sleep(random.uniform(0, 0.02))
    rig.plane.api_server.kill()
    wait_noticed()
    time.sleep(random.uniform(0, 5))
    rig.plane.start_api_server()
    return "killed as a Binding was sent; each Berth lost its watch"


def compact_etcd(rig: Rig, random: Random) -> str:
    wait_gone = _await_watch_failure(rig, "Pod", "answered 410")
    with rig.rules.apply(Action.DROP, POD_WATCH):
        wait_cut = _await_watch_failure(rig, "Pod")
        with rig.rules.apply(Action.CUT, POD_WATCH):
            wait_cut()
        missed = rig.stream.made["pods"] + random.randint(3, 8)
        wait_for(lambda: rig.stream.made["pods"] >= missed, "more pods", _PATIENCE)
        revision = rig.api.request("GET", collection("Pod"))["metadata"]["resourceVersion"]
        etcd, body = rig.plane.etcd.removeprefix("http://"), json.dumps({"revision": revision})
        reply = send(etcd, "POST", "/v3/kv/compaction", body.encode())
        if reply.status != 200:
            raise RuntimeError(f"etcd would not compact: {reply}")
    wait_gone()
    return f"compacted to {revision}; the API server answered each Berth with 410"


def stall_watches(rig: Rig, random: Random) -> str:
    with rig.rules.apply(Action.STALL, POD_WATCH) as pods, rig.rules.apply(Action.STALL, ANY_WATCH):
        pods.wait_caught(len(rig.replicas))
        if long := random.random() < 0.25:
            berths = [replica.berth for replica in rig.replicas]
            wait_for(lambda: not any(map(Berth.ready, berths)), "unreadiness", _PATIENCE)
        else:
            time.sleep(random.uniform(1, 2 * BOOKING_TTL_SECONDS))
    return f"{len(pods.caught)} watches on pods stalled{', until no Berth was ready' * long}"


def cut_watches(rig: Rig, random: Random) -> str:
    wait_noticed = _await_watch_failure(rig, "Pod")
    with rig.rules.apply(Action.CUT, ANY_WATCH) as cut:
        cut.wait_caught(random.randint(2, 8))
        wait_noticed()
    return f"{len(cut.caught)} watches cut"


def throttle(rig: Rig, random: Random) -> str:
    with (
        rig.rules.apply(Action.THROTTLE, BINDING) as bindings,
        rig.rules.apply(Action.THROTTLE, POD_WATCH) as watches,
        rig.rules.apply(Action.THROTTLE, "^(GET|PATCH) /api") as others,
    ):
        bindings.wait_caught(random.randint(1, 6))
        with rig.rules.apply(Action.CUT, POD_WATCH):
            watches.wait_caught(2)
    counts = (len(rule.caught) for rule in (bindings, watches, others))
    return "429 to {} Bindings, {} watches on pods and {} other requests".format(*counts)


def lose_berths_reply(rig: Rig, random: Random) -> str:
    with rig.rules.apply(Action.LOSE_REPLY, BIND) as lost:
        lost.wait_caught(random.randint(1, 4))
        _wait_success_lost(lost, lambda reply: reply["Error"] == "")
    return f"{len(lost.caught)} replies lost, a success among them"


def lose_api_servers_reply(rig: Rig, random: Random) -> str:
    with rig.rules.apply(Action.LOSE_REPLY, BINDING) as lost:
        lost.wait_caught(random.randint(1, 4))
        _wait_success_lost(lost, lambda reply: reply["code"] == 201)
    return f"{len(lost.caught)} replies lost, a 201 among them"


def lose_reply_and_sight(rig: Rig, random: Random) -> str:
    """Berth cannot learn whether it bound a pod, for longer than a booking lasts."""
    with ExitStack() as blindness:
        with rig.rules.apply(Action.HOLD, _GPU_BINDING) as hold:
            path = f"^{hold.wait_caught().request}$"
            blindness.enter_context(rig.rules.apply(Action.STALL, POD_WATCH))
            reads = blindness.enter_context(rig.rules.apply(Action.DROP, POD_READ))
            lost = blindness.enter_context(rig.rules.apply(Action.LOSE_REPLY, path))
        lost.wait_caught()
        reads.wait_caught()
        time.sleep(BOOKING_TTL_SECONDS + random.uniform(1, 3))
    code = json.loads(lost.caught[0].reply)["code"]
    return f"a {code} lost, the watch stalled and {len(reads.caught)} reads dropped"


def _kill_berth_at(rig: Rig, request: str) -> None:
    """The request never arrives."""
    with (
        rig.rules.apply(Action.DROP, request),
        ExitStack() as outage,
        rig.rules.apply(Action.HOLD, request) as hold,
    ):
        replica = rig.replica_at(hold.wait_caught())
        outage.enter_context(replica.unsupervised())
        replica.berth.kill()


def kill_in_mid_group(rig: Rig, _: Random) -> str:
    _kill_berth_at(rig, _LAST_MEMBERS_BINDING)
    return "killed with a job's last Binding unsent"


def kill_in_mid_eviction(rig: Rig, _: Random) -> str:
    _kill_berth_at(rig, _LAST_EVICTION)
    return "killed with one of a job's two pods evicted"


def lose_evictions_reply(rig: Rig, _: Random) -> str:
    with rig.rules.apply(Action.LOSE_REPLY, "^POST .*/eviction$") as lost:
        _wait_success_lost(lost, lambda reply: reply["code"] == 201)
    return f"{len(lost.caught)} replies lost, a 201 among them"


Fault = Callable[[Rig, Random], str]

FAULTS: dict[str, Fault] = {
    fault.__name__: fault
    for fault in (
        kill_berth,
        kill_scheduler,
        fail_over,
        kill_api_server,
        compact_etcd,
        stall_watches,
        cut_watches,
        throttle,
        lose_berths_reply,
        lose_api_servers_reply,
        lose_reply_and_sight,
        kill_in_mid_group,
        kill_in_mid_eviction,
        lose_evictions_reply,
    )
}
