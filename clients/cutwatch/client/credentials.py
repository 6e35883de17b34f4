"""Credentials from a folder, named as in a Kubernetes TLS Secret, and read again as they rotate."""

import logging
import re
import ssl
from dataclasses import dataclass
from pathlib import Path

import grpc

from cutwatch.client.errors import MisuseError

log = logging.getLogger(__name__)

AUTHORITY, KEY, CHAIN, TOKEN = "ca.crt", "tls.key", "tls.crt", "token"


@dataclass(frozen=True, repr=False)
class Credentials:
    """The authority's certificate, and either a key with its chain or a token."""

    authority: bytes
    key: bytes = b""
    chain: bytes = b""
    token: str = ""

    def for_channel(self) -> grpc.ChannelCredentials:
        if not self.token:
            return grpc.ssl_channel_credentials(self.authority, self.key, self.chain)
        return grpc.composite_channel_credentials(
            grpc.ssl_channel_credentials(self.authority),
            grpc.access_token_call_credentials(self.token),
        )


class CredentialFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._current = self._checked(self._read())
        self._problem = ""

    def current(self) -> Credentials:
        """The same object until the files change. Files that are half replaced are passed over."""
        try:
            if (found := self._read()) != self._current:
                self._current = self._checked(found)
                log.info("Using the new credentials in %s", self.path)
            self._problem = ""
        except MisuseError as error:
            if str(error) != self._problem:
                log.warning("%s The earlier credentials stay in use.", error)
            self._problem = str(error)
        return self._current

    def _read(self) -> Credentials:
        try:
            authority = (self.path / AUTHORITY).read_bytes()
            if (self.path / TOKEN).exists():
                token = (self.path / TOKEN).read_text("utf-8-sig", "replace").strip()
                return Credentials(authority, token=token or "?")
            key, chain = ((self.path / name).read_bytes() for name in (KEY, CHAIN))
            return Credentials(authority, key, chain)
        except OSError as error:
            raise MisuseError(f"Cannot read {error.filename}: {error.strerror}.") from error

    def _checked(self, credentials: Credentials) -> Credentials:
        """gRPC takes any bytes, and later only fails to connect."""
        if credentials.token and not re.fullmatch(r"[\w.-]+", credentials.token, re.ASCII):
            raise MisuseError(f"{self.path / TOKEN} must hold the token and nothing else.")
        try:
            context = ssl.create_default_context(cafile=self.path / AUTHORITY)
            if not credentials.token:
                context.load_cert_chain(self.path / CHAIN, self.path / KEY, password=b"")
        except OSError as error:
            raise MisuseError(
                f"{self.path} must hold ca.crt and tls.crt in PEM, and tls.key with no password."
            ) from error
        return credentials
