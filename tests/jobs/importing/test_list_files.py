import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain import CanonicalList, ListEntry
from bot.errors import UserError
from bot.jobs.importing.list_files import as_json, as_lines, merged, read_lists
from bot.jobs.importing.list_pages import page_links
from tests.helpers.sites import SITE

HAMMER = [
    ["apt lock", [{"qid": "15433", "title": "Unable to lock \ufffd"}, {"qid": 7, "title": ""}]],
    ["made, never filled", []],
    ["apt lock", [{"qid": "8", "title": "x", "triggers": ["Could not get lock"]}]],
]
LINES = """# My list

https://askubuntu.com/questions/15433/unable-to-lock#15435  # see https://superuser.com/q/1
- askubuntu.com/q/7/1234, Why does <a href> fail?
#8
  Trigger:   Could not   get lock
"""
MARKDOWN = """# Frequent questions
Read [the manual](https://example.org/manual) and [this](https://superuser.com/q/1) first.

1. [Unable to *lock*](https://askubuntu.com/q/15433), or [another][2].

  [2]: /questions/7/another
## [The third](http://www.askubuntu.com/q/8)
trigger: Could not get lock
"""
PAGE = """<!DOCTYPE html><html><body><div class="s-prose js-post-body"><p>
<a href="/questions/15433/unable">one</a> <A HREF='//askubuntu.com/q/7?x=1&amp;y'>two</a>
<a href="https://superuser.com/q/1">other</a> <a href="#top">top</a> <a href="http://[">bad</a>
<a href=https://askubuntu.com/a/8/1>an answer</a></div>
<div id="sidebar"><a href="/questions/99/related">Related</a></div>"""


def read(text, site=SITE):
    found = read_lists(site, text if isinstance(text, bytes) else text.encode(), "f", "mine")
    return {
        name: [(entry.post_id, *entry.triggers) for entry in entries]
        for name, entries in found.lists.items()
    }


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (json.dumps(HAMMER, ensure_ascii=False), "apt lock"),
        (json.dumps(HAMMER, indent="\t"), "apt lock"),
        (json.dumps(json.dumps(HAMMER)), "apt lock"),
        (json.dumps({"askubuntu_com_sowhl_lists": json.dumps(HAMMER)}, indent=4), "apt lock"),
        (LINES, "mine"),
        (f"list: apt\n{LINES}", "apt"),
        (MARKDOWN, "mine"),
        (f"<!-- language-all: lang-py -->\n{MARKDOWN}", "mine"),
        (f'<h1 align="center">Canon</h1>\n\n{MARKDOWN}', "mine"),
        (f"```python\n42\n```\n\n    43\n[44]\n{MARKDOWN}", "mine"),
        ("[one](/q/15433)\n```\n42\n```\n7\n8  # Eight\ntrigger: Could not get lock", "mine"),
    ],
)
def test_each_format_is_read_however_it_was_saved(text, name):
    for saved in (text, "\ufeff\n" + text.replace("\n", " \r\n") + "\r\n\r\n"):
        assert read(saved) == {name: [(15433,), (7,), (8, "Could not get lock")]}


@pytest.mark.parametrize(
    "text",
    [
        "Some I use.\n\nApt:\n- https://askubuntu.com/q/1\n- https://superuser.com/q/9\n\n* /q/2",
        "A | B\n---|---\n| Apt | https://askubuntu.com/q/1 |\n| Boot | _askubuntu.com/q/2_ |",
        "参照：https://askubuntu.com/q/1。\n「https://askubuntu.com/q/2」を見る",  # noqa: RUF001
        "- List: [sort one](/q/1)\n- List: nothing yet\n- Trigger: [in SQL](/q/2)",
        "List: https://askubuntu.com/q/1\n- list: https://askubuntu.com/q/2",
        "[A title that\nwraps](/q/1)\n<!--\n[old](/q/9)\n-->\n\n[unused]: /q/2",
        '- [https://askubuntu.com/q/9](/q/1 "A title")\n\n      - <a href="/q/2">deep</a>',
        json.dumps({"1": {"id": 1, "title": "One", "keywords": ["lock"]}, "2": {"id": 2}}),
        json.dumps({"askubuntu_com_duplicates": json.dumps({"1": {}, "2": {}})}),
    ],
)
def test_no_link_is_lost_to_the_words_and_marks_around_it(text):
    assert read(text) == {"mine": [(1,), (2,)]}


def test_a_link_is_read_once_however_deep_or_often_it_stands():
    nested = "<html>" + "<div class='post-text'>" * 100 + "<a href='/q/1'>x</a>"
    assert page_links(nested, "") == ["/q/1"]
    assert read("/q/1 " * 100 + "\ntrigger: no lock") == {"mine": [(1, "no lock")]}


def test_only_the_posts_of_a_page_are_read_and_other_sites_links_are_counted():
    found = read_lists(SITE, PAGE.encode() + b"caf\xe9", "saved.html", "mine")
    entries = [(one.post_id, one.may_be_answer) for one in found.lists["mine"]]
    assert (entries, found.foreign) == ([(15433, False), (7, False), (8, True)], 1)
    assert read(PAGE.replace("js-post-body", ""))["mine"][-1] == (99,)
    assert read(f"<!-- saved -->\n{PAGE}<pre>[like this](/q/5)</pre>") == read(PAGE)


def test_a_relative_link_on_another_sites_page_is_not_this_sites():
    stated = '<html><head><link rel="canonical" href="https://meta.askubuntu.com/q/5"></head>'
    assert read(PAGE.replace("<html>", stated)) == {"mine": [(7,), (8,)]}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("1\n\nHow do I lock?\n", "line 3: “How do I lock?” is not a question's address or id"),
        ("1\rhttps://superuser.com/q/1", "line 2: “https://superuser.com/q/1” is not on askubuntu"),
        ("1\nhttps://askubuntu.com/q/12345678901", "line 2: .* is not a question's address"),
        ("12,345", "line 1: .* is not a question's address"),
        ("1\nlist: other\ntrigger: no lock", "line 3: a trigger goes on the line below"),
        ("1\ntrigger: ?!", "line 2: the trigger “\\?!” needs at least three letters"),
        (" ".join(f"/q/{n}" for n in range(1, 12)) + "\ntrigger: abc", "line 2: .* up to 10"),
        ('[["a", [{"qid": 1, "site": "superuser.com"}]]]', "line 1: .* not from askubuntu.com"),
        ("1".encode("utf-16"), "f is not UTF-8"),
        ("1\nlist:", "line 2: a list's name needs 1 to 100"),
        ('[\n["a", [\n{"qid": 1},\n{"qid": "x"}]]]', "line 4: “x” is not a question's id"),
        ('[\n["a", [\n{"qid": true}]]]', "line 3: “true” is not a question's id"),
        ('[["a", [{"qid": 1}]],\n["b", [\n{"id": 1}]]]', 'line 3: .* has no "qid"'),
        ('[["a", [{"qid": 1}]],\n["b"]]', "line 2: .* is not a name with its questions"),
        ('[["a", [{"qid": 1, "trigger": "abc"}]]]', 'line 1: .* must be spelled "triggers"'),
        ('[["a", [{"qid": 1, "triggers": [404]}]]]', "line 1: the trigger “404” is not text"),
        ('[["a",\n[{"qid": 1},]]]', "line 2: it is not valid JSON at column"),
        ('{"superuser_com_sowhl_lists": "[]"}', "line 1: it holds no lists of askubuntu.com"),
        pytest.param("[" * 100_000, "line 1: it is not a list", id="deep"),
        ("1\ntrigger: caf\xe9".encode("latin-1"), "line 2: it is not UTF-8"),
        ("", "names no question of askubuntu.com"),
        ('<p><a href="https://superuser.com/q/1">', "no question of askubuntu.com, only 1 of"),
        pytest.param("1\n" * 50_001, "over 50,000 questions", id="long"),
        pytest.param(" " * 10_000_001, "over 10 MB", id="large"),
    ],
)
def test_a_wrong_list_is_refused_with_its_line_and_the_cause(text, said):
    with pytest.raises(UserError, match=said.replace("lock?", "lock.")):
        read(text)


_MARKS = st.lists(
    st.sampled_from([*"#[]\"'\\<|,é:", "list:", "](/q/5)", "https://askubuntu.com/q/3", "a b"]),
    max_size=4,
).map(lambda parts: "".join(parts))
_TEXTS = _MARKS.map(lambda text: f"{text}word")
_PHRASES = st.lists(_TEXTS, max_size=2, unique=True).map(tuple)
_ENTRIES = st.lists(
    st.builds(ListEntry, st.integers(1, 999_999_999), _PHRASES, _PHRASES, st.just("") | _TEXTS),
    min_size=1,
    max_size=3,
    unique_by=lambda entry: entry.question_id,
).map(tuple)


def entries_in(text, source="f"):
    found = read_lists(SITE, text.encode(), source, "f").lists
    return {name: tuple(merged(one.post_id, [one]) for one in some) for name, some in found.items()}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.dictionaries(_MARKS.filter(bool), _ENTRIES, min_size=1, max_size=3), _MARKS | st.text())
def test_what_is_written_reads_back_the_same(held, title):
    lists = [CanonicalList(*one) for one in held.items()]
    titles = {entry.question_id: title for entries in held.values() for entry in entries}
    for write in (as_json, as_lines):
        assert entries_in(write(SITE, lists, titles)) == held


def test_notes_and_not_for_phrases_are_read_as_people_type_them():
    said = {"f": (ListEntry(1, (), ("C", "snap"), "One. Two."),)}
    assert (
        entries_in("1\r\n Not For : C\r\nnot_for:snap\r\nNote: One.\r\nnote:Two.\r\nnote:") == said
    )
    page = (
        "Note: prose.\n\n- [A](/q/1)\n  - not\xa0for: C\n  - Not-for: snap\n  - note: One. Two.\n"
    )
    assert entries_in(f"{page}\nNote: more prose.", "f.md") == said
    with pytest.raises(UserError, match='“notFor” must be spelled "not_for"'):
        entries_in('[["a", [{"qid": 1, "notFor": "C"}]]]')


@pytest.mark.parametrize(
    ("keyword", "source"), [("Note: ", "f"), ("note:", "f"), ("note: ", "f.md")]
)
def test_a_question_that_a_note_links_is_no_entry(keyword, source):
    note = "For snap, use https://askubuntu.com/q/5"
    text = f"https://askubuntu.com/q/1\n{keyword}{note}\nnot for: snap"
    assert entries_in(text, source) == {"f": (ListEntry(1, (), ("snap",), note),)}


def test_a_note_keeps_its_joiners_but_no_control_character():
    words = "\u0645\u06cc\u200c\u0634\u0648\u062f \U0001f469\u200d\U0001f4bb"
    (entry,) = entries_in(f"1\nnote: {words}\x1b\u200d\u202eend")["f"]
    assert entry.note == f"{words} end"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.sampled_from([json.dumps(HAMMER), LINES, MARKDOWN, PAGE]), st.data())
def test_a_damaged_list_is_read_or_refused_and_never_crashes(text, data):
    start = data.draw(st.integers(0, len(text)))
    damaged = text[:start].encode() + data.draw(st.binary(max_size=3))
    try:
        assert read(damaged + text[start + data.draw(st.integers(0, 30)) :].encode())
    except UserError as error:
        assert "f" in str(error).split(",")[0].split()
