"""Who is signed in. A row is found, and its token opened, only by the key in their cookie."""

import hashlib
import time
from dataclasses import dataclass, field
from typing import Any

from cryptography.fernet import Fernet
from sqlalchemy import Connection, delete, insert, select

from bot.store.tables import sign_ins


@dataclass(frozen=True)
class SignIn:
    profiles: dict[str, Any]  # by site
    token: str | None = field(repr=False)


def add(connection: Connection, sign_in: SignIn, seconds: int) -> str:
    """Returns the key, which is not stored."""
    connection.execute(delete(sign_ins).where(sign_ins.c.expires_at <= time.time()))
    key = Fernet.generate_key().decode()
    row = {
        "id": _id(key),
        "profiles": sign_in.profiles,
        "sealed_token": sign_in.token and Fernet(key).encrypt(sign_in.token.encode()).decode(),
        "expires_at": time.time() + seconds,
    }
    connection.execute(insert(sign_ins), row)
    return key


def find(connection: Connection, key: str) -> SignIn | None:
    current = select(sign_ins).where(sign_ins.c.id == _id(key), sign_ins.c.expires_at > time.time())
    if (row := connection.execute(current).first()) is None:
        return None
    return SignIn(row.profiles, row.sealed_token and Fernet(key).decrypt(row.sealed_token).decode())


def remove(connection: Connection, key: str) -> None:
    connection.execute(delete(sign_ins).where(sign_ins.c.id == _id(key)))


def _id(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
