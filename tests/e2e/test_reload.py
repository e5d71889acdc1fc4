"""The configuration changes under a running Berth."""

import itertools
import signal

from tests.e2e import plugging as p
from tests.lab.objects import pod, with_uid
from tests.lab.wait import wait_for

serial = itertools.count()


def fitting(strategy):
    return p.config({"name": "NodeResourcesFit", "args": {"strategy": strategy}})


def winner(berth, cpu="100m"):
    return berth.extender.passing(with_uid(pod(f"p{next(serial)}", cpu=cpu)), ["a", "b"])


def reloads(berth, result):
    return berth.metric("berth_config_reloads_total", result=result)


def test_a_changed_file_is_taken_up_and_bookings_stay(sandbox, serve):
    config = sandbox.write("berth.yaml", fitting("LeastAllocated"))
    berth = serve(p.NODES, "--config", config)
    assert winner(berth, "15") == ["b"]
    assert winner(berth) == ["a"]

    # As the kubelet updates a ConfigMap.
    link = sandbox.dir / "next"
    link.symlink_to(sandbox.write("new.yaml", fitting("MostAllocated")))
    link.replace(config)
    berth.wait_event("reloaded the configuration")
    assert winner(berth) == ["b"]
    assert berth.metric("berth_bookings") == 3


def test_a_bad_file_is_logged_and_the_old_one_stays(sandbox, serve):
    config = sandbox.write("berth.yaml", fitting("MostAllocated"))
    berth = serve(p.NODES, "--config", config)
    config.write_text(fitting("Most"))
    assert 'unknown value "Most"' in berth.wait_event("kept the old configuration")["error"]
    assert winner(berth, "2") == ["a"]
    assert (reloads(berth, "ok"), reloads(berth, "error")) == (0, 1)


def test_sighup_reloads_and_a_removed_profile_is_no_longer_served(sandbox, serve):
    config = sandbox.write("berth.yaml", fitting("MostAllocated"))
    berth = serve(p.NODES, "--config", config)
    berth.process.popen.send_signal(signal.SIGHUP)
    wait_for(lambda: reloads(berth, "ok") == 1, "a reload")

    config.write_text(p.config(schedulerName="other"))
    wait_for(lambda: reloads(berth, "ok") == 2, "a second reload")
    assert winner(berth) == ["a", "b"]
