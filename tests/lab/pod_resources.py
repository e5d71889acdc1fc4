"""A kubelet's pod-resources service: `pod_resources.py SOCKET FILE`.

FILE holds {pod: [{resource: [device ID]}, one for each container]}, and is read at each call. The
messages are encoded here, so that a wrong field number in Berth's copy of the proto would show.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc


def field(number: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    head, size = [number << 3 | 2], len(body)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + body


def container(devices: dict[str, list[str]]) -> bytes:
    # As the kubelet does, one entry for each device, with its NUMA node.
    entries = [
        field(2, field(1, resource.encode()), field(2, device.encode()), field(3, field(1)))
        for resource, ids in devices.items()
        for device in ids
    ]
    return field(3, field(1, b"main"), *entries)


def listing(path: Path) -> bytes:
    return b"".join(
        field(1, field(1, name.encode()), field(2, b"default"), *map(container, containers))
        for name, containers in json.loads(path.read_text()).items()
    )


def main(socket: str, path: str) -> None:
    methods = {"List": grpc.unary_unary_rpc_method_handler(lambda *_: listing(Path(path)))}
    handler = grpc.method_handlers_generic_handler("v1.PodResourcesLister", methods)
    server = grpc.server(ThreadPoolExecutor(2), [handler])
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    print("serving", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main(*sys.argv[1:])
