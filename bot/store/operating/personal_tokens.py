"""People's tokens for the JSON API. Only a hash of each is stored."""

import hashlib
import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from bot.store.operating.tables import personal_tokens


@dataclass(frozen=True)
class PersonalToken:
    hash: str
    owner: str  # a reviewer's key
    name: str
    made_at: float
    used_at: float | None
    # The owner's standing by site, and when it was read. The operator has none.
    profiles: dict[str, Any] | None
    profiles_read_at: float


def hash_of(secret: str) -> str:
    """A fast hash will do, since a token is far too long to guess."""
    return hashlib.sha256(secret.encode()).hexdigest()


def add(connection: Connection, token: PersonalToken) -> None:
    connection.execute(insert(personal_tokens), vars(token))


def find(connection: Connection, secret: str) -> PersonalToken | None:
    found = select(personal_tokens).filter_by(hash=hash_of(secret))
    row = connection.execute(found).mappings().first()
    return PersonalToken(**row) if row else None


def owned_by(connection: Connection, owner: str) -> list[PersonalToken]:
    found = select(personal_tokens).filter_by(owner=owner)
    newest = found.order_by(personal_tokens.c.made_at.desc())
    return [PersonalToken(**row) for row in connection.execute(newest).mappings()]


def remove(connection: Connection, owner: str, hash_: str) -> None:
    connection.execute(delete(personal_tokens).filter_by(owner=owner, hash=hash_))


def note_use(connection: Connection, token: PersonalToken) -> None:
    used = update(personal_tokens).filter_by(hash=token.hash)
    connection.execute(used.values(used_at=time.time()))


def set_profiles(connection: Connection, owner: str, profiles: dict[str, Any]) -> None:
    owned = update(personal_tokens).filter_by(owner=owner)
    connection.execute(owned.values(profiles=profiles, profiles_read_at=time.time()))
