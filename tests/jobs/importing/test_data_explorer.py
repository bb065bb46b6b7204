import csv
import gzip
import io
import tracemalloc
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain import Question, timestamp
from bot.jobs.importing.data_explorer import QueryResults, Row, Skipped
from models.errors import BadInput

BODY = '<p>It says "no", é</p>\n\n<pre><code>a;b\n\tc\n</code></pre>'
QUOTED = BODY.replace('"', '""')
# As Data Explorer writes it: a bare header, every other cell quoted, and no last line break.
DOWNLOADED = (
    "Post Link,CreationDate,Score,Title,Body,Tags,ClosedDate,RelatedPostId\r\n"
    '"{\r\n  ""id"": 1234,\r\n  ""title"": ""Locked""\r\n}",'
    f'"2019-02-01 15:04:00","-2","Locked","{QUOTED}\n","<apt><c++>","2019-02-13 00:30:00","7"\r\n'
    '"7","2012-12-12 12:00:00","1500","#NAME?","<p>x</p>","|dpkg|","",""'
)
CLOSED = timestamp("2019-02-13T00:30")
LOCKED = Question(1234, timestamp("2019-02-01T15:04"), "Locked", BODY, ("apt", "c++"), -2)
EXPECTED = [
    Row(1234, replace(LOCKED, closed_at=CLOSED), LOCKED.tags, None, 7, CLOSED),
    Row(7, None, ("dpkg",)),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("csv")

    def read_(content, name="q.csv"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(QueryResults(folder / name, "askubuntu"))

    return read_


def test_views_are_read(read):
    (row,) = read('Id,CreationDate,Title,Body,ViewCount\n7,2012-12-12 12:00:00,A,B,"1,500"')
    assert row.question.views == 1500


def resaved(delimiter, *changes):
    text = io.StringIO()
    text.write(f"\ufeffMy query{delimiter * 3}\r\n\r\n")
    for row in csv.reader(io.StringIO(DOWNLOADED, newline="")):
        cells = [dict(changes).get(cell, cell) for cell in row]
        csv.writer(text, delimiter=delimiter).writerows([[*cells, ""], [""] * 9])
    return text.getvalue()


def dates(*written):
    return zip(
        ("2019-02-01 15:04:00", "2019-02-13 00:30:00", "2012-12-12 12:00:00"), written, strict=True
    )


@pytest.mark.parametrize(
    "text",
    [
        DOWNLOADED,
        resaved(",", *dates("2/1/2019 15:04", "2/13/2019 0:30", "12/12/2012 12:00")),
        resaved(",", *dates("2/1/19 3:04 PM", "2/13/19 12:30:00 AM", "12/12/12 12:00 PM")),
        resaved("\t", *dates("01/02/2019 15:04", "13/02/2019 00:30", "12/12/2012 12:00")),
        resaved(";", *dates("01.02.2019 15:04", "13.02.2019 00:30", "12.12.2012 12:00")),
        resaved(
            ",", *dates("2019-02-01T16:04:00.120+01:00", "2019/2/13 0:30", "2012-12-12 12:00Z")
        ),
        resaved(
            ",",
            ("7", "7.0"),
            ("1500", "1,500"),
            ("-2", "-2.0E+00"),
            ("", "NULL"),
            ("Post Link", " post_link"),
        ),
    ],
)
def test_a_file_gives_the_same_rows_after_a_spreadsheet(read, text):
    assert read(text) == EXPECTED


def test_files_may_be_joined_and_compressed(read):
    assert read(gzip.compress(f"{DOWNLOADED}\n{DOWNLOADED}".encode()), "q.csv.gz") == EXPECTED * 2


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (
            "Id,CreationDate,PostId,RelatedPostId,LinkTypeId\n"
            "90,2019-02-13 00:30:00,5,7,3\n91,2019-02-13 00:30:00,5,8,1",
            [Row(5, original_id=7, closed_at=CLOSED), Skipped("links that are not closures")],
        ),
        # The date is the link's, so the text can't be stored with it.
        (
            "PostId,RelatedPostId,CreationDate,Title,Body\n5,7,2019-02-13 00:30:00,a,b",
            [Row(5, original_id=7, closed_at=CLOSED)],
        ),
        ("Post Link,Post Link,Title\n5,7|A title,a", [Row(5), Row(7)]),
        ("Post Link,Website\nhttps://askubuntu.com/q/5,https://superuser.com/q/8", [Row(5)]),
        ("Id,PostTypeId\n5,1\n6,5", [Row(5), Skipped("other kinds of post")]),
        pytest.param(
            f"Id,CreationDate,Title,Body\n5,2019-02-13 00:30:00,a,{'b' * 32_759}",
            [Row(5)],
            id="cut",
        ),
    ],
)
def test_what_a_row_does_not_surely_say_is_left_to_the_api(read, text, rows):
    assert read(text) == rows


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        ("\nId,Reputation\n1,5", "line 2: 'Id,Reputation' is not the header of questions"),
        ("Id,Body,Body\n1,a,b", "line 1: two columns are named Body"),
        (DOWNLOADED.replace('"7","2012', '"1.2E+07","2012'), "line 11: Post Link '1.2E.07' is not"),
        (DOWNLOADED.replace('"-2"', '"-2.5"'), "line 2: Score '-2.5' is not a whole number"),
        (DOWNLOADED[:-20], "line 11: its quotes don't match"),
        (DOWNLOADED[:-6], "line 11: it has 6 cells, and the header has 8"),
        (DOWNLOADED.encode("cp1252"), "q.csv is not UTF-8"),
        (DOWNLOADED.encode("utf-16"), "q.csv is not UTF-8"),
        (DOWNLOADED.encode("utf-16-le", "ignore").replace(b"\xe9", b"e"), "line 1: it has a NUL"),
        ("Id,Id,Title\n1,2,a", "line 1: two columns are named Id"),
        ("Post Link\n4\nhttps://superuser.com/q/5", "line 3: .* not on askubuntu.com"),
        ("Id,Title,URL\n5,a,https://superuser.com/questions/5/a", "line 2: .* is on superuser.com"),
        ("PostId,CreationDate\n1,1/2/2019 3:04", "line 2: .* may have its day or its month first"),
        ("PostId,CreationDate\n1,13/2/2019 3:04\n2,2/13/2019 3:04", "line 2: .* its day or its"),
        ("PostId,CreationDate\n1,2019-02-01", "line 2: .* is not a date in figures, with a time"),
        ("PostId,CreationDate\n1,2019-02-30 03:04", "line 2: .* no date that a post could have"),
        ("PostId,CreationDate\n1,2919-02-01 03:04", "line 2: .* no date that a post could have"),
    ],
)
def test_a_wrong_file_is_refused_with_its_line_and_the_cause(read, text, said):
    with pytest.raises(BadInput, match=said):
        read(text)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, len(DOWNLOADED)), st.integers(0, 9), st.text('",;\r\n\0{}/.-9é', max_size=3))
def test_a_damaged_file_is_read_or_refused_with_a_line(read, start, length, damage):
    try:
        assert len(read(DOWNLOADED[:start] + damage + DOWNLOADED[start + length :])) <= 3
    except BadInput as error:
        assert "q.csv, line " in str(error)


ASKED = "2019-02-01 15:04:00"
USER, POST = (
    ("Id,Reputation,CreationDate", f"77,1,{ASKED}"),
    ("Id,PostTypeId,CreationDate,Title,Body", f"5,1,{ASKED},a,b"),
)
LINK = "Id,CreationDate,PostId,RelatedPostId,LinkTypeId", "90,2019-02-13 00:30:00,5,7,3"
WHOLE, CLOSURE = (
    Row(5, Question(5, LOCKED.created_at, "a", "b")),
    Row(5, None, None, None, 7, CLOSED),
)


@pytest.mark.parametrize(
    ("tables", "rows"),
    [
        ([LINK, POST], [CLOSURE, WHOLE]),
        ([POST, LINK, USER], [WHOLE, CLOSURE]),
        ([USER, POST, (LINK[0], ",,,,NULL")], [WHOLE]),
        # These may be the question's columns or an answer's.
        ([POST, ("Id,CreationDate,Title,Body", f"6,{ASKED},c,d")], [WHOLE]),
    ],
)
def test_each_table_of_a_join_is_read_by_itself(read, tables, rows):
    assert read("\n".join(map(",".join, zip(*tables, strict=True)))) == rows


def test_the_rows_that_excel_makes_of_a_long_cell_are_counted_and_its_question_is_fetched(read):
    header, cut = "Id,CreationDate,Body,Title,Tags", f"4,{ASKED},{'x' * 32_759},,"
    spill = ["42,,,,", "print(1, 2, 3, 4, 5, 6)", '"</p>""",Long,<apt>,,']
    text = "\n".join([header, cut, *spill, f"5,{ASKED},b,a,"])
    first, *spilled, last = read(text)
    assert (first, last.question) == (Row(4), WHOLE.question)
    assert ["spilled" in one.reason for one in spilled] == [True] * 3
    with pytest.raises(BadInput, match="line 7: Id 'stray'"):
        read(f"{text}\nstray,,,,")


@pytest.mark.parametrize("piece", [b"x", b",", b'"' + b"a" * 50 + b'\n",'])
def test_a_small_archive_of_an_endless_row_is_refused_in_little_memory(read, piece):
    packed = gzip.compress(b"Id,Title\n") + gzip.compress(piece * (1_000_000 // len(piece))) * 200
    tracemalloc.start()
    try:
        with pytest.raises(BadInput, match="line 2: the row has over 2,000,000 characters"):
            read(packed, "q.csv.gz")
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
