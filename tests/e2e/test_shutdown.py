"""SIGTERM ends serve, whatever it is waiting for."""

from tests.lab.berth import binary
from tests.lab.control_plane import write_kubeconfig
from tests.lab.objects import node
from tests.lab.sandbox import free_ports


def test_during_a_slow_exec_plugin(sandbox):
    started = sandbox.dir / "started"
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "interactiveMode": "Never",
        "command": "sh",
        "args": ["-c", 'touch "$0"; exec sleep 120', str(started)],
    }
    server = {"server": f"https://127.0.0.1:{free_ports(1)[0]}"}
    kubeconfig = write_kubeconfig(sandbox, server, {"exec": plugin})
    flags = [f"--{flag}=127.0.0.1:0" for flag in ("listen", "grpc-listen", "metrics-listen")]
    process = sandbox.spawn(binary(), "serve", "--kubeconfig", kubeconfig, *flags)
    process.wait_until(started.exists, "to run the plugin")
    process.popen.terminate()
    assert process.popen.wait(20) in (0, -15)


def test_with_a_health_watch_open(serve, sandbox):
    berth = serve([node("a")])
    address = berth.addresses["grpc"]
    watch = sandbox.spawn("grpcurl", "-plaintext", address, "grpc.health.v1.Health/Watch")
    watch.wait_until(lambda: "SERVING" in watch.log(), "to watch")
    berth.process.popen.terminate()
    assert berth.process.popen.wait(20) == 0
