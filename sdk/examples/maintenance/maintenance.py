"""A Berth plugin that keeps pods off nodes that are about to go down for maintenance.

A node says when in its annotation example.com/maintenance-at, as 2031-01-31T02:00:00Z.
A pod may say how long it runs in example.com/runs-for-hours.

    protoc -I PREFIX/share/berth/proto --python_out=. plugin.proto
    python3 maintenance.py 127.0.0.1:9000
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

import grpc
import plugin_pb2

MAINTENANCE_AT = "example.com/maintenance-at"
RUNS_FOR = "example.com/runs-for-hours"
Result = plugin_pb2.EvaluateResponse.Result


def judge(node: Any, runs_for: float, horizon: float, now: datetime) -> Any:
    if MAINTENANCE_AT not in node.annotations:
        return Result(score=100)
    try:
        start = datetime.fromisoformat(node.annotations[MAINTENANCE_AT])
        hours_left = (start - now).total_seconds() / 3600
    except (TypeError, ValueError):
        return Result(refusal=f"the node's {MAINTENANCE_AT} is not a time with a zone")
    if hours_left < runs_for:
        return Result(refusal="the node's maintenance would cut the pod short")
    return Result(score=round(100 * min(hours_left / horizon, 1)))


def evaluate(request: Any, _context: Any) -> Any:
    horizon = dict(request.args.items()).get("horizonHours", 168)
    try:
        runs_for = max(0.0, float(request.pod.annotations.get(RUNS_FOR, "0")))
    except ValueError:
        results = [Result(refusal=f"{RUNS_FOR} must be a number")] * len(request.nodes)
    else:
        now = datetime.now(UTC)
        results = [judge(node, runs_for, horizon, now) for node in request.nodes]
    return plugin_pb2.EvaluateResponse(results=results)


def serve(address: str) -> None:
    method = grpc.unary_unary_rpc_method_handler(
        evaluate,
        plugin_pb2.EvaluateRequest.FromString,
        plugin_pb2.EvaluateResponse.SerializeToString,
    )
    server = grpc.server(
        ThreadPoolExecutor(4),
        [grpc.method_handlers_generic_handler("berth.v1.Plugin", {"Evaluate": method})],
        # The default of 4 MB is too little for thousands of nodes.
        options=[("grpc.max_receive_message_length", 64 << 20)],
    )
    server.add_insecure_port(address)
    server.start()
    print("listening on", address, flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    serve(sys.argv[1])
