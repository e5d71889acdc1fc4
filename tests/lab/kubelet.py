"""Stands in for every node's kubelet."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from tests.lab import Json
from tests.lab.api import Api
from tests.lab.watch import Watch


class Kubelet:
    """Marks bound pods Running and Ready, and finishes deleting terminating ones.

    An image with "bad" in its name cannot be pulled.
    """

    def __init__(self, api: Api) -> None:
        self._api = api
        self._holding = False
        self._watch = Watch(api, "Pod", self._sync)

    def close(self) -> None:
        self._watch.close()

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Pods that are bound meanwhile do not start until the block ends."""
        self._holding = True
        try:
            yield
        finally:
            self._holding = False
            # A new watch begins with every pod.
            self._watch.close()
            self._watch = Watch(self._api, "Pod", self._sync)

    def _sync(self, pod: Json) -> None:
        metadata = pod["metadata"]
        if not pod["spec"].get("nodeName"):
            return
        if "deletionTimestamp" in metadata:
            self._api.delete(pod)
        elif "bad" in pod["spec"]["containers"][0]["image"]:
            self._fail_pull(pod)
        elif pod["status"]["phase"] == "Pending" and not self._holding:
            self.start(pod)

    def _fail_pull(self, pod: Json) -> None:
        if "containerStatuses" in pod["status"]:
            return
        container = pod["spec"]["containers"][0]
        state = {"waiting": {"reason": "ImagePullBackOff"}}
        status = {
            "conditions": [{"type": "Ready", "status": "False"}],
            "containerStatuses": [
                {"name": container["name"], "image": container["image"], "state": state}
            ],
        }
        self._api.patch(pod, {"status": status}, "status")

    def start(self, pod: Json) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        conditions = [
            {"type": kind, "status": "True", "lastTransitionTime": now}
            for kind in ("PodScheduled", "Initialized", "ContainersReady", "Ready")
        ]
        change = {
            "metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]},
            "status": {"phase": "Running", "conditions": conditions, "startTime": now},
        }
        self._api.patch(pod, change, "status")
