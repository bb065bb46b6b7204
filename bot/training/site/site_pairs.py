"""What a classifier learns from on a site: its labelled pairs, and its text."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from bot.domain import Span, Verdict
from bot.matching.query import Query
from bot.matching.scoring import SHORTLIST
from bot.matching.site_reader import SiteReader
from bot.reporting import Reporter
from bot.store.content import periods, posts
from bot.store.engine.database import Database
from bot.training.site.candidate_lists import CandidateList
from bot.training.site.labels import Labels
from models.classifiers.classifier import Classifier, Example, classified
from models.pairs import DUPLICATE, ISOLATED, Pair
from models.ranking.ranker import Ranker
from models.text.preparation import UnitText

FIELDS = ["title", "body", "answers"]
_BATCH = 500
_RETRIEVED_PER_DUPLICATE = 3
# About how the pairs that a community has closed are judged.
OF_A_CLOSURE = (0.7, 0.25, 0.04, 0.01)
_OF_A_REJECTION = (0.0, 0.0, 0.0, 1.0)


def site_text(
    database: Database, site: str, until: int, prepare: Callable[..., UnitText] = UnitText.from_html
) -> Iterator[str]:
    """Each knowledge unit as it was at `until`, newest first."""
    for ids in periods.pages(database, site, Span(0, until), newest_first=True):
        with database.read() as connection:
            units = posts.units(connection, site, ids, until)
        for _, unit in sorted(units.items()):
            question, answers = unit.question, (answer.body for answer in unit.answers)
            yield prepare(question.title, question.body, answers).joined(FIELDS)


def retrieved_pairs(
    labels: Labels, lists: Sequence[CandidateList], ranker: Ranker, seed: int
) -> list[Pair]:
    """Shortlisted originals beside their rivals, and the pairs that moderators rejected.

    Without these, a classifier would call everything that a search returns related.
    """
    chance, pairs = random.Random(seed), []
    for one in lists:
        if originals := one.case.originals:
            best = np.argsort(-ranker.scores(one.ranked.features))[:SHORTLIST]
            shortlist = [one.ids[row] for row in best]
            rivals = [id_ for id_ in shortlist if id_ not in originals]
            chosen = chance.sample(rivals, min(_RETRIEVED_PER_DUPLICATE, len(rivals)))
            chosen += [id_ for id_ in shortlist if id_ in originals]
            pairs += [labels.graph.pair(one.case.question.id, id_) for id_ in chosen]
    return pairs + [
        Pair(question, target, ISOLATED)
        for (question, target), verdict in labels.verdicts.items()
        if verdict is Verdict.WRONG and question in labels.asked and target in labels.asked
    ]


def site_examples(
    reader: SiteReader,
    labels: Labels,
    linked: Iterable[Pair],
    retrieved: Iterable[Pair] = (),
    fields: Sequence[str] = FIELDS,
) -> list[Example]:
    """Oldest first."""
    both = [(False, pair) for pair in linked] + [(True, pair) for pair in retrieved]
    both.sort(key=lambda one: (labels.asked[one[1].newer], one))
    return [example_of(reader, labels, pair, was_retrieved, fields) for was_retrieved, pair in both]


def example_of(
    reader: SiteReader, labels: Labels, pair: Pair, retrieved: bool, fields: Sequence[str] = FIELDS
) -> Example:
    """Its texts are as they were when the newer question was asked."""
    query = Query.replayed(labels.questions([pair.newer])[pair.newer])
    (texts,) = reader.texts(reader.units([(query, [pair.older])]), fields)
    is_rejected = labels.verdicts.get((pair.newer, pair.older)) is Verdict.WRONG
    chances = _OF_A_REJECTION if is_rejected else None
    return Example(texts, pair.label, labels.site, retrieved, chances)


def as_judged(examples: Sequence[Example], judge: Classifier, reporter: Reporter) -> list[Example]:
    """Gives retrieved pairs chances from `judge`, a classifier that has learned from judgements.

    Most related pairs have no link. Taught that they are `isolated`, it would forget what it knows.
    """
    rows = [row for row, one in enumerate(examples) if one.retrieved and not one.chances]
    found = list(examples)
    with reporter.task(f"Judging {len(rows):,} retrieved pairs", len(rows)) as advance:
        for start in range(0, len(rows), _BATCH):
            some = rows[start : start + _BATCH]
            said = classified(judge, [examples[row] for row in some])
            for row, chances in zip(some, said, strict=True):
                if examples[row].label == DUPLICATE:
                    chances = (chances + OF_A_CLOSURE) / 2
                found[row] = replace(examples[row], chances=tuple(chances.tolist()))
            advance(len(some))
    return found
