"""Throwaway certificates, made with the openssl program."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Tls:
    """The paths that a client needs. `other_ca` signed nothing, so verifying against it fails."""

    ca: str
    cert: str
    key: str
    other_ca: str


def create(directory: Path) -> Tls:
    """Fill `directory`. The server's own files, for localhost, are server.crt and server.key."""
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    authority = ["-addext", "basicConstraints=critical,CA:TRUE"]
    _issue(directory, "ca", "tablemend test CA", authority)
    _issue(directory, "other-ca", "tablemend unrelated CA", authority)
    _issue(directory, "client", "tablemend test client", signed)
    names = ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    _issue(directory, "server", "localhost", signed + names)
    return Tls(
        ca=str(directory / "ca.crt"),
        cert=str(directory / "client.crt"),
        key=str(directory / "client.key"),
        other_ca=str(directory / "other-ca.crt"),
    )


def _issue(directory: Path, name: str, subject: str, options: list[str]) -> None:
    command = [
        "openssl", "req", "-x509", "-config", "/dev/null", "-days", "30", "-nodes",
        "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-subj", f"/CN={subject}",
        "-keyout", f"{name}.key", "-out", f"{name}.crt", *options,
    ]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"cannot make the certificate {name}: {result.stderr}")
    (directory / f"{name}.key").chmod(0o600)
    (directory / f"{name}.crt").chmod(0o644)
