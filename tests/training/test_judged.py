import json
import random

import numpy as np
import pytest

from bot.domain import Answer, Relation
from bot.errors import UserError
from bot.matching.query import Query
from bot.training.site.judged import JudgedPair, read_judged, score_judged
from models.errors import BadInput
from models.evaluation.pair_report import JudgedReport
from tests.helpers.judging import serve, version_with
from tests.helpers.sites import ROOT, SITE, demo_history

HEADER = "site\tquestion_id\ttarget_id\trelation\n"
QUESTIONS = sorted(
    (post for post in demo_history()[0] if not isinstance(post, Answer)), key=lambda q: q.created_at
)
CLOSURES = [(one.source_id, one.target_id) for one in demo_history()[1] if one.kind == "duplicate"]


@pytest.fixture
def file_of(tmp_path):
    def file_of_(text):
        (tmp_path / "judged.tsv").write_bytes(text.encode())
        return tmp_path / "judged.tsv"

    return file_of_


def rows_of(site=SITE):
    rows = [(*pair, "duplicate") for pair in CLOSURES[-6:]]
    rows += [(asked, QUESTIONS[8].id, "isolated") for asked, _ in CLOSURES[-6:]]
    return "".join(f"{site}\t{asked}\t{target}\t{label}\n" for asked, target, label in rows)


def test_the_committed_files_are_read_whole():
    for file in (ROOT / "data" / "judged" / "scoring").glob("*.tsv"):
        assert len(read_judged(file)) == len(file.read_text().splitlines()) - 1


@pytest.mark.parametrize("seed", range(20))
def test_a_file_is_read_however_it_was_saved(file_of, seed):
    draw = random.Random(seed)
    pairs = [
        JudgedPair(SITE, draw.randrange(1, 10**6), draw.randrange(1, 10**6), relation)
        for relation in Relation
    ]
    order, delimiter = draw.sample(range(5), 5), draw.choice("\t,;")
    number, quote = draw.choice(["{}", "{}.0", " {} "]), draw.choice(["{}", '"{}"'])
    header = ["Site", "Question ID", "target_id", "relation", "note"]
    rows = [
        [SITE, number.format(p.question_id), number.format(p.target_id), p.relation.title(), "a b"]
        for p in pairs
    ]
    lines = [
        delimiter.join(quote.format(row[at]) for at in order)
        for row in (header, *rows[:2], [""] * 5, header, *rows[2:])
    ]
    top = draw.choice([[], ["Our labels", ""]])
    text = draw.choice(["", "\ufeff"]) + draw.choice(["\n", "\r\n"]).join([*top, *lines, "", ""])
    assert read_judged(file_of(text)) == pairs


@pytest.mark.parametrize("notes", [('"15 inch', 'screen"'), ('"two\nlines"', "one")])
def test_quotes_in_another_column_lose_no_row(file_of, notes):
    text = HEADER.strip() + "\tnote\na\t2\t1\tdirect\t{}\na\t3\t1\tdirect\t{}\n".format(*notes)
    assert [pair.question_id for pair in read_judged(file_of(text))] == [2, 3]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "has no header"),
        ("a\t2\t1\tdirect\n", "has no header"),
        (HEADER, "no pairs"),
        (HEADER + "\na\t2\t1\trelated\n", "line 3: 'related' is not a relation"),
        (HEADER + "a\t2\t1.5\tdirect\n", "line 2: '1.5' is not a question's id"),
        (HEADER + "a\t2\t1.000\tdirect\n", "line 2: '1.000' is not a question's id"),
        (HEADER + "askubuntu.\t2\t1\tdirect\n", "line 2: 'askubuntu.' is not a site"),
        (HEADER + "a\t2\n", "line 2: '' is not a question's id"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(file_of, text, complaint):
    with pytest.raises((UserError, BadInput), match=complaint):
        read_judged(file_of(text))


def test_a_pair_scores_as_it_is_suggested_and_one_off_the_shortlist_is_scored_too(
    app, indexed_history
):
    matcher, asked = app.matcher_for(SITE, version_with(app)), QUESTIONS[-2]
    (match,) = matcher.match([Query.replayed(asked)])
    listed = [one.target_id for one in match.suggestions]
    far = next(one.id for one in QUESTIONS if one.id not in listed)
    targets = [far, 10**6, listed[3], QUESTIONS[-1].id, listed[0], listed[3]]
    pairs = [JudgedPair("other", asked.id, target, Relation.DIRECT) for target in targets]
    scored = score_judged(matcher, pairs)
    assert [pair.target_id for pair in scored.pairs] == [far, listed[3], listed[0], listed[3]]
    assert scored.unscored == {
        "the target is not stored": [pairs[1]],
        "the target is not older than the question": [pairs[3]],
    }
    shown = [list(match.suggestions[rank].probabilities.values()) for rank in (3, 0, 3)]
    assert scored.chances[1:] == pytest.approx(np.array(shown), abs=1e-4)
    assert scored.cosines[0] < scored.cosines[2]
    assert scored.labels.tolist() == [1] * 4


def test_the_figures_are_those_worked_out_by_hand():
    duplicate = np.array([0.95, 0.91, 0.65, 0.15, 0.11])
    chances = np.column_stack([duplicate, np.zeros((5, 2)), 1 - duplicate])
    report = JudgedReport.of(
        np.array([0, 1, 3, 0, 3]), chances.argmax(1), chances, np.array([5.0, 1, 2, 4, 3])
    )
    assert (report.auc, report.cosine_auc) == (0.6667, 1)
    assert (report.called_duplicate, report.labelled_duplicate_or_direct.value) == (3, 0.6667)
    assert report.relations.macro_f1 == pytest.approx((0.4 + 0 + 0.5) / 3)
    assert [(one.low, one.pairs) for one in report.calibration] == [(0.1, 2), (0.6, 1), (0.9, 2)]
    assert report.calibration_error == pytest.approx((2 * 0.37 + 0.65 + 2 * 0.43) / 5)


def test_the_command_scores_a_file_that_knows_the_site_by_another_name(
    bot, app, indexed_history, file_of
):
    serve(app, learned_from={"archive": 1})
    file = file_of(HEADER + rows_of("archive") + "archive\t999999\t1\tdirect\n")
    figures = json.loads(bot("evaluate", "--site", SITE, "--judged", file, "--json").out)
    assert (figures["pairs"], figures["unscored"]) == (12, {"the question is not stored": 1})
    assert figures["auc"] > 0.9
    assert "learned from archive" in figures["warning"]
    printed = bot("evaluate", "--site", SITE, "--judged", file).out
    assert f"macro-F1 {figures['macro_f1']:.3f}" in printed
    assert "Not scored, because the question is not stored: 1." in printed


def test_the_command_takes_the_sites_rows_of_several_and_needs_no_judgement(
    bot, app, indexed_history, file_of
):
    serve(app, None, learned_from={})
    on = ("evaluate", "--site", SITE, "--judged")
    figures = json.loads(bot(*on, file_of(HEADER + rows_of("a") + rows_of()), "--json").out)
    assert (figures["pairs"], figures["judges"], figures["warning"]) == (12, False, None)
    assert figures["unscored"] == {"the row names another site": 12}
    assert (
        "has pairs of a, b, and none" in bot(*on, file_of(HEADER + rows_of("a") + rows_of("b"))).err
    )
    assert "No pair of" in bot(*on, file_of(HEADER + "a\t999999\t1\tdirect\n")).err
    assert "not for --judged" in bot(*on, file_of(HEADER), "--since", "2020-01-01").err
