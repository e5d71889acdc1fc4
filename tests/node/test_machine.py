"""The emulated machine itself."""

import socket

from tests.node.cluster import Cluster
from tests.node.pods import run_on_the_node


def test_the_guest_reaches_the_api_server_and_no_other_port_here(cluster: Cluster) -> None:
    with socket.create_server(("127.0.0.1", 0)) as other:
        # Unless QEMU restricts the guest, 10.0.2.2 is this machine's loopback.
        script = f"""
            for address in 10.96.0.1/443 10.0.2.2/{other.getsockname()[1]}; do
              timeout 30 bash -c "</dev/tcp/$address" 2>/dev/null && echo open || echo closed
            done"""
        assert run_on_the_node(cluster, script).split() == ["open", "closed"]
