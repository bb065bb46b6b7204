"""A dump's rows, as the project's own values. A damaged row raises KeyError or ValueError."""

import time
from collections.abc import Mapping
from datetime import datetime

from bot.domain import DAY, END_OF_TIME, Answer, Link, LinkKind, Question, timestamp

Row = Mapping[str, str]
# A post's id (None for an answer), its date, the date of its deletion, and its unsplit tags.
Outline = tuple[int | None, int, int | None, str]

_LINK_KINDS = {"1": LinkKind.LINKED, "3": LinkKind.DUPLICATE}
# Watermarks that were planted in one year's dumps. They are on no site.
_INVENTED_POSTS = {"1000000001", "1000000010"}


def to_outline(row: Row) -> Outline | None:
    kind = row["PostTypeId"]
    if kind not in ("1", "2") or row["Id"] in _INVENTED_POSTS:
        return None
    deleted_at = _deletion(row, "Title") if "DeletionDate" in row else None
    id_ = _id(row["Id"]) if kind == "1" else None
    return id_, _past(row["CreationDate"]), deleted_at, row.get("Tags", "")


def to_post(row: Row) -> Question | Answer | None:
    kind, get = row["PostTypeId"], row.get
    if kind not in ("1", "2") or row["Id"] in _INVENTED_POSTS:
        return None
    id_, created_at, body = _id(row["Id"]), _past(row["CreationDate"]), get("Body", "")
    score = _number(text) if (text := get("Score")) else 0
    author, license_ = get("OwnerDisplayName") or None, get("ContentLicense") or None
    author_id = _number(text) if (text := get("OwnerUserId")) else None
    deleted_at = (
        _deletion(row, "Body" if kind == "2" else "Title") if "DeletionDate" in row else None
    )
    if kind == "2":
        question_id = _id(row["ParentId"])
        return Answer(
            id_, question_id, created_at, body, score, author, author_id, license_, deleted_at
        )
    title, tags = get("Title", ""), split_tags(get("Tags", ""))
    accepted_id = _id(text) if (text := get("AcceptedAnswerId")) else None
    edited_at = _date(text) if (text := get("LastEditDate")) else None
    closed_at = _date(text) if (text := get("ClosedDate")) else None
    return Question(
        id_,
        created_at,
        title,
        body,
        tags,
        score,
        author,
        author_id,
        license_,
        accepted_id,
        edited_at,
        closed_at,
        deleted_at,
        _number(text) if (text := get("ViewCount")) else 0,
    )


def to_link(row: Row) -> Link | None:
    kind = _LINK_KINDS.get(row["LinkTypeId"])
    source, target = _id(row["PostId"]), _id(row["RelatedPostId"])
    if kind is None or source == target:
        return None
    return Link(source, target, kind, _date(row["CreationDate"]))


def split_tags(text: str) -> tuple[str, ...]:
    """Both `<one><two>` and `|one|two|` are published."""
    return tuple(text.replace("><", "|").strip("<>|").split("|")) if len(text) > 2 else ()


def _deletion(row: Row, words: str) -> int | None:
    """A deleted post whose words are withheld can't be shown as of any earlier date either."""
    if not row["DeletionDate"]:
        return None
    return _date(row["DeletionDate" if words in row else "CreationDate"])


def _number(text: str) -> int:
    if not -(2**31) <= (value := int(text)) < 2**31:
        raise ValueError(text)
    return value


def _id(text: str) -> int:
    if not 0 < (value := int(text)) < 2**31:
        raise ValueError(text)
    return value


def _past(text: str) -> int:
    """The latest post dates the whole dump, and polling goes on from there."""
    if (value := _date(text)) > time.time() + DAY:
        raise ValueError(text)
    return value


def _date(text: str) -> int:
    # Naming the zone, as in 2009-03-05T22:28:34.823Z, is faster than setting it afterwards.
    published = len(text) == 23 and text[19] == "."
    value = int(datetime.fromisoformat(text + "Z").timestamp()) if published else timestamp(text)
    if not 0 <= value < END_OF_TIME:
        raise ValueError(text)
    return value
