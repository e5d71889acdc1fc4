"""Stands in for the kubelet plugin of NVIDIA's DRA driver. By CDI, gpu-N gives /dev/nvidiaN."""

import json
import ssl
import urllib.request
from pathlib import Path
from typing import Any

import dra_driver_pb2 as pb
from serving import serving, unary

NAME = "gpu.nvidia.com"
SOCKET = f"/var/lib/kubelet/plugins_registry/{NAME}.sock"
CDI = Path("/var/run/cdi")
CDI_KIND = f"k8s.{NAME}/claim"


def allocated(claim: Any) -> Any:
    """The kubelet only names the claim, so a driver reads its devices from the API server."""
    config = json.loads(Path("/lab/kubeconfig").read_text())
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    path = f"apis/resource.k8s.io/v1/namespaces/{claim.namespace}/resourceclaims/{claim.name}"
    headers = {"Authorization": f"Bearer {user['token']}"}
    request = urllib.request.Request(f"{cluster['server']}/{path}", headers=headers)
    context = ssl.create_default_context(cafile=cluster["certificate-authority"])
    with urllib.request.urlopen(request, context=context) as reply:
        results = json.load(reply)["status"]["allocation"]["devices"]["results"]
    return [result for result in results if result["driver"] == NAME]


def prepare(request: Any) -> Any:
    response = pb.PrepareResponse()
    for claim in request.claims:
        devices = []
        for result in allocated(claim):
            name = f"{claim.uid}-{result['device']}"
            node = {"path": f"/dev/nvidia{result['device'].removeprefix('gpu-')}"}
            devices.append({"name": name, "containerEdits": {"deviceNodes": [node]}})
            response.claims[claim.uid].devices.add(
                request_names=[result["request"]],
                pool_name=result["pool"],
                device_name=result["device"],
                cdi_device_ids=[f"{CDI_KIND}={name}"],
            )
        spec = {"cdiVersion": "0.6.0", "kind": CDI_KIND, "devices": devices}
        (CDI / "new").write_text(json.dumps(spec))
        (CDI / "new").replace(CDI / f"{claim.uid}.json")
    return response


def unprepare(request: Any) -> Any:
    for claim in request.claims:
        (CDI / f"{claim.uid}.json").unlink(missing_ok=True)
    return pb.UnprepareResponse(
        claims={c.uid: pb.UnprepareResponse.Claim() for c in request.claims}
    )


def report(status: Any) -> Any:
    print("registered" if status.plugin_registered else status.error, flush=True)
    return pb.RegistrationStatusResponse()


def main() -> None:
    CDI.mkdir(exist_ok=True)
    info = pb.PluginInfo(
        type="DRAPlugin", name=NAME, endpoint=SOCKET, supported_versions=["v1.DRAPlugin"]
    )
    services = {
        "pluginregistration.Registration": {
            "GetInfo": unary(pb.InfoRequest, lambda _: info),
            "NotifyRegistrationStatus": unary(pb.RegistrationStatus, report),
        },
        "k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin": {
            "NodePrepareResources": unary(pb.Claims, prepare),
            "NodeUnprepareResources": unary(pb.Claims, unprepare),
        },
    }
    with serving(SOCKET, services):
        print("serving", flush=True)


if __name__ == "__main__":
    main()
