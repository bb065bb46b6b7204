"""Small sites for tests, as values and as dump files."""

import time
from functools import cache
from pathlib import Path
from xml.sax.saxutils import quoteattr

import py7zr
from sqlalchemy import select

from bot.domain import DAY, Answer, Link, LinkKind, Question, date_text, timestamp
from bot.stackexchange.dump import Dump
from bot.store.schema import metadata

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
DEMO_SITE = ROOT / "bot" / "demo" / "site"
SITE = "askubuntu"
OTHER = "physics"
NOW = timestamp("2025-07-01")
NEW = 9001

LOCK_AGAIN = "apt says: Could not get lock /var/lib/dpkg/lock-frontend"
LOCK_BODY = (
    "<p>Every sudo apt install fails with E: Could not get lock /var/lib/dpkg/lock-frontend. "
    "Unable to acquire the dpkg frontend lock, is another process using it?</p>"
)


def question(id_, days_ago=0.0, title=None, **fields):
    return Question(id_, int(NOW - days_ago * DAY), title or f"Question {id_}", **fields)


def asked_again(id_=NEW, days_ago=0.01):
    return question(id_, days_ago, LOCK_AGAIN, body=LOCK_BODY, tags=("apt",))


def answer(id_, question_id, days_ago=0.0, body="<p>Try this.</p>", **fields):
    return Answer(id_, question_id, int(NOW - days_ago * DAY), body, **fields)


def closure(source, target, days_ago=0.0):
    return Link(source, target, LinkKind.DUPLICATE, int(NOW - days_ago * DAY))


def _date(seconds):
    return seconds and date_text(seconds, "%Y-%m-%dT%H:%M:%S.000")


def _row(**columns):
    cells = (f"{name}={quoteattr(str(value))}" for name, value in columns.items() if value)
    return f"  <row {' '.join(cells)} />\n"


def _post_row(post):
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


def _link_row(link):
    return _row(
        CreationDate=_date(link.created_at),
        PostId=link.source_id,
        RelatedPostId=link.target_id,
        LinkTypeId=3 if link.kind is LinkKind.DUPLICATE else 1,
    )


def write_dump(folder, posts, links=None):
    folder.mkdir(parents=True, exist_ok=True)
    head = '<?xml version="1.0" encoding="utf-8"?>\n'
    rows = "".join(map(_post_row, posts))
    (folder / "Posts.xml").write_text(f"{head}<posts>\n{rows}</posts>", encoding="utf-8")
    if links is not None:
        rows = "".join(map(_link_row, links))
        (folder / "PostLinks.xml").write_text(f"{head}<postlinks>\n{rows}</postlinks>")
    return folder


def pack(archive, *files, folder=""):
    with py7zr.SevenZipFile(archive, "w") as packed:
        for file in files:
            packed.write(file, folder + file.name)
    return archive


def read_all(dump):
    posts, links = [], []
    dump.read_posts(posts.append)
    dump.read_links(links.append)
    return posts, links


def rows(database, query):
    with database.read() as connection:
        return [tuple(row) for row in connection.exec_driver_sql(query)]


def wait_until(holds):
    for _ in range(15_000):
        if holds():
            return
        time.sleep(0.02)
    raise AssertionError("it never happened")


def everything(database):
    """Each table's rows, in an order that is the same on both databases."""
    with database.read() as connection:
        return {
            name: sorted(map(tuple, connection.execute(select(table))), key=repr)
            for name, table in metadata.tables.items()
        }


@cache
def demo_history():
    """The demo site's posts and links up to a good while before `NOW`."""
    until = timestamp("2025-05-25")
    return tuple(
        tuple(one for one in some if one.created_at < until)
        for some in read_all(Dump.open(DEMO_SITE))
    )
