"""Stands in for a device plugin that serves nvidia.com/gpu. It prefers the last free GPUs."""

import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import device_plugin_pb2 as pb
import grpc
from serving import serving, unary

FOLDER = "/var/lib/kubelet/device-plugins"
OPTIONS = pb.Options(get_preferred_allocation_available=True)
# From UUID to minor number, in nvidia-smi's order.
MINORS: dict[str, int] = json.loads(Path("/lab/gpus.json").read_text())


def list_and_watch(_: bytes, context: Any) -> Iterator[bytes]:
    ended = threading.Event()
    context.add_callback(ended.set)
    devices = [{"id": uuid, "health": "Healthy"} for uuid in MINORS]
    yield pb.ListAndWatchResponse(devices=devices).SerializeToString()
    ended.wait()


def prefer(request: Any) -> Any:
    picks = pb.Picks()
    for container in request.containers:
        free = [uuid for uuid in MINORS if uuid in container.available_ids]
        picks.containers.add(ids=free[-container.size :])
    return picks


def allocate(picks: Any) -> Any:
    response = pb.AllocateResponse()
    for container in picks.containers:
        devices = response.containers.add().devices
        for uuid in container.ids:
            path = f"/dev/nvidia{MINORS[uuid]}"
            devices.add(container_path=path, host_path=path, permissions="rw")
    return response


def main() -> None:
    methods = {
        "GetDevicePluginOptions": unary(pb.Empty, lambda _: OPTIONS),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
        "GetPreferredAllocation": unary(pb.PreferredAllocationRequest, prefer),
        "Allocate": unary(pb.Picks, allocate),
    }
    request = pb.RegisterRequest(
        version="v1beta1", endpoint="gpu.sock", resource_name="nvidia.com/gpu", options=OPTIONS
    )
    with (
        serving(f"{FOLDER}/gpu.sock", {"v1beta1.DevicePlugin": methods}),
        grpc.insecure_channel(f"unix:{FOLDER}/kubelet.sock") as kubelet,
    ):
        kubelet.unary_unary("/v1beta1.Registration/Register")(request.SerializeToString())
        print("registered", flush=True)


if __name__ == "__main__":
    main()
