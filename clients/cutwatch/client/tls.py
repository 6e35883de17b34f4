"""Certificates from a folder, named as in a Kubernetes TLS Secret."""

import ssl
from pathlib import Path
from typing import NamedTuple

import grpc

from cutwatch.client.errors import MisuseError

FILES = ("ca.crt", "tls.key", "tls.crt")


class Certificates(NamedTuple):
    authority: bytes
    key: bytes
    chain: bytes


def read_certificates(folder: Path) -> Certificates:
    paths = authority, key, chain = [folder / name for name in FILES]
    certificates = Certificates(*(path.read_bytes() for path in paths))
    try:  # gRPC takes any bytes, and later only fails to connect
        ssl.create_default_context(cafile=authority).load_cert_chain(chain, key, password=b"")
    except ssl.SSLError as error:
        raise MisuseError(
            f"{folder} must hold ca.crt and tls.crt in PEM, and tls.key with no password for it."
        ) from error
    return certificates


def tls_credentials(folder: str | Path) -> grpc.ChannelCredentials:
    """For a gateway that `ca.crt` signed, as the client of `tls.crt` and `tls.key`."""
    return grpc.ssl_channel_credentials(*read_certificates(Path(folder)))
