"""etcd, kube-apiserver and kube-controller-manager."""

import json
import secrets
import ssl
import subprocess
from contextlib import closing
from pathlib import Path

from tests.lab import Json
from tests.lab.api import Api, ApiError, collection
from tests.lab.sandbox import Process, Sandbox, free_ports


def write_kubeconfig(sandbox: Sandbox, cluster: Json, user: Json) -> Path:
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": cluster}],
        "users": [{"name": "admin", "user": user}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
    }
    return sandbox.write("kubeconfig", json.dumps(config))


class ControlPlane:
    """Runs until its sandbox closes. A sandbox holds one."""

    # Each waits for something that does not run here: a token, a kubelet, a finalizer.
    disabled_admission = "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        client_port, peer_port, port = free_ports(3)
        etcd = f"http://127.0.0.1:{client_port}"
        sandbox.spawn(
            "etcd",
            f"--data-dir={sandbox.dir / 'etcd'}",
            "--unsafe-no-fsync",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls=http://127.0.0.1:{peer_port}",
        )
        self.etcd, self._port = etcd, port
        self._token = secrets.token_hex(16)
        self._key = sandbox.dir / "service-account.key"
        subprocess.run(
            ["openssl", "genrsa", "-out", self._key, "2048"], check=True, capture_output=True
        )
        self._certificate = sandbox.dir / "apiserver.crt"
        self.start_api_server()
        self.api = self.api_for(self._token)
        self.kubeconfig = self.kubeconfig_for(self._token)

    def token(self, namespace: str, account: str, pod: Json | None = None) -> str:
        """A service account's. With `pod`, it names that pod's node and ends with that pod."""
        spec: Json = {"expirationSeconds": 86400}
        if pod:
            spec["boundObjectRef"] = {"kind": "Pod", "name": pod["metadata"]["name"]}
        path = f"{collection('ServiceAccount', namespace)}/{account}/token"
        return str(self.api.request("POST", path, {"spec": spec})["status"]["token"])

    def api_for(self, token: str) -> Api:
        return Api(self._port, self._certificate, token)

    def kubeconfig_for(self, token: str) -> Path:
        cluster = {
            "server": f"https://127.0.0.1:{self._port}",
            "certificate-authority": str(self._certificate),
        }
        return write_kubeconfig(self.sandbox, cluster, {"token": token})

    def start_api_server(self, *flags: str) -> None:
        """Returns once it answers. A successor has the same port, certificate and data."""

        def answering() -> bool:
            try:
                with closing(Api(self._port, self._certificate, self._token)) as api:
                    api.request("GET", "/api/v1/namespaces/default")
                    # Its system roles exist by then. Controllers give up after 10 s without it.
                    with closing(api.connect()) as connection:
                        connection.request("GET", "/healthz", headers=api.authorization)
                        return connection.getresponse().status == 200
            except (FileNotFoundError, ssl.SSLError, ApiError):
                return False

        self.api_server = self._spawn_api_server(*flags)
        self.api_server.wait_until(answering, "to answer", 120)

    def _spawn_api_server(self, *flags: str) -> Process:
        tokens = self.sandbox.write("tokens.csv", f"{self._token},admin,admin,system:masters\n")
        return self.sandbox.spawn(
            "kube-apiserver",
            f"--etcd-servers={self.etcd}",
            f"--cert-dir={self.sandbox.dir}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self._port}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={self._key}",
            f"--service-account-signing-key-file={self._key}",
            "--service-account-issuer=https://127.0.0.1",
            # The API server dials a webhook's Service, and that must not leave this machine.
            "--service-cluster-ip-range=127.96.0.0/24",
            "--delete-collection-workers=8",
            f"--disable-admission-plugins={self.disabled_admission}",
            *flags,
        )

    def start_controllers(self, *controllers: str) -> Process:
        return self.sandbox.spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--service-account-private-key-file={self._key}",
            f"--root-ca-file={self._certificate}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
            # A claim whose event is missed waits for the next pass, by default 15 s.
            "--pvclaimbinder-sync-period=2s",
            "--horizontal-pod-autoscaler-sync-period=500ms",
            "--horizontal-pod-autoscaler-cpu-initialization-period=0s",
            f"--controllers={','.join(controllers)}",
        )
