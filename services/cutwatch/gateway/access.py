"""Who is calling, and whether they may."""

import contextlib
import logging
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import grpc
from cryptography import x509

from cutwatch.client.credentials import CredentialFolder
from cutwatch.client.errors import STORE_AWAY, CutwatchError, MisuseError
from cutwatch.common.settings import read_file
from cutwatch.gateway.errors import StreamError
from cutwatch.runtime import tokens
from cutwatch.runtime.plant import Plant
from cutwatch.runtime.rights import CLIENT_KEY, EVERYTHING, OF_ROLE, ROLE_KEY, Rights, Use
from cutwatch.runtime.server import Context, is_trusted, metadata_of
from cutwatch.store.errors import StoreError

log = logging.getLogger(__name__)

NO_TOKEN = "This port needs a token, as `authorization: Bearer TOKEN`."
PAGE = "page"
MAX_STATUS_CHARS = 2000  # gRPC drops a status that overflows its metadata limit


@dataclass(frozen=True)
class Visitor:
    name: str
    trusted: bool = False
    """Another gateway, which has checked its own client, or a program on loopback."""
    expires_s: float = 0
    role: str | None = None
    """Of the person that the page calls for."""
    is_passed_on: bool = False
    """A call is passed on only once, even while two gateways disagree on its owner."""

    def rights(self, plant: Plant) -> Rights:
        if self.trusted:
            return EVERYTHING if self.role is None else OF_ROLE.get(self.role, Rights())
        if self.name not in plant.clients:
            raise denial(f"Client {self.name!r} is not under `clients` in the configuration.")
        return plant.clients[self.name]

    def check(self, plant: Plant, use: Use, machine: str) -> None:
        if not self.rights(plant).allow(use, machine):
            if self.role:
                raise denial(f"The role {self.role} may not {use} {machine}.")
            raise denial(f"Client {self.name} may not {use} {machine}; see its `{use}` list.")


class Doorman:
    def __init__(self, tls: CredentialFolder | None, takes_tokens: bool) -> None:
        self._tls = tls
        self._token_keys = self._read_token_keys() if takes_tokens else []
        self.expiries_s: dict[str, float] = {}
        """Of the credentials that each listed client last showed."""
        self.refusals: Counter[str] = Counter()

    @contextlib.asynccontextmanager
    async def admitted(self, context: Context, plant: Plant) -> AsyncIterator[Visitor]:
        """Every method starts here, and its errors become a status here."""
        try:
            yield self._identify(context, plant)
        except StreamError as error:
            self._note_refusal(error, context)
            await context.abort(error.code, str(error)[:MAX_STATUS_CHARS])
        except StoreError:  # its words name hosts and files, which are for the log
            await context.abort(grpc.StatusCode.UNAVAILABLE, STORE_AWAY)
        except MisuseError as error:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))

    def _identify(self, context: Context, plant: Plant) -> Visitor:
        metadata = metadata_of(context)
        if is_trusted(context):
            role = metadata.get(ROLE_KEY)
            name = metadata.get(CLIENT_KEY, PAGE if role else "")
            return Visitor(name, trusted=True, role=role, is_passed_on=CLIENT_KEY in metadata)
        facts: Any = context.auth_context()
        if "x509_pem_cert" in facts:
            name = facts.get("x509_common_name", [b""])[0].decode(errors="replace")
            visitor = Visitor(name, expires_s=expiry_s(facts["x509_pem_cert"][0]))
        else:
            visitor = self._by_token(metadata.get("authorization"))
        visitor.rights(plant)  # a stranger is turned away before any message is read
        self.expiries_s[visitor.name] = visitor.expires_s
        return visitor

    def _note_refusal(self, error: StreamError, context: Context) -> None:
        if error.code in (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED):
            self.refusals[error.code.name] += 1
            log.warning("Refused %s: %s", context.peer(), error)

    def _by_token(self, header: object) -> Visitor:
        scheme, _, token = str(header).partition(" ")
        if scheme.lower() != "bearer":
            raise StreamError(NO_TOKEN, grpc.StatusCode.UNAUTHENTICATED)
        with contextlib.suppress(CutwatchError):  # while the file is being replaced
            self._token_keys = self._read_token_keys()
        try:
            name, expires_s = tokens.verify(token.strip(), self._token_keys)
        except tokens.TokenError as error:
            raise StreamError(str(error), grpc.StatusCode.UNAUTHENTICATED) from None
        return Visitor(name, expires_s=expires_s)

    def _read_token_keys(self) -> list[bytes]:
        return tokens.keys_in(read_file(self._tls.path / tokens.TOKEN_KEYS)) if self._tls else []


def denial(text: str) -> StreamError:
    return StreamError(text, grpc.StatusCode.PERMISSION_DENIED)


@lru_cache(maxsize=1024)
def expiry_s(pem: bytes) -> float:
    return x509.load_pem_x509_certificate(pem).not_valid_after_utc.timestamp()
