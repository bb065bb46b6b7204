"""Writes posts and links in the layout of a data dump."""

from collections.abc import Iterable
from pathlib import Path
from xml.sax.saxutils import quoteattr

from bot.domain import Answer, Link, LinkKind, Question, date_text


def _date(seconds: int | None) -> str | None:
    return date_text(seconds, "%Y-%m-%dT%H:%M:%S.000") if seconds else None


def _row(**columns: object) -> str:
    cells = (f"{name}={quoteattr(str(value))}" for name, value in columns.items() if value)
    return f"  <row {' '.join(cells)} />\n"


def _post_row(post: Question | Answer) -> str:
    common = {
        "Id": post.id,
        "CreationDate": _date(post.created_at),
        "Body": post.body,
        "Score": post.score,
        "DeletionDate": _date(post.deleted_at),
    }
    if isinstance(post, Answer):
        return _row(PostTypeId=2, ParentId=post.question_id, **common)
    tags = "".join(f"<{tag}>" for tag in post.tags)
    common |= {"ViewCount": post.views, "AcceptedAnswerId": post.accepted_answer_id}
    return _row(
        PostTypeId=1, Title=post.title, Tags=tags, ClosedDate=_date(post.closed_at), **common
    )


def _link_row(link: Link) -> str:
    return _row(
        CreationDate=_date(link.created_at),
        PostId=link.source_id,
        RelatedPostId=link.target_id,
        LinkTypeId=3 if link.kind is LinkKind.DUPLICATE else 1,
    )


def write_dump(
    folder: Path, posts: Iterable[Question | Answer], links: Iterable[Link] | None = None
) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    head = '<?xml version="1.0" encoding="utf-8"?>\n'
    rows = "".join(map(_post_row, posts))
    (folder / "Posts.xml").write_text(f"{head}<posts>\n{rows}</posts>", encoding="utf-8")
    if links is not None:
        rows = "".join(map(_link_row, links))
        (folder / "PostLinks.xml").write_text(f"{head}<postlinks>\n{rows}</postlinks>")
    return folder
