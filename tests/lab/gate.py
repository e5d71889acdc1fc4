"""The chart's scheduling-gate webhook, on loopback in place of its Service."""

import base64
import copy
from collections.abc import Iterator
from contextlib import contextmanager

from hack.manifests import render
from tests.lab.api import Api, collection
from tests.lab.authority import Authority
from tests.lab.berth import Berth
from tests.lab.objects import GPU_LINK, pod
from tests.lab.pod import find
from tests.lab.sandbox import Sandbox, free_ports
from tests.lab.wait import wait_for


class Gate:
    def __init__(self, sandbox: Sandbox) -> None:
        self._authority = Authority(sandbox)
        identity = self._authority.issue("webhook")
        self._address = f"127.0.0.1:{free_ports(1)[0]}"
        self.flags = [
            f"--webhook-listen={self._address}",
            f"--webhook-cert-file={identity.certificate}",
            f"--webhook-key-file={identity.key}",
        ]

    @contextmanager
    def registered(self, api: Api, berth: Berth) -> Iterator[None]:
        """For a Berth that was started with `flags`. New pods are gated within the block."""
        objects = render({"scheduler": {"gate": {"enabled": True}}})
        config = copy.deepcopy(find(objects, "MutatingWebhookConfiguration", "berth-scheduler"))
        (webhook,) = config["webhooks"]
        webhook["clientConfig"] = {
            "url": f"https://{self._address}{webhook['clientConfig']['service']['path']}",
            "caBundle": base64.b64encode(self._authority.certificate.read_bytes()).decode(),
        }
        berth.wait_ready()
        created = api.create(config)
        probe = pod("probe", annotations={GPU_LINK: "nvlink"})

        def gates() -> bool:
            admitted = api.request("POST", f"{collection('Pod')}?dryRun=All", probe)
            return "schedulingGates" in admitted["spec"]

        try:
            wait_for(gates, "the webhook to be in force")
            yield
        finally:
            api.delete(created)
