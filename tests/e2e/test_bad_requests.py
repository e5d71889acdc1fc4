"""Each bad request gets a clear error, books nothing and leaves the server answering."""

import gzip
import json
import socket

import pytest

from tests.lab.berth import Berth, write_dump
from tests.lab.extender import bind_args, filter_args, preempt_args, send
from tests.lab.objects import node, pod, with_uid
from tests.lab.sandbox import Sandbox

MIB = 1 << 20
WEB = with_uid(pod("web"))
GOOD = filter_args(WEB, ["a"])
VERBS = ["filter", "prioritize", "bind", "preempt"]


@pytest.fixture(scope="module")
def shared_berth():
    with Sandbox() as sandbox:
        yield Berth(sandbox, "-f", write_dump(sandbox, [node("a"), WEB])).wait_ready()


@pytest.fixture
def berth(shared_berth):
    booked = shared_berth.metric("berth_bookings")
    yield shared_berth
    assert shared_berth.metric("berth_bookings") <= booked
    assert shared_berth.extender.post("prioritize", GOOD).status == 200


def post(berth, verb, body, headers=None):
    if isinstance(body, dict):
        body = json.dumps(body).encode()
    return send(berth.addresses["http"], "POST", f"/{verb}", body, headers)


def assert_error(reply, status, mentions=""):
    assert reply.status == status, reply
    error = reply.json()["Error"]
    assert error
    assert mentions.lower() in error.lower()


def connect(berth):
    host, _, port = berth.addresses["http"].rpartition(":")
    return socket.create_connection((host, int(port)), timeout=30)


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize(
    "body",
    [b"", b"hello", b'{"Pod": {', b'{"Pod": "\xff"}', b"[]", b"null", b"{}", b"{} {}"],
    ids=["empty", "text", "cut short", "not UTF-8", "list", "null", "no fields", "two values"],
)
def test_a_body_that_is_not_a_request(berth, verb, body):
    assert_error(post(berth, verb, body), 400)


@pytest.mark.parametrize("verb", ["filter", "prioritize", "preempt"])
def test_no_pod(berth, verb):
    assert_error(post(berth, verb, {"Pod": None, "NodeNames": ["a"]}), 400, "Pod")


@pytest.mark.parametrize(
    ("verb", "body", "field"),
    [
        ("filter", GOOD | {"Pod": "web"}, "Pod"),
        ("filter", GOOD | {"NodeNames": "a"}, "NodeNames"),
        ("filter", GOOD | {"NodeNames": ["a", 1]}, "NodeNames"),
        ("filter", GOOD | {"NodeNames": None, "Nodes": {"items": 3}}, "items"),
        ("filter", GOOD | {"Pod": with_uid(pod("web", containers=7))}, "containers"),
        ("filter", GOOD | {"Pod": with_uid(pod("web", cpu="lots"))}, "cpu"),
        ("prioritize", GOOD | {"NodeNames": {"a": 1}}, "NodeNames"),
        ("bind", bind_args(WEB, "a") | {"PodName": 7}, "PodName"),
        ("bind", bind_args(WEB, "a") | {"Node": None}, "Node"),
        ("preempt", {"Pod": WEB, "NodeNameToMetaVictims": ["a"]}, "NodeNameToMetaVictims"),
        ("preempt", {"Pod": WEB, "NodeNameToMetaVictims": {"a": {"Pods": 1}}}, "Pods"),
    ],
)
def test_a_wrong_type_is_named(berth, verb, body, field):
    assert_error(post(berth, verb, body), 400, field)


def test_an_unknown_node_is_refused_with_a_reason(berth):
    result = berth.extender.filter(WEB, ["ghost"])
    assert (result["NodeNames"] or [], result["Error"]) == ([], "")
    assert result["FailedAndUnresolvableNodes"]["ghost"]
    assert not berth.extender.prioritize(WEB, ["ghost"]).get("ghost")
    assert berth.extender.call("preempt", preempt_args(WEB, {"ghost": []})) == {
        "NodeNameToMetaVictims": {}
    }
    assert berth.extender.bind(WEB, "ghost") != ""


def test_an_unknown_pod_is_not_bound(berth):
    assert berth.extender.bind(with_uid(pod("ghost")), "a") != ""


def nested(depth):
    return json.dumps(GOOD).encode()[:-1] + b', "Extra": ' + b"[" * depth + b"]" * depth + b"}"


@pytest.mark.parametrize("depth", [101, 1_000_000])
def test_deep_nesting(berth, depth):
    assert_error(post(berth, "filter", nested(depth)), 400)


def test_nesting_within_the_limit_is_served(berth):
    assert post(berth, "prioritize", nested(90)).status == 200


def padded(mebibytes, chunked):
    chunks = [json.dumps(GOOD).encode(), *[b" " * MIB] * mebibytes]
    return iter(chunks) if chunked else b"".join(chunks)


@pytest.mark.parametrize("chunked", [False, True], ids=["with a length", "chunked"])
def test_a_body_over_64_mib(berth, chunked):
    assert_error(post(berth, "filter", padded(65, chunked)), 413)


@pytest.mark.parametrize("chunked", [False, True], ids=["with a length", "chunked"])
def test_a_body_within_the_limit_is_served(berth, chunked):
    assert post(berth, "prioritize", padded(63, chunked)).status == 200


def test_a_length_over_the_limit_is_refused_before_the_body_is_sent(berth):
    assert_error(post(berth, "filter", None, {"Content-Length": str(65 * MIB)}), 413)


@pytest.mark.parametrize(
    "headers",
    [{"X-Long": "x" * 70_000}, {f"X-{i}": "x" for i in range(101)}],
    ids=["one long", "many short"],
)
def test_headers_over_the_limit(berth, headers):
    assert_error(post(berth, "filter", GOOD, headers), 431)


def test_a_range(berth):
    assert_error(post(berth, "filter", GOOD, {"RANGE": "bytes=0-1"}), 416)


def test_a_compressed_body(berth):
    body = gzip.compress(json.dumps(GOOD).encode())
    assert_error(post(berth, "filter", body, {"Content-Encoding": "gzip"}), 415)


def test_a_wrong_path_or_method(berth):
    assert_error(post(berth, "filtre", GOOD), 404)
    assert send(berth.addresses["http"], "GET", "/filter").status in (404, 405)


def test_a_request_that_is_not_http(berth):
    with connect(berth) as link:
        link.sendall(b"hello\r\n\r\n")
        assert link.recv(12) == b"HTTP/1.1 400"


def test_a_call_from_a_web_page(berth):
    assert_error(post(berth, "bind", bind_args(WEB, "a"), {"Origin": "null"}), 403, "web page")
