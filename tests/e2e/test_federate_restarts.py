"""The controller keeps nothing that the hub lacks, so it may be killed at any moment."""

import random
import re
from contextlib import ExitStack, closing

import pytest

from tests.e2e import federating as f
from tests.e2e import hub as h
from tests.lab.wait import wait_for
from tests.lab.watch import Watch

KILLS_PER_STEP = 3
WRITTEN_ON_THE_HUB = "replicaschedulingpreferences|federateddeployments|kubefedclusters|events"
WRITTEN_IN_MEMBERS = "deployments|configmaps|services|namespaces"


class Assassin:
    """Kills the controller a seeded number of changes after each start."""

    def __init__(self, federation, seed, stack):
        self.federation, self.random = federation, random.Random(seed)
        self.countdown, self.kills = None, 0
        self.controller = federation.start()
        watched = [(federation.hub, kind) for kind in (f.RSP, "FederatedDeployment")]
        watched += [
            (m, k) for m in federation.members.values() for k in ("Deployment", "ConfigMap")
        ]
        for site, kind in watched:
            stack.enter_context(closing(Watch(site.api, kind, self.see)))

    def see(self, obj):
        if self.countdown and obj["metadata"]["namespace"] == self.federation.namespace:
            self.countdown -= 1
            if not self.countdown:
                self.controller.kill()

    def during(self, change, done):
        fuses = [self.random.randint(1, 5) for _ in range(KILLS_PER_STEP)]

        def revive_until_done():
            if self.controller.process.popen.poll() is not None:
                self.kills += 1
                self.federation.stop()
                self.controller = self.federation.start_standby()
                self.countdown = fuses.pop() if fuses else None
            return done()

        self.countdown = fuses.pop()
        change()
        wait_for(revive_until_done, "the step to finish", 60)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_killed_at_any_point_it_converges_and_orphans_nothing(federation, seed):
    hub, members = federation.hub, federation.members

    def runs(**counts):
        def done():
            with_settings = {name for name, m in members.items() if m.get("ConfigMap", "settings")}
            return federation.ready() == f.asked(federation) == counts and with_settings == {
                *counts
            }

        return done

    with ExitStack() as stack:
        assassin = Assassin(federation, seed, stack)
        hub.create(f.config_map(), f.configured())
        assassin.during(lambda: hub.create(f.preference(6, a=2, b=1)), runs(a=4, b=2))
        with f.no_dip(federation, 6):
            assassin.during(
                lambda: f.edit(federation, clusters=h.weights(b=2, c=1)), runs(b=4, c=2)
            )
        assassin.during(lambda: hub.delete(f.RSP, "web"), lambda: not hub.get(f.RSP, "web"))
    assert assassin.kills >= 3

    federation.stop()
    assert hub.items("FederatedDeployment") == []
    for member in members.values():
        assert member.items("Deployment") == member.items("ConfigMap") == []
    federation.wait_ready()


def writes(federation):
    """As the API servers count them, so a write that changes nothing counts too."""

    def count(site, resources, subresources):
        series = re.findall(
            rf'^apiserver_request_total\{{.*,resource="({resources})".*subresource="{subresources}"'
            r',verb="(?:APPLY|PATCH|POST|PUT|DELETE)".* (\d+)$',
            site.kubectl("get", "--raw", "/metrics"),
            re.MULTILINE,
        )
        assert series
        return series

    return [count(federation.hub, WRITTEN_ON_THE_HUB, r"\w*")] + [
        count(member, WRITTEN_IN_MEMBERS, "") for member in (federation.a, federation.b)
    ]


def test_a_settled_federation_writes_nothing_even_after_a_restart(federation):
    federation.start(rebalance_interval="200ms")
    federation.hub.create(f.config_map(), f.service(), f.configured(), f.preference(3, a=2, b=1))
    f.wait_settled(federation)
    f.wait_renewals(federation, 2)
    before = writes(federation)
    f.wait_renewals(federation, 2)
    assert writes(federation) == before

    controller = federation.start(rebalance_interval="200ms")
    wait_for(
        lambda: controller.metric("berth_workload_replicas", state="ready") == 3,
        "the new controller to see the workload",
    )
    f.wait_renewals(federation, 2)
    assert writes(federation) == before


def test_a_standby_does_nothing_until_the_leader_dies(federation):
    leader = federation.start()
    standby = federation.start_standby().wait_ready()
    f.deploy(federation, 2, a=1, b=1)
    federation.wait_ready(a=1, b=1)
    assert [c.metric("berth_federation_leader") for c in (leader, standby)] == [1, 0]
    assert standby.metric("berth_federation_writes_total") == 0

    leader.kill()
    f.edit(federation, totalReplicas=4)
    federation.wait_ready(a=2, b=2)
    assert standby.metric("berth_federation_leader") == 1
