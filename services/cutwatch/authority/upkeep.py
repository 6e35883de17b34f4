"""Makes an authority, renews what it has signed, replaces it in steps, and issues to clients."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from secrets import token_urlsafe

from cutwatch.authority.certificates import Pair, Subject, canonical_host, new_authority, new_leaf
from cutwatch.authority.vaults import Files, Vault
from cutwatch.client.credentials import AUTHORITY, CHAIN, KEY, TOKEN
from cutwatch.common.addresses import HOST, identity_of
from cutwatch.common.settings import ConfigError
from cutwatch.runtime import tokens
from cutwatch.runtime.catalog import GATEWAY, SERVICES
from cutwatch.runtime.rights import CLIENT_NAME
from cutwatch.runtime.tokens import TOKEN_KEYS

OWN = "ca"
SIGNING_KEY, NEXT_KEY = "ca.key", "next.key"


class Authority:
    def __init__(self, vault: Vault, place: str) -> None:
        self._vault, self._place = vault, place
        self._files = vault.read(OWN)

    @property
    def exists(self) -> bool:
        return bool(self._files)

    def create(self) -> None:
        if self._vault.read(GATEWAY):
            raise ConfigError(
                f"{self._place} has the gateway's certificate but no authority; "
                "restore it, or remove them all to start again."
            )
        pair = new_authority()
        self._save({AUTHORITY: pair.certificate_pem, SIGNING_KEY: pair.key_pem, TOKEN_KEYS: _key()})

    def roll(self) -> str:
        """One of three steps, so that at no time does anyone show what another does not trust."""
        files, signer = dict(self._files), self._pair(SIGNING_KEY)
        if NEXT_KEY in files:
            files[SIGNING_KEY] = files.pop(NEXT_KEY)
            done = "Step 2 of 3: the services now use the new authority. Wait two minutes."
        elif files[AUTHORITY].count(b"BEGIN CERTIFICATE") > 1:
            files[AUTHORITY] = signer.certificate_pem
            files[TOKEN_KEYS] = self._token_keys()[-1] + b"\n"
            done = "Step 3 of 3: the old authority and its tokens are no longer accepted."
        else:
            files[AUTHORITY] += (pair := new_authority()).certificate_pem
            files[NEXT_KEY], files[TOKEN_KEYS] = pair.key_pem, files.get(TOKEN_KEYS, b"") + _key()
            done = (
                "Step 1 of 3: a new authority is trusted beside the old. "
                "Wait two minutes, then issue every client's credentials again."
            )
        self._save(files)
        return done

    def renew(
        self, hosts: Sequence[str], clients: Sequence[str], days: float, forced: bool
    ) -> Iterator[str]:
        """Yields each holder that got a new certificate."""
        signer = self._pair(SIGNING_KEY)
        for name, subject in self._subjects(hosts, clients).items():
            held = self._vault.read(name)
            files = held | {AUTHORITY: self._files[AUTHORITY]}
            if name == GATEWAY and TOKEN_KEYS in self._files:
                files[TOKEN_KEYS] = self._files[TOKEN_KEYS]
            pair = _pair_in(held)
            if due := forced or not (pair and pair.is_good_for(subject, signer)):
                pair = new_leaf(subject, signer, days)
                files |= {KEY: pair.key_pem, CHAIN: pair.certificate_pem}
            if files != held:
                self._vault.write(name, files)
            if due:
                yield name

    def issue(self, client: str, days: float, as_token: bool) -> Files:
        """While an authority is being replaced, clients get the new one's."""
        subject, files = _client(client), {AUTHORITY: self._file(AUTHORITY)}
        if as_token:
            token = tokens.sign(client, datetime.now(UTC) + timedelta(days), self._token_keys())
            return files | {TOKEN: token.encode()}
        signer = self._pair(NEXT_KEY if NEXT_KEY in self._files else SIGNING_KEY)
        pair = new_leaf(subject, signer, days)
        return files | {KEY: pair.key_pem, CHAIN: pair.certificate_pem}

    def _subjects(self, hosts: Sequence[str], clients: Sequence[str]) -> dict[str, Subject]:
        """With no hosts given, the gateway keeps those that it has."""
        if not hosts and (pair := _pair_in(self._vault.read(GATEWAY))):
            hosts = pair.hosts
        given = [identity_of(GATEWAY), "localhost", HOST, *map(canonical_host, hosts)]
        subjects = {name: Subject(identity_of(name), [identity_of(name)]) for name in SERVICES}
        subjects[GATEWAY] = Subject(identity_of(GATEWAY), list(dict.fromkeys(given)))
        return subjects | {f"client-{name}": _client(name) for name in clients}

    def _pair(self, key: str) -> Pair:
        try:
            return Pair.find(self._file(key), self._file(AUTHORITY))
        except ValueError, TypeError:
            cause = f"its {key} must be the key of {AUTHORITY}, in PEM with no password"
            raise ConfigError(f"The authority in {self._place} is damaged: {cause}.") from None

    def _token_keys(self) -> list[bytes]:
        return tokens.keys_in(self._file(TOKEN_KEYS))

    def _file(self, name: str) -> bytes:
        if name not in self._files:
            raise ConfigError(f"{self._place} holds no authority with a {name}; check the name.")
        return self._files[name]

    def _save(self, files: Files) -> None:
        self._vault.write(OWN, files)
        self._files = files


def _client(name: str) -> Subject:
    if not re.fullmatch(CLIENT_NAME, name):
        raise ConfigError("A client's name must be up to 63 letters, digits, `-` and `_`.")
    return Subject(name)


def _pair_in(files: Files) -> Pair | None:
    try:
        return Pair.find(files[KEY], files[CHAIN])
    except KeyError, ValueError, TypeError:
        return None


def _key() -> bytes:
    return f"{token_urlsafe(tokens.MIN_KEY_BYTES)}\n".encode()
