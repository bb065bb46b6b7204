from dataclasses import replace

import pytest
from typer.testing import CliRunner

from bot.domain import Relation
from bot.training.site.judged import read_judged
from scripts.labelling.__main__ import commands
from scripts.labelling.sheets import Case, read_labels, write_pages
from scripts.shipped.sources import JUDGED
from tests.helpers.sites import SITE, question

POSTS = [question(id_, 60 - id_, f"Title of {'abcde'[id_ - 1] * 3}") for id_ in range(1, 6)]


@pytest.fixture
def pages(app, load, tmp_path):
    notice = '<blockquote>Possible Duplicate: <a href="/questions/1">the answer</a></blockquote>'
    load([*POSTS[:4], replace(POSTS[4], body=f"{notice}<p>My own words</p>")])
    write_pages(app, SITE, [Case(5, [1, 2, 3], "random")], tmp_path / "pages")
    return tmp_path / "pages"


def test_a_label_goes_to_the_target_that_was_shown_in_its_place(pages, tmp_path):
    asked, *shown = (pages / "01.txt").read_text().splitlines()
    assert asked == "#1 Title of eee || My own words"
    letters = "".join("D" if "bbb" in line else "X" for line in shown)
    for written in (letters, "BBB"):  # The second time changes nothing.
        (pages / "01.labels").write_text(f"1 {written}\n")
        CliRunner().invoke(commands, ["collect", str(pages), str(tmp_path / "judged.tsv")])
        found = {pair.target_id: pair.relation for pair in read_judged(tmp_path / "judged.tsv")}
        assert found == {1: Relation.ISOLATED, 2: Relation.DUPLICATE, 3: Relation.ISOLATED}


def test_a_look_alike_may_have_a_reason(pages):
    (pages / "01.labels").write_text("1 D Lo X")
    assert [row[-1] for row in read_labels(pages)] == ["", "opposite", ""]


@pytest.mark.parametrize("text", ["1 Do X X", "1 DX", "2 DXX", "1 DXQ", "1 DXX\n1 DXX"])
def test_a_line_that_does_not_label_a_case_once_is_refused(pages, text):
    (pages / "01.labels").write_text(text)
    with pytest.raises(ValueError, match=r"01\.labels"):
        list(read_labels(pages))


def test_no_question_that_is_scored_was_labelled_for_training():
    for file in (JUDGED / "training").glob("*.tsv"):
        trained = {pair.question_id for pair in read_judged(file)}
        if (scoring := JUDGED / "scoring" / file.name).exists():
            assert trained.isdisjoint(pair.question_id for pair in read_judged(scoring))
