"""Personal tokens, with which a script acts as a person. None can flag or comment on the site."""

import secrets
import time
from dataclasses import asdict

from bot.app import App
from bot.domain import DAY, HOUR
from bot.errors import UserError
from bot.services.accounts.reviewers import Reviewer, admit, operator
from bot.services.sites import stored_sites
from bot.stackexchange.api.personal import Profile
from bot.store.operating import personal_tokens
from bot.store.operating.personal_tokens import PersonalToken

LONGEST_NAME = 60
_MOST_EACH = 20
# So that a person, or a scanner for leaked secrets, can tell what it is.
_PREFIX = "askedbefore_"


def make_token(app: App, reviewer: Reviewer, name: str) -> str:
    """Returns the token itself, which can never be read again."""
    name = " ".join(name.split())
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise UserError(f"Give the token a name of 1 to {LONGEST_NAME} printable characters.")
    if not all(profile.user_id for profile in reviewer.profiles.values()):
        raise UserError("Your sign-in is from before an upgrade. Sign out and in, then try again.")
    secret = _PREFIX + secrets.token_urlsafe(32)
    token = PersonalToken(
        hash=personal_tokens.hash_of(secret),
        owner=reviewer.key,
        name=name,
        made_at=time.time(),
        used_at=None,
        profiles=None if reviewer.is_operator else _stored(dict(reviewer.profiles)),
        profiles_read_at=0,  # Those of the sign-in may be nearly a day old already.
    )
    with app.database.write() as connection:
        if len(personal_tokens.owned_by(connection, reviewer.key)) >= _MOST_EACH:
            raise UserError(f"You have {_MOST_EACH} tokens already. Revoke one first.")
        personal_tokens.add(connection, token)
    return secret


def own_tokens(app: App, reviewer: Reviewer) -> list[PersonalToken]:
    with app.database.read() as connection:
        return personal_tokens.owned_by(connection, reviewer.key)


def revoke_token(app: App, reviewer: Reviewer, token_hash: str) -> None:
    """Only one of the reviewer's own."""
    if token_hash not in {token.hash for token in own_tokens(app, reviewer)}:
        raise UserError("You have no such token. It may be revoked already.")
    with app.database.write() as connection:
        personal_tokens.remove(connection, reviewer.key, token_hash)


def is_unused(app: App, secret: str) -> bool:
    with app.database.read() as connection:
        token = personal_tokens.find(connection, secret)
    return token is not None and token.used_at is None


def token_owner(app: App, secret: str) -> Reviewer | None:
    """As they stand today. None for an unknown token, or if its owner may review no site."""
    with app.database.read() as connection:
        token = personal_tokens.find(connection, secret)
    # The operator's tokens end when sign-in is set up, and everyone else's when it is taken away.
    if token is None or bool(app.settings.sign_in.client_id) == (token.profiles is None):
        return None
    if token.profiles is None:
        owner: Reviewer | None = operator(app)
    else:
        owner = admit(app.settings, stored_sites(app), _current_profiles(app, token), None)
    if owner and not _is_within(token.used_at or 0, HOUR):
        with app.database.write() as connection:
            personal_tokens.note_use(connection, token)
    return owner


def note_profiles(app: App, owner: str, profiles: dict[str, Profile]) -> None:
    """What is learned of a person's standing holds for all their tokens at once."""
    with app.database.write() as connection:
        personal_tokens.set_profiles(connection, owner, _stored(profiles))


def _current_profiles(app: App, token: PersonalToken) -> dict[str, Profile]:
    """No older than those of a sign-in may be. If the site can't be asked, the request fails."""
    profiles = {site: Profile(**fields) for site, fields in (token.profiles or {}).items()}
    if not _is_within(token.profiles_read_at, DAY):
        api = app.api_for(token="")
        read = {
            site: api.profile(site, one.user_id) for site, one in profiles.items() if one.user_id
        }
        profiles = {site: profile for site, profile in read.items() if profile}
        note_profiles(app, token.owner, profiles)
    return profiles


def _stored(profiles: dict[str, Profile]) -> dict[str, object]:
    return {site: asdict(profile) for site, profile in profiles.items()}


def _is_within(moment: float, seconds: int) -> bool:
    """A moment in the future is from before the clock was set back, so its age is unknown."""
    return 0 <= time.time() - moment < seconds
