"""Callers at and beyond each limit starve nobody, and memory stays under a cap."""

import http.client
import json
import re
import resource
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import grpc
import pytest

from tests.lab.extender import filter_args, send
from tests.lab.objects import node, pod, with_uid
from tests.lab.placement import node_of
from tests.lab.wait import wait_for

MIB = 1 << 20
WEB = with_uid(pod("web"))
GOOD = filter_args(WEB, ["a"])
MORE_THAN_FIT = 2200
# Under the 30 s after which a stalled request is dropped anyway.
TIME_CAP = 20
DIRECT = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
SERVING = b"\x08\x01"
HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\0\4\0\0\0\0\0"
HEAD = b"POST /filter HTTP/1.1\r\n"


@pytest.fixture(autouse=True)
def many_files():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.fixture
def berth(serve):
    return serve([node("a"), WEB])


@pytest.fixture
def crowd():
    """Opens connections that send these bytes, and then neither send nor read."""
    with ExitStack() as stack:

        def gather(address, count, sent):
            host, _, port = address.rpartition(":")
            for _ in range(count):
                link = stack.enter_context(socket.create_connection((host, int(port)), TIME_CAP))
                with suppress(ConnectionError):
                    link.sendall(sent)

        yield gather


def peak_mebibytes(berth):
    status = Path(f"/proc/{berth.process.popen.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) // 1024


def assert_serves(berth, memory_cap=768):
    with closing(http.client.HTTPConnection(berth.addresses["http"], timeout=TIME_CAP)) as link:
        link.request("POST", "/filter", json.dumps(GOOD))
        assert json.load(link.getresponse())["NodeNames"] == ["a"]
    assert berth.ready()
    assert peak_mebibytes(berth) < memory_cap


def check_health(channel):
    return channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=TIME_CAP)


def is_healthy_over_grpc(berth):
    with grpc.insecure_channel(berth.addresses["grpc"], DIRECT) as channel:
        return check_health(channel) == SERVING


def announcing(length):
    return HEAD + b"Content-Length: %d\r\n\r\n" % length


def post(berth, body):
    return send(berth.addresses["http"], "POST", "/filter", body)


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        HEAD + b"Content-Le",
        announcing(100) + b"{",
        announcing(MIB) + b" " * 100_000,
        HEAD + b"a:b\r\n" * 3000,
        HEAD + b"Range: bytes=" + b"1-2," * 2000 + b"1-2\r\nContent-Length: 9\r\n\r\n",
    ],
    ids=["idle", "in the headers", "in the body", "far into it", "many headers", "many ranges"],
)
def test_more_stalled_callers_than_there_are_places(berth, crowd, sent):
    crowd(berth.addresses["http"], MORE_THAN_FIT, sent)
    assert_serves(berth)


@pytest.mark.parametrize("listener", ["grpc", "metrics"])
def test_idle_callers_on_the_other_ports(berth, crowd, listener):
    crowd(berth.addresses[listener], MORE_THAN_FIT, b"")
    assert_serves(berth)


@pytest.mark.parametrize(
    "listeners", [["http"], ["metrics"], ["grpc"], ["http", "metrics", "grpc"]], ids="+".join
)
def test_no_port_takes_all_the_descriptors(berth, crowd, listeners):
    resource.prlimit(berth.process.popen.pid, resource.RLIMIT_NOFILE, (1024, 1024))
    for listener in listeners:
        crowd(berth.addresses[listener], 1100, b"")
    assert is_healthy_over_grpc(berth)
    assert_serves(berth)


@pytest.mark.parametrize("sent", [b"", HTTP2_PREFACE], ids=["mute", "after the preface"])
def test_a_grpc_caller_gets_past_three_times_as_many_as_fit(berth, crowd, sent):
    crowd(berth.addresses["grpc"], 6000, sent)
    assert is_healthy_over_grpc(berth)
    assert_serves(berth)


@pytest.mark.parametrize(
    ("sent", "talks"), [(b"", False), (HTTP2_PREFACE, True)], ids=["mute", "after the preface"]
)
def test_a_grpc_call_outlasts_quieter_callers_who_came_later(berth, crowd, sent, talks):
    resource.prlimit(berth.process.popen.pid, resource.RLIMIT_NOFILE, (1024, 1024))
    with grpc.insecure_channel(berth.addresses["grpc"], DIRECT) as channel:
        watch = channel.unary_stream("/grpc.health.v1.Health/Watch")(b"")
        assert next(watch) == SERVING
        for _ in range(12):
            crowd(berth.addresses["grpc"], 50, sent)
            assert is_healthy_over_grpc(berth)  # So the crowd before it has been accepted.
            if talks:
                assert check_health(channel) == SERVING
        assert watch.is_active()


def test_a_request_that_never_ends_is_given_up(berth):
    with closing(http.client.HTTPConnection(berth.addresses["http"], timeout=90)) as link:
        link.request("POST", "/filter", b"{", {"Content-Length": "100"})
        assert link.getresponse().status == 408
    assert_serves(berth)


def test_more_grpc_calls_at_once_than_are_allowed(berth):
    done = threading.Event()

    def silence():
        done.wait()
        yield from ()

    with ExitStack() as stack:
        calls = []
        for _ in range(4):
            channel = stack.enter_context(grpc.insecure_channel(berth.addresses["grpc"], DIRECT))
            calls += [channel.stream_stream(REFLECTION)(silence()) for _ in range(50)]
        stack.callback(done.set)
        wait_for(lambda: sum(call.done() for call in calls) >= 200 - 66, "the surplus to end")
        assert {c.code().name for c in calls if c.done()} == {"RESOURCE_EXHAUSTED"}
        assert_serves(berth, memory_cap=128)


def test_large_bodies_that_stall_near_their_end(berth, crowd):
    crowd(berth.addresses["http"], 16, announcing(64 * MIB) + b" " * 63 * MIB)
    assert_serves(berth)


def test_large_replies_that_are_never_read(berth, crowd):
    body = json.dumps(filter_args(WEB, [f"{i:0250}" for i in range(40_000)])).encode()
    crowd(berth.addresses["http"], 48, announcing(len(body)) + body)
    assert_serves(berth)


def test_large_bodies_at_once_are_served_or_turned_away(berth):
    body = json.dumps(GOOD).encode() + b" " * 60 * MIB

    def status(_):
        with suppress(ConnectionError):
            return post(berth, body).status

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(status, range(16))) <= {200, 503, None}
    assert status(0) == 200
    assert_serves(berth)


def with_tolerations(count):
    return json.dumps(GOOD).replace('"spec": {', f'"spec": {{"tolerations": [{"{}," * count}{{}}],')


def test_the_most_json_values(berth):
    assert post(berth, with_tolerations(2_490_000).encode()).status == 200
    assert (
        "5000000 JSON values" in post(berth, with_tolerations(20_000_000).encode()).json()["Error"]
    )
    assert_serves(berth)


def test_the_most_nodes(berth):
    names = [f"node-{i}" for i in range(200_001)]
    assert len(berth.extender.filter(WEB, names[1:])["FailedAndUnresolvableNodes"]) == 200_000
    refused = berth.extender.post("filter", filter_args(WEB, names))
    assert refused.json() == {"Error": "NodeNames: is over the limit of 200000 nodes"}
    assert_serves(berth)


def test_the_deepest_nesting_in_the_largest_body(berth):
    assert post(berth, b"[" * 64 * MIB).status == 400
    assert post(berth, b"[" * 4_000_000).status == 400
    assert_serves(berth)


@pytest.mark.parametrize(
    ("size", "compression", "code"),
    [(4 * MIB + 1, "NoCompression", "RESOURCE_EXHAUSTED"), (256 * MIB, "Gzip", "UNIMPLEMENTED")],
    ids=["large", "compressed"],
)
def test_a_grpc_message_over_the_limit(berth, size, compression, code):
    with grpc.insecure_channel(berth.addresses["grpc"], DIRECT) as channel:
        call = channel.unary_unary("/berth.v1.Extender/Filter")
        with pytest.raises(grpc.RpcError) as refused:
            call(bytes(size), timeout=TIME_CAP, compression=grpc.Compression[compression])
    assert refused.value.code().name == code
    assert_serves(berth, memory_cap=128)


def test_kube_scheduler_binds_while_every_place_is_taken(api, schedule, crowd):
    api.create(node("a"))
    berth = schedule("decide")
    for name in ("first", "second"):
        crowd(berth.addresses["http"], MORE_THAN_FIT, b"")
        created = api.create(pod(name))
        wait_for(lambda created=created: node_of(api.get(created)), f"{name} to be bound")
