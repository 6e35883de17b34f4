"""Who may sign in, and who has. A session is a signed cookie, so any replica knows it."""

import asyncio
import contextlib
import hmac
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import get_args
from urllib.parse import quote, unquote

import argon2
from aiohttp import web

from cutwatch.common.settings import ConfigError, read_yaml
from cutwatch.runtime import tokens
from cutwatch.runtime.plant import PlantFile
from cutwatch.runtime.rights import Role, User

COOKIE = "cutwatch-session"
# A viewer may be a screen on the wall. Anyone else signs in for a shift.
LIFETIMES = {
    "viewer": timedelta(days=365),
    "operator": timedelta(hours=12),
    "engineer": timedelta(hours=12),
}
FREE_TRIES, LONGEST_LOCK_S, REMEMBERED_FAILURES = 5, 60, 10_000

hasher = argon2.PasswordHasher()


@dataclass(frozen=True)
class Person:
    name: str
    role: Role


class Sessions:
    def __init__(
        self, config: Path, secret: Callable[[], bytes], starter_password: str | None
    ) -> None:
        """With a `starter_password`, each role is a user for as long as the file names none."""
        self._config, self._secret = config, secret
        self._users = read_yaml(PlantFile, config).users
        self._read_ns = config.stat().st_ctime_ns
        self._spare_hash = hasher.hash(starter_password or secrets.token_hex())
        self._starters = {
            role: User(role=role, password_hash=self._spare_hash)
            for role in (get_args(Role) if starter_password else ())
        }
        self._failures: dict[tuple[str, str | None], tuple[int, float]] = {}
        self._hashing = asyncio.Lock()  # each takes 64 MB

    @property
    def has_own_users(self) -> bool:
        return bool(self._users)

    def users(self) -> dict[str, User]:
        with contextlib.suppress(OSError, ConfigError):  # the gateway reports a broken file
            if (changed_ns := self._config.stat().st_ctime_ns) != self._read_ns:
                self._read_ns = changed_ns
                self._users = read_yaml(PlantFile, self._config).users
        return self._users or self._starters

    def person_of(self, request: web.Request) -> Person:
        name, _, token = request.cookies.get(COOKIE, "").partition(":")
        if user := self.users().get(name := unquote(name)):
            with contextlib.suppress(tokens.TokenError):
                if tokens.verify(token, self._keys(user))[0] == name:
                    return Person(name, user.role)
        nobody = "No one can sign in yet: add `users` to the configuration."
        raise web.HTTPUnauthorized(text="Sign in." if self.users() else nobody)

    async def sign_in(self, request: web.Request, name: str, password: str) -> web.Response:
        user = self.users().get(name)
        key = (name if user else "", request.remote)
        async with self._hashing:
            failures, locked_until_s = self._failures.get(key, (0, 0))
            if time.monotonic() < locked_until_s:
                raise web.HTTPTooManyRequests(text="Too many wrong tries. Wait a minute.")
            # An unknown name takes as long as a known one.
            expected = user.password_hash if user else self._spare_hash
            is_right = await asyncio.to_thread(_matches, expected, password)
            self._failures.pop(key, None)
            if not (user and is_right):
                self._note_failure(key, failures + 1)
                raise web.HTTPUnauthorized(text="The name or the password is wrong.")
        lifetime = LIFETIMES[user.role]
        token = tokens.sign(name, datetime.now(UTC) + lifetime, self._keys(user))
        response = web.json_response({})
        response.set_cookie(
            COOKIE,
            f"{quote(name, safe='')}:{token}",
            max_age=round(lifetime.total_seconds()),
            httponly=True,
            samesite="Strict",
            secure=request.secure,
        )
        return response

    def _note_failure(self, key: tuple[str, str | None], failures: int) -> None:
        lock_s = LONGEST_LOCK_S * (failures >= FREE_TRIES)
        self._failures[key] = (failures, time.monotonic() + lock_s)
        if len(self._failures) > REMEMBERED_FAILURES:
            del self._failures[next(iter(self._failures))]

    def _keys(self, user: User) -> list[bytes]:
        """A new password or role ends the user's sessions."""
        return [hmac.digest(self._secret(), f"{user.role} {user.password_hash}".encode(), "sha256")]


def _matches(password_hash: str, password: str) -> bool:
    try:
        return hasher.verify(password_hash, password)
    except argon2.exceptions.Argon2Error, ValueError:
        return False
