import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.errors import UserError
from bot.matching.search.terms import SearchTerms, count_held, holds_word, telling_words
from tests.helpers.sites import question


@pytest.mark.parametrize(
    ("typed", "text", "tags", "without"),
    [
        ("[apt] held back", "held back", [{"apt"}], ()),
        ("\ufeff held\r\nback [APT][tag:22.04] ", "held back", [{"apt"}, {"22.04"}], ()),
        ("[c++] or [c#] -[.net] casts", "casts", [{"c++", "c#"}], {".net"}),
        ("[dual-boot]", "dual boot", [{"dual-boot"}], ()),
        ("Held back [duplicate]", "Held back", [], ()),
        ("[Errno 13] in a[0] and b[i][j]", "[Errno 13] in a[0] and b[i][j]", [], ()),
    ],
)
def test_tags_are_read_as_the_site_writes_them(typed, text, tags, without):
    terms = SearchTerms.parse(typed)
    assert (terms.text, list(terms.tags), terms.without) == (text, tags, set(without))


def test_versions_and_languages_are_whole_words():
    assert telling_words("How do I use C++ or C# on 22.04? Use it!") == (
        "use",
        "c++",
        "c#",
        "22.04",
    )


def test_a_title_without_spaces_is_found_by_any_of_its_words():
    title = telling_words("Gitで設定項目がきえる")
    assert {"git", *telling_words("設定"), *telling_words("項目")} <= {*title}
    assert "きえ" not in title
    assert holds_word("辞書でkeyerrorになる", "keyerror") and holds_word("a権限b", "権限")


@pytest.mark.parametrize(
    ("typed", "body", "held"),
    [
        ("80073cf9", "<p>It says 0x80073CF9.</p>", 1),
        ("0x80073CF9", "<p>It says 80073cf9</p>", 1),
        ("80073cf9", "<p>It says 80073cf91</p>", 0),
        ("Error: ORA-00942 on import", "<p>ORA-00942: no such table</p>", 1),
        ("No sound on DV6000", "<p>My dv6000</p>", 0),
        ("error 404", "<p>I get a 404</p>", 1),
        ("error 404", '<a href="/q/404">4040</a>', 0),
        ("“held back” apt", "<p>It is <b>held</b>\nback.</p>", 1),
        ('"KeyError"', "<p>辞書でKeyErrorになる</p>", 1),
        ("「権限」", "<p>書き込む権限がない</p>", 1),
        ('"权限"', "<p>限权</p>", 0),
        ("80073cf9", "<p>错误0x80073CF9出现</p>", 1),
        ('"held back"', "<p>Back, and held</p>", 0),
    ],
)
def test_a_code_or_a_phrase_is_held_only_whole(typed, body, held):
    terms = SearchTerms.parse(typed)
    assert count_held(terms.errors + terms.phrases, question(1, body=body)) == held


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (" ?! ", "Give some words"),
        ("-[apt]", "Give some words"),
        ("x" * 1001, "1,000 characters"),
        ("[a][b][c][d][e][f]", "at most 5 tags"),
    ],
)
def test_what_cannot_be_searched_for_is_refused(typed, cause):
    with pytest.raises(UserError, match=cause):
        SearchTerms.parse(typed)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*'[]-"\0\ud800 \n\\*(.#İ1a', "or", "tag:", "0x", "error 404"])))
def test_any_text_gives_terms_that_a_database_can_hold(pieces):
    terms = SearchTerms.parse("".join(pieces)[:900] + " word")
    sent = " ".join([terms.text, *terms.words, *terms.tokens])
    assert b"\0" not in sent.encode() and terms.text.endswith("word")
