"""The models' own scores for a batch, before calibration. Matching and training share this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from bot.domain import KnowledgeUnit
from bot.matching.answers.standing import claims
from bot.matching.candidates import Candidates
from bot.matching.query import Query, asked_about
from bot.matching.rows import Bools, Floats, Ints, Pairs, best, ranks
from bot.matching.site_reader import SiteReader
from bot.store.content.vectors import Vectors
from models.classifiers.classifier import Classifier
from models.pairs import RELATIONS, Difference
from models.ranking.judgement import DIFFERS, Judgement
from models.ranking.ranker import Ranker
from models.text.differences.compare import KINDS, Post
from models.text.differences.compare import differences as differences_of

# How many of a query's candidates are worth the classifier's time.
SHORTLIST = 10
_PINNED_LOG_ODDS, _LISTED_LOG_ODDS, _TRIGGERED_LOG_ODDS = 1.0, 1.5, 1.0
# About one closure in twenty is less alike than this, even through its original's duplicates.
_RELATED = 0.5
_PLACES_FOR_CODES, _PLACES_FOR_PARTS, _PLACES_FOR_TRIGGERS = 6, 2, 3


@dataclass(frozen=True)
class Scored:
    """One query's shortlist, in the ranker's order."""

    query: Query
    shortlist: Candidates
    scores: Floats  # [targets], from the ranker
    relations: Floats  # [targets, 4], from the classifier; NaN where the screen settled the pair
    differences: Sequence[tuple[Difference, ...]]  # [targets]

    @cached_property
    def columns(self) -> dict[str, Floats]:
        """What a `Judgement` may read. It finds them by name, so no meaning may change."""
        return _columns(self.shortlist, self.scores, self.relations, self.differences)

    def scores_after(self, judgement: Judgement | None) -> Floats:
        """The ranker's, less what the differences cost. The confidence is made from these."""
        return self.scores + (judgement.against(self.columns) if judgement else 0)

    @property
    def screened(self) -> Bools:
        return np.isnan(self.relations[:, 0])


def shortlists(
    reader: SiteReader, ranker: Ranker, queries: Sequence[Query]
) -> tuple[Candidates, Floats]:
    """Each query's best candidates, and the ranker's scores for them."""
    has_text = np.array([query.has_text for query in queries], bool)
    embedded = reader.vectors(queries)
    candidates = reader.candidates(queries, embedded=embedded)
    candidates = candidates[np.flatnonzero(has_text[candidates.query])]
    features = candidates.features
    scores = ranker.scores(features) + _PINNED_LOG_ODDS * candidates.pinned
    scores += _list_favour(candidates)
    rows = best(candidates.query, scores, len(candidates))
    owners, targets = candidates.query[rows], candidates.target[rows]
    has_place = np.zeros(len(rows))
    for reasons, places in (
        (features["rare_code_in_group"], _PLACES_FOR_CODES),
        (features["same_part"], _PLACES_FOR_PARTS),
        (candidates.triggered, _PLACES_FOR_TRIGGERS),
    ):
        holders = np.flatnonzero(reasons[rows])
        has_place[holders[ranks(owners[holders]) < places]] = 1
    listed = asked_about(queries).rows_of(Pairs(owners, targets)) >= 0
    rivals = candidates.by_answer[rows]
    rivals[best(owners, has_place, SHORTLIST)] = True
    _choose_answers(reader, queries, embedded, candidates, rows[rivals], rows[listed])
    # A claim yields to the places above, and to the ranker's best.
    has_place += 0.5 * ((candidates.claim[rows] > 0) | (ranks(owners) == 0))
    listed[best(owners, has_place, SHORTLIST)] = True
    rows = rows[listed]
    return candidates[rows], scores[rows]


def _choose_answers(
    reader: SiteReader,
    queries: Sequence[Query],
    embedded: tuple[Vectors, Vectors],
    candidates: Candidates,
    rivals: Ints,
    others: Ints,
) -> None:
    """Fills in `helping` for both kinds of row. Only `rivals` may get a `claim`."""
    rows: list[dict[int, int]] = [{} for _ in queries]
    for row in {*rivals.tolist(), *others.tolist()}:
        rows[candidates.query[row]][candidates.target.item(row)] = row
    wanted = [(query, list(own)) for query, own in zip(queries, rows, strict=True)]
    may_claim = set(rivals.tolist())
    for own, chosen in zip(rows, reader.helping(wanted, embedded), strict=True):
        for target, helping in chosen.items():
            candidates.helping[own[target]] = helping
        contest = {target: one for target, one in chosen.items() if own[target] in may_claim}
        for target, chance in claims(contest).items():
            candidates.claim[own[target]] = chance


def score(
    reader: SiteReader,
    ranker: Ranker,
    classifier: Classifier,
    fields: Sequence[str],
    queries: Sequence[Query],
    screen: Judgement | None = None,
) -> list[Scored]:
    """The classifier reads every pair but those that `screen` settles."""
    listed, scores = shortlists(reader, ranker, queries)
    to_search = to_read = np.ones(len(listed), bool)
    if screen:
        insists = np.array([query.read_every_pair for query in queries], bool)[listed.query]
        worth = screen.worth_reading(_columns(listed, scores, *_unread(len(listed))))
        to_search, to_read = (one | insists for one in worth)
    return read(reader, classifier, fields, queries, listed, scores, to_search, to_read)


def read(
    reader: SiteReader,
    classifier: Classifier,
    fields: Sequence[str],
    queries: Sequence[Query],
    listed: Candidates,
    scores: Floats,
    to_search: Bools,
    to_read: Bools,
) -> list[Scored]:
    """Searches some rows for differences, and has the classifier read some of those."""
    relations, differences = _unread(len(listed))
    each = list(zip(queries, listed.rows_by_query(len(queries)), strict=True))
    wanted = [(query, listed.target[rows][to_search[rows]].tolist()) for query, rows in each]
    pairs = reader.units(wanted)
    texts = reader.texts([*compress(pairs, to_read[to_search])], fields)
    relations[to_read] = classifier.probabilities(texts, retrieved=True)
    # An original is not about its own error alone, once the query's has been closed against it.
    same_error = listed.features["message_in_group"] + listed.features["rare_code_in_group"]
    for row, pair in zip(np.flatnonzero(to_search).tolist(), pairs, strict=True):
        found = differences_of(*map(_post, pair))
        differences[row] = tuple(d for d in found if not (d.kind == "error" and same_error[row]))
    return [
        Scored(query, listed[rows], scores[rows], relations[rows], differences[rows])
        for query, rows in each
    ]


def _list_favour(candidates: Candidates) -> Floats:
    """What being on a curator's list adds to the log-odds of the ranker, which knows no lists.

    A list says what closures would say. So it counts less with each that the ranker has seen.
    """
    features = candidates.features
    is_favoured = candidates.listed & (features["best_similarity_in_group"] >= _RELATED)
    listed = _LISTED_LOG_ODDS * is_favoured / (1 + features["closures"])
    return listed + _TRIGGERED_LOG_ODDS * candidates.triggered


def _unread(pairs: int) -> tuple[Floats, list[tuple[Difference, ...]]]:
    return np.full((pairs, len(RELATIONS)), np.nan), [()] * pairs


def _post(unit: KnowledgeUnit) -> Post:
    question, answers = unit.question, tuple(answer.body for answer in unit.answers)
    return Post(question.id, question.title, question.body, question.tags, answers)


def _columns(
    pairs: Candidates,
    scores: Floats,
    relations: Floats,
    differences: Sequence[tuple[Difference, ...]],
) -> dict[str, Floats]:
    differs = {DIFFERS + kind: np.zeros(len(pairs)) for kind in KINDS}
    for row, found in enumerate(differences):
        for one in found:
            differs[DIFFERS + one.kind][row] = 1
    logs = np.log(relations.clip(1e-4))
    of_classifier = {f"log_{name}": logs[:, column] for column, name in enumerate(RELATIONS)}
    # A list makes a target likelier to be chosen, but makes no pair more of a duplicate.
    return pairs.features | {"score": scores - _list_favour(pairs)} | of_classifier | differs
