"""Training and the replay's baseline hold only a part of a site, and lose nothing by it."""

import math
import random
from collections import Counter

import pytest

from bot.domain import DAY, END_OF_TIME, Span
from bot.store.content import periods
from bot.training.site import bm25, labels
from bot.training.site.labels import Labels
from tests.helpers.sites import NOW, SITE, closure, question


def test_labels_hold_the_latest_closures_and_all_that_those_lead_to(
    database_url, load, database, monkeypatch
):
    closures = [(2, 1), (3, 2), (6, 4), (8, 3), (9, 10), (10, 7)]  # 9's original is the newer.
    load(
        [question(id_, 20 - id_) for id_ in range(1, 12)],
        [closure(source, target, 19.5 - source) for source, target in closures],
    )
    monkeypatch.setattr(labels, "MOST_DUPLICATES", 2)
    latest, whole = Labels.latest(database, SITE, NOW), Labels(database, SITE, NOW)
    assert latest.originals == {8: {3}, 10: {7}}
    assert latest.asked.keys() == {1, 2, 3, 7, 8, 9, 10, 11}
    assert latest.right_targets(8) == whole.right_targets(8) == {1, 2, 3}
    assert latest.cases(Span(), None, seed=0).ids == [8, 9, 10, 11]
    monkeypatch.setattr(labels, "_MOST_QUESTIONS", 2)
    assert Labels.latest(database, SITE, NOW).originals == {10: {7}}


def test_a_site_is_paged_through_even_where_dates_are_equal(
    database_url, load, database, monkeypatch
):
    load([question(id_, 9 - id_ // 3) for id_ in range(1, 9)])
    monkeypatch.setattr(periods, "_PAGE", 2)
    for newest_first in (False, True):
        pages = periods.pages(database, SITE, Span(0, NOW - 7 * DAY), newest_first)
        assert [id_ for page in pages for id_ in page] == sorted(range(1, 6), reverse=newest_first)
    every = Labels(database, SITE, NOW).every_question(END_OF_TIME)
    assert [one.id for one in every] == list(range(1, 9))


def by_the_formula(asked, earlier):
    texts = {one.id: Counter(one.title.split()) for one in earlier}
    mean = sum(text.total() for text in texts.values()) / max(1, len(texts))
    scores = Counter()
    for word in asked.title.split():
        holders = {id_: text for id_, text in texts.items() if word in text}
        rarity = math.log1p((len(texts) - len(holders) + 0.5) / (len(holders) + 0.5))
        for id_, text in holders.items():
            norm = 0.25 + 0.75 * text.total() / mean
            scores[id_] += rarity * text[word] * 2.2 / (text[word] + 1.2 * norm)
    return scores


def test_bm25_in_parts_gives_the_formulas_scores(monkeypatch):
    monkeypatch.setattr(bm25, "_PART", 7)
    chance, words = random.Random(0), ["grub", "apt", "wifi", "boot", "sound", "disk"]
    titles = [" ".join(chance.choices(words, k=chance.randint(1, 5))) for _ in range(30)]
    asked = [question(id_, 40 - id_, title) for id_, title in enumerate(titles, 1)]
    index = bm25.Bm25(asked)
    for place, one in enumerate(asked):
        expected, (ids, scores) = by_the_formula(one, asked[:place]), index.best(one, 4)
        assert scores == pytest.approx(sorted(expected.values(), reverse=True)[:4])
        assert scores == pytest.approx([expected[id_] for id_ in ids])
    assert bm25.Bm25([]).best(asked[0], 4) == ([], [])
