"""Whatever a dump holds and however it is written, the reader gives it back or counts it."""

from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain import Answer, Question, date_text
from bot.errors import UserError
from bot.stackexchange.dump import xml_rows
from bot.stackexchange.dump.rows import to_outline, to_post
from bot.stackexchange.dump.xml_rows import RowParser
from tests.helpers.sites import NOW

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=50)
pytestmark = pytest.mark.filterwarnings("error")

LEGAL = st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufffe\uffff")
MARKUP = ["<row ", "</posts>", ' Body="', "&amp;", "&#x0;", "<!--", "'", '"', "\n", "\r", "\t"]
TEXT = st.lists(st.text(LEGAL, max_size=8) | st.sampled_from(MARKUP), max_size=4).map("".join)
IDS, DATES = st.integers(1, 10**9), st.integers(0, NOW)
TAGS = st.lists(st.sampled_from(["c++", "c#", ".net", "a", "日本語"]), max_size=3).map(tuple)
POSTS = st.lists(
    st.builds(Question, IDS, DATES, TEXT, TEXT, TAGS, deleted_at=st.none() | DATES)
    | st.builds(Answer, IDS, IDS, DATES, TEXT, st.integers(-99, 99)),
    min_size=1,
    max_size=5,
)
FORMS = st.fixed_dictionaries(
    {
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "newline": st.sampled_from(["\n", "\r\n", "\r", ""]),
        "comment": st.sampled_from(["", "<!-- A\nlicence. -->"]),
    }
)
CHUNKS = st.integers(1, 400)


def row_of(post, piped=False):
    def date(seconds):
        return seconds if seconds is None else date_text(seconds, "%Y-%m-%dT%H:%M:%S.999")

    columns = {"Id": post.id, "Body": post.body, "CreationDate": date(post.created_at)}
    columns |= {"Score": post.score, "DeletionDate": date(post.deleted_at)}
    if isinstance(post, Answer):
        columns |= {"PostTypeId": 2, "ParentId": post.question_id}
    else:
        tags = f"|{'|'.join(post.tags)}|" if piped else "".join(f"<{tag}>" for tag in post.tags)
        columns |= {"PostTypeId": 1, "Title": post.title, "Tags": tags}
    cells = (
        f"""{name}={quoteattr(str(value), {'"': "&quot;"})}"""
        for name, value in columns.items()
        if value is not None
    )
    return f"<row {' '.join(cells)} />"


def table(rows, encoding="utf-8", newline="\n", comment=""):
    head = [f'<?xml version="1.0" encoding="{encoding[:6].strip("-")}"?>', comment, "<posts>"]
    # The padding takes the rows past the head, which is read in one piece.
    padding = " " * xml_rows._HEAD_BYTES
    return newline.join([*head, padding, *rows, "</posts>"]).encode(encoding)


def read(content, chunk, bodies=True):
    rows = []
    parser = RowParser("Posts.xml", "posts", rows.extend, bodies)
    head = xml_rows._HEAD_BYTES
    parser.feed(content[:head])
    for start in range(head, len(content), chunk):
        parser.feed(content[start : start + chunk])
    parser.close()
    return rows, parser.skipped


@seeded
@given(POSTS, FORMS, st.booleans(), CHUNKS)
def test_every_form_and_chunking_gives_the_posts_back(posts, form, piped, chunk):
    content = table([row_of(post, piped) for post in posts], **form)
    (rows, skipped), (outlines, _) = read(content, chunk + 40), read(content, chunk + 40, False)
    assert (list(map(to_post, rows)), skipped) == (posts, {})
    assert list(map(to_outline, outlines)) == list(map(to_outline, rows))


@seeded
@given(POSTS, FORMS, st.data())
def test_a_table_that_is_cut_anywhere_is_refused(posts, form, data):
    content = table(map(row_of, posts), **form)
    lost = data.draw(st.integers(1, 600) | st.integers(1, len(content)))
    with pytest.raises(UserError, match=r"cut off|not a dump's table"):
        read(content[:-lost], 4096)


@seeded
@given(
    POSTS, st.data(), st.sampled_from(['"', "<", "&", "<!--", "<![CDATA[", ">", "</x>", ""]), CHUNKS
)
def test_damage_to_one_row_costs_no_other_and_is_counted(posts, data, junk, chunk):
    rows = [row_of(post) for post in posts]
    hit = data.draw(st.integers(0, len(rows) - 1))
    start = data.draw(st.integers(len("<row "), len(rows[hit]) - 1))
    rows[hit] = rows[hit][:start] + junk + rows[hit][start + data.draw(st.integers(0, 200)) :]
    found, skipped = read(table(rows), chunk)
    assert len(found) + skipped.total() == len(posts)
    if not skipped:
        del found[hit]
    assert list(map(to_post, found)) == posts[:hit] + posts[hit + 1 :]


@seeded
@given(
    st.sampled_from([code for code in range(32) if chr(code) not in "\t\n\r"] + [0xFFFE, 0xFFFF]),
    st.sampled_from(["&#x{:X};", "&#x{:04x};", "&#{};", "{:c}"]),
    TEXT,
)
def test_an_illegal_character_becomes_a_space(code, spelling, text):
    row = row_of(Question(1, 0, f"a\0b{text}", f"{text}\0", ("c#",)))
    rows, skipped = read(table([row.replace("\0", spelling.format(code))]), 64)
    assert list(map(to_post, rows)) == [Question(1, 0, f"a b{text}", f"{text} ", ("c#",))]
    assert not skipped
