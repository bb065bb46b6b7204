"""Who is signed in. A row is found, and its token opened, only by the key in their cookie."""

import hashlib
import time
from dataclasses import dataclass, field
from typing import Any

from cryptography.fernet import Fernet
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from bot.domain import DAY
from bot.store.operating.tables import sign_ins

# Moderator status, badges and reputation are read only when a person signs in.
_LONGEST_SECONDS = DAY


@dataclass(frozen=True)
class SignIn:
    profiles: dict[str, Any]  # by site
    token: str | None = field(repr=False)


def add(connection: Connection, sign_in: SignIn, seconds: int) -> str:
    """Returns the key, which is not stored."""
    connection.execute(delete(sign_ins).where(~_is_current()))
    key = Fernet.generate_key().decode()
    row = {
        "id": _id(key),
        "profiles": sign_in.profiles,
        "sealed_token": sign_in.token and Fernet(key).encrypt(sign_in.token.encode()).decode(),
        "expires_at": time.time() + min(seconds, _LONGEST_SECONDS),
    }
    connection.execute(insert(sign_ins), row)
    return key


def find(connection: Connection, key: str) -> SignIn | None:
    current = select(sign_ins).where(sign_ins.c.id == _id(key), _is_current())
    if (row := connection.execute(current).first()) is None:
        return None
    return SignIn(row.profiles, row.sealed_token and Fernet(key).decrypt(row.sealed_token).decode())


def remove(connection: Connection, key: str) -> None:
    connection.execute(delete(sign_ins).where(sign_ins.c.id == _id(key)))


def _is_current() -> ColumnElement[bool]:
    """One that ends too far ahead was made before the clock was set back."""
    now = time.time()
    return sign_ins.c.expires_at.between(now, now + _LONGEST_SECONDS + 60)


def _id(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
