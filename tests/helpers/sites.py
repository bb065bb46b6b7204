"""Small sites for tests, as values and as dump files."""

import time
from functools import cache
from pathlib import Path

import py7zr
from sqlalchemy import select

from benchmarks.dumps import write_dump as write_dump
from bot.domain import DAY, Answer, Link, LinkKind, Question, timestamp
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
