"""Pods that the guest can run."""

from tests.lab import Json
from tests.lab.objects import pod
from tests.node.cluster import NODE, Cluster
from tests.node.images import BUSYBOX

DONE = "that is all"


def shell(name: str, script: str, *, scheduler: str = "berth", gpus: int = 0) -> Json:
    made = pod(name, scheduler=scheduler, cpu="1m", gpus=gpus, restartPolicy="Never")
    made["spec"]["containers"][0] |= {"image": BUSYBOX, "command": ["busybox", "sh", "-c", script]}
    return made


def device_lister(name: str, *, scheduler: str = "berth", gpus: int = 0) -> Json:
    """Lists its /dev, says DONE, and runs until it is deleted."""
    script = f"trap exit TERM; ls /dev; echo {DONE}; sleep 86400 & wait"
    return shell(name, script, scheduler=scheduler, gpus=gpus)


def on_the_node(name: str, *command: str) -> Json:
    """Runs one of the guest's own programs as root, among its processes and on its network."""
    made = pod(name, cpu="1m", restartPolicy="Never", hostPID=True, hostNetwork=True)
    made["spec"] |= {
        "nodeName": NODE["metadata"]["name"],
        "volumes": [{"name": "node", "hostPath": {"path": "/"}}],
    }
    made["spec"]["containers"][0] |= {
        "image": BUSYBOX,
        "command": ["busybox", "chroot", "/node", *command],
        "securityContext": {"privileged": True},
        "volumeMounts": [{"name": "node", "mountPath": "/node"}],
    }
    return made


def run_on_the_node(cluster: Cluster, script: str) -> str:
    pod = on_the_node("script", "/bin/sh", "-ec", f"{script}\necho {DONE}")
    log = cluster.start(pod, DONE)
    cluster.remove(pod)
    return log.removesuffix(f"{DONE}\n")


def process_of(cluster: Cluster, container_status: Json) -> dict[str, str]:
    """Its /proc/PID/status, and as RootMount the options of its root file system."""
    container = container_status["containerID"].removeprefix("containerd://")
    script = f"""
        cd /proc/$(cat /run/containerd/io.containerd.runtime.v2.task/k8s.io/{container}/init.pid)
        cat status
        awk '$2 == "/" {{print "RootMount:", $4}}' mounts"""
    lines = (line.partition(":") for line in run_on_the_node(cluster, script).splitlines())
    return {key: value.strip() for key, _, value in lines}
