"""Certificates for loopback, made with openssl."""

import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.lab.sandbox import Sandbox


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path


def _make(sandbox: Sandbox, name: str, *arguments: str | Path) -> Identity:
    made = Identity(sandbox.write(f"{name}.crt", ""), sandbox.write(f"{name}.key", ""))
    command: list[str | Path] = [
        *("openssl", "req", "-x509", "-nodes", "-subj", f"/CN={name}"),
        *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"),
        *("-out", made.certificate, "-keyout", made.key),
    ]
    subprocess.run([*command, *arguments], check=True, capture_output=True)
    return made


class Authority:
    def __init__(self, sandbox: Sandbox, name: str = "authority") -> None:
        self._sandbox = sandbox
        self._own = _make(sandbox, name)
        self.certificate = self._own.certificate

    def issue(self, name: str) -> Identity:
        return _make(
            self._sandbox,
            name,
            *("-CA", self.certificate, "-CAkey", self._own.key),
            *("-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"),
        )

    def client_context(self, identity: Identity | None) -> ssl.SSLContext:
        """Trusts the servers that this authority signed."""
        context = ssl.create_default_context(cafile=self.certificate)
        if identity:
            context.load_cert_chain(identity.certificate, identity.key)
        return context
