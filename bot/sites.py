"""Site names, as the API spells them, and the addresses that go with them."""

import re
from urllib.parse import urlsplit

from bot.errors import UserError

_OWN_DOMAINS = {"stackoverflow", "askubuntu", "superuser", "serverfault", "stackapps"}
_NAME = re.compile(r"[a-z0-9][a-z0-9-]*(\.[a-z0-9-]+)*")
_QUESTION_URL = re.compile(
    r"(?:(?:https?:)?//)?(?:www\.)?(?P<host>[^/]*)/(?:questions|q)/(?P<id>[0-9]{1,9})(?:[/?#]|$)",
    re.IGNORECASE,
)


def site_name(text: str) -> str:
    """`askubuntu`, from that, `askubuntu.com` or any address on the site."""
    name = _host(text).removeprefix("www.").removesuffix(".com").removesuffix(".stackexchange")
    if not _NAME.fullmatch(name):
        raise UserError(f"{text!r} is not a site. Give a name such as askubuntu, or its address.")
    return f"{name}.net" if name.split(".")[-1] == "mathoverflow" else name


def site_host(site: str) -> str:
    if site.endswith("mathoverflow.net"):
        return site
    return f"{site}.com" if site.split(".")[-1] in _OWN_DOMAINS else f"{site}.stackexchange.com"


def question_url(site: str, question_id: int) -> str:
    return f"https://{site_host(site)}/q/{question_id}"


def answer_url(site: str, answer_id: int) -> str:
    return f"https://{site_host(site)}/a/{answer_id}"


def user_url(site: str, user_id: int) -> str:
    return f"https://{site_host(site)}/users/{user_id}"


def question_in_url(site: str, url: str) -> int | None:
    """The question that `url` leads to, if it is one of this site's. It may be relative."""
    found = _QUESTION_URL.match(url.strip())
    if found and (found["host"] or site_host(site)).lower() == site_host(site):
        return int(found["id"])
    return None


def question_id(site: str, text: str) -> int:
    if re.fullmatch(r"[0-9]{1,9}", text.strip()):
        return int(text)
    if found := question_in_url(site, text):
        return found
    raise UserError(f"{text!r} is not a question's id, or its URL on {site_host(site)}.")


def tag_name(text: str) -> str:
    return text.strip().strip("[]").lower()


def _host(text: str) -> str:
    text = text.strip()
    try:
        return urlsplit(text if "//" in text else f"//{text}").hostname or ""
    except ValueError:
        return ""
