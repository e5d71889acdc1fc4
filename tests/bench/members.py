"""Prints what members cost `berth federate`: one real API server is joined under many names."""

import argparse
import re
from pathlib import Path

from tests.lab.federation import Federation
from tests.lab.wait import wait_for


def footprint(pid: int) -> str:
    process = Path(f"/proc/{pid}")
    status = dict(re.findall(r"(\w+):\s+(\d+)", (process / "status").read_text()))
    links = {str(descriptor.readlink()) for descriptor in (process / "fd").iterdir()}
    established = [row.split() for row in (process / "net/tcp").read_text().splitlines()]
    connections = sum(row[3] == "01" and f"socket:[{row[9]}]" in links for row in established)
    memory = int(status["VmRSS"]) // 1024
    return f"{status['Threads']} threads, {connections} connections, {memory} MiB"


def measure(federation: Federation, names: list[str]) -> str:
    controller = federation.start(probe_interval="10s")

    def synced() -> bool:
        text = controller.probe("/metrics").body.decode()
        return len(set(re.findall(r'berth_member_free\{cluster="([^"]+)"', text))) == len(names)

    wait_for(synced, "every member's first lists", 300)

    # By the next probe, the threads that made the first writes have ended.
    def age() -> float:
        return controller.metric("berth_member_data_age_seconds", cluster="a")

    wait_for(lambda: age() > 5, "a quiet moment")
    return footprint(controller.process.popen.pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*", default=[3, 100])
    with Federation() as federation:
        federation.join("a")
        first = federation.cluster("a")
        names = ["a"]
        for count in sorted(parser.parse_args().counts):
            while len(names) < count:
                names.append(f"a{len(names)}")
                metadata = {"name": names[-1], "namespace": first["metadata"]["namespace"]}
                federation.hub.api.create(first | {"metadata": metadata, "status": {}})
            print(f"{count} members: {measure(federation, names)}", flush=True)


if __name__ == "__main__":
    main()
