"""Bearer tokens: a client's name and an expiry, signed with a key that the gateway holds."""

from datetime import datetime

import jwt

from cutwatch.client.errors import CutwatchError

TOKEN_KEYS = "token.key"  # one key on each line, the newest last
MIN_KEY_BYTES = 32
ALGORITHM = "HS256"


class TokenError(CutwatchError):
    """Its message never quotes the token."""


def keys_in(content: bytes) -> list[bytes]:
    keys = content.split()
    if not keys or min(map(len, keys)) < MIN_KEY_BYTES:
        raise TokenError(
            f"Each line of {TOKEN_KEYS} must be {MIN_KEY_BYTES} or more random characters."
        )
    return keys


def sign(client: str, expires: datetime, keys: list[bytes]) -> str:
    return jwt.encode({"sub": client, "exp": expires}, jwt.Key.from_secret(keys[-1], ALGORITHM))


def verify(token: str, keys: list[bytes]) -> tuple[str, float]:
    """The client's name, and when the token expires, in Unix seconds."""
    for key in keys:
        try:
            claims = jwt.decode(
                token, jwt.Key.from_secret(key, ALGORITHM), options={"require": ["sub", "exp"]}
            )
        except jwt.ExpiredSignatureError:
            raise TokenError("The token has expired; issue a new one.") from None
        except jwt.PyJWTError:
            continue
        return claims["sub"], claims["exp"]
    raise TokenError("The token is not one of this deployment's.")
