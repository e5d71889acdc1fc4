"""Deploys through a running federation, and reads what it reports."""

import itertools
import json
from contextlib import closing, contextmanager

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.lab.federation import SYSTEM
from tests.lab.objects import node
from tests.lab.ready_count import ReadyCount
from tests.lab.wait import wait_for

RSP = "ReplicaSchedulingPreference"
POLICY = "PropagationPolicy"
HUB_LABEL = "berth.dev/hub"
_markers = itertools.count(1)


def preference(total, name="web", kind="Deployment", *, rebalance=True, spec=None, **weights):
    clusters = h.weights(**weights)
    return h.preference(total, name, kind, clusters=clusters, rebalance=rebalance, **(spec or {}))


def deploy(federation, total, name="web", **more):
    """A Deployment that runs nothing on the hub, and its preference."""
    federation.hub.create(h.app(name, 0), preference(total, name, **more))


def edit(federation, name="web", kind=RSP, **spec):
    federation.hub.patch(kind, name, {"spec": spec})


def config_map(name="settings", **data):
    return o.obj("v1", "ConfigMap", name, data=data)


def configured(name="web", settings="settings"):
    return h.app(name, 0, volumes=[{"name": "settings", "configMap": {"name": settings}}])


def service(name="web"):
    return o.obj("v1", "Service", name, spec={"selector": {"app": name}, "ports": [{"port": 80}]})


def give_room(federation, **pods):
    """Leaves each member one node that holds so many of the builders' pods."""
    for name, count in pods.items():
        federation.members[name].set_nodes(node(f"{name}-0", cpu=f"{count}00m"))


def holds(obj, condition):
    found = obj.get("status", {}).get("conditions", [])
    return any(c["type"] == condition and c["status"] == "True" for c in found)


def wait_status(federation, check, what, name="web", kind=RSP):
    """Returns the status once it is for the latest edit and passes `check`."""

    def current():
        obj = federation.hub.get(kind, name)
        status = obj.get("status", {})
        fresh = obj and status.get("observedGeneration") == obj["metadata"]["generation"]
        return status if fresh and check(status) else None

    try:
        return wait_for(current, f"{kind} {name} to report {what}")
    except TimeoutError as error:
        error.add_note(f"its status: {federation.hub.get(kind, name).get('status')}")
        raise


def wait_settled(federation, name="web", kind=RSP):
    return wait_status(federation, lambda s: holds({"status": s}, "Ready"), "Ready", name, kind)


def wait_phase(federation, phase, name="web", kind=RSP):
    return wait_status(federation, lambda s: s.get("phase") == phase, phase, name, kind)


def problems(status, reason):
    return [p for p in status.get("problems", []) if p["reason"] == reason]


def wait_problem(federation, reason, name="web", kind=RSP):
    """Returns the problem once it is both in the status and a Warning event."""
    status = wait_status(federation, lambda s: problems(s, reason), reason, name, kind)
    assert wait_event(federation, reason, name)["type"] == "Warning"
    return problems(status, reason)[0]


def wait_event(federation, reason, name="web", namespace=None):
    def find():
        events = federation.hub.api.items("Event", namespace=namespace or federation.namespace)
        about = (e for e in events if e["involvedObject"]["name"] == name)
        return next((e for e in about if e["reason"] == reason), None)

    return wait_for(find, f"the event {reason} about {name}")


def wait_member(federation, name, condition="Ready", value=True):
    what = f"{name} to be {'' if value else 'not '}{condition}"
    wait_for(lambda: holds(federation.cluster(name), condition) == value, what)


def wait_gone(site, kind, name="web"):
    wait_for(lambda: not site.get(kind, name), f"{kind} {name} to leave {site.name}")


def wait_copy(member, kind, name="web"):
    return wait_for(lambda: member.get(kind, name), f"{kind} {name} to reach {member.name}")


def shares(status):
    return {c["name"]: c["share"] for c in status.get("clusters", []) if c.get("share")}


def copies(federation, name="web", kind="Deployment"):
    found = {n: m.get(kind, name) for n, m in federation.members.items() if m.alive}
    return {member: copy for member, copy in found.items() if copy}


def asked(federation, name="web", kind="Deployment"):
    """The count in each living member's copy."""
    return {m: copy["spec"]["replicas"] for m, copy in copies(federation, name, kind).items()}


def pod_uids(federation, app="web"):
    living = (m for m in federation.members.values() if m.alive)
    return {pod["metadata"]["uid"] for member in living for pod in member.bound(app)}


def catch_up(federation, through="a"):
    """Deploys a marker. Once that runs, the controller has acted on what came before it."""
    name = f"marker-{next(_markers)}"
    deploy(federation, 1, name, **{through: 1})
    wait_settled(federation, name)


def wait_renewals(federation, count):
    """The leader's own clock, for what it must not do when a period runs out."""
    seen = set()

    def enough():
        (lease,) = federation.hub.api.items("Lease", namespace=SYSTEM)
        seen.add(lease["spec"]["renewTime"])
        return len(seen) > count

    wait_for(enough, f"{count} renewals of the Lease")


@contextmanager
def no_dip(federation, below):
    with closing(ReadyCount(federation.members.values())) as count:
        yield
    assert count.lowest >= below


def orphans(federation, *flags):
    """As `berth prune` lists them: (cluster, kind, name)."""
    listed = json.loads(federation.berth("prune", "-ojson", *flags))["orphans"]
    return sorted((x["cluster"], x["kind"], x["object"].partition("/")[2]) for x in listed)


def removals(controller):
    """What the log says was scaled down or deleted: (cluster, kind, reason)."""
    lines = (e for e in controller.events() if e["event"] in ("deleting", "scaling down"))
    return {(e["cluster"], e["object"].split()[0], e["reason"]) for e in lines}


def taint(federation, name, effect="NoSchedule"):
    taints = [{"key": "maintenance", "effect": effect}] if effect else []
    federation.patch_cluster(name, {"spec": {"taints": taints}})


def job(name, size, gpus, mode="Indexed"):
    spec = {"parallelism": size, "completions": size, "completionMode": mode}
    return h.app(name, None, "Job", spec=spec, restartPolicy="Never", gpus=gpus)
