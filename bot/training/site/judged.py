"""Judged files: pairs of a site's questions, each with the relation that a curator would give."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.domain import Question, Relation
from bot.errors import UserError
from bot.matching.matcher import Matcher
from bot.matching.query import Query
from bot.matching.rows import Floats, Ints
from bot.reporting import Advance
from bot.sites import site_name
from bot.store.content import posts
from models.csv_files import BadRow, CsvFile, Rows, column_names
from models.pairs import DUPLICATE, RELATIONS

_COLUMNS = column_names(("site", "question_id", "target_id", "relation"))
# A spreadsheet may write 13441 as 13441.0 or 13,441.
_ID = re.compile(r"([0-9]{1,9}|[0-9]{1,3}(?:[,\s'][0-9]{3}){1,2})(?:[.,]00?)?")
_BATCH = 32
_NOT_OFFERED = "the target has no vector, or its closures lead back to the question"


@dataclass(frozen=True)
class JudgedPair:
    site: str
    question_id: int
    target_id: int
    relation: Relation


@dataclass(frozen=True)
class ScoredPairs:
    """Each array has a row for each of `pairs`, which keep the order that they were given in."""

    pairs: list[JudgedPair]
    chances: Floats  # [pairs, 4], as a suggestion's `probabilities`
    relations: Ints
    classified: Floats  # the classifier's own chance of `duplicate`; NaN if screened
    cosines: Floats  # between the two questions' whole vectors
    # The other pairs, by the reason.
    unscored: dict[str, list[JudgedPair]]

    @property
    def labels(self) -> NDArray[np.int64]:
        return np.array([RELATIONS.index(pair.relation) for pair in self.pairs], np.int64)


def read_judged(path: Path) -> list[JudgedPair]:
    file = CsvFile(path)
    delimiter, header_line, places = _header(file)
    pairs = file.parsed(delimiter, header_line, lambda rows: list(_pairs(path, rows, places)))
    if not pairs:
        raise UserError(f"{path} has a header, but no pairs.")
    return pairs


def score_judged(
    matcher: Matcher, pairs: Sequence[JudgedPair], advance: Advance = lambda count: None
) -> ScoredPairs:
    """Scores each pair on the matcher's site, as of when its question was asked."""
    reader = matcher.reader
    with reader.database.read() as connection:
        ids = {id_ for pair in pairs for id_ in (pair.question_id, pair.target_id)}
        stored = posts.by_id(connection, reader.site, ids)
    targets = defaultdict(list)
    for pair in pairs:
        if not _obstacle(pair, stored):
            targets[pair.question_id].append(pair.target_id)
    advance(len(pairs) - sum(map(len, targets.values())))
    # A batch reads the links of its whole span of time, so it is best kept short.
    asked = sorted(targets, key=lambda id_: stored[id_].created_at)
    found: dict[tuple[int, int], _Row] = {}
    for start in range(0, len(asked), _BATCH):
        queries = [
            replace(Query.replayed(stored[id_]), asked_about=tuple(dict.fromkeys(targets[id_])))
            for id_ in asked[start : start + _BATCH]
        ]
        found |= dict(_score(matcher, queries, stored))
        advance(sum(len(targets[query.question.id]) for query in queries))

    scored, rows, unscored = [], [], defaultdict(list)
    for pair in pairs:
        if row := found.get((pair.question_id, pair.target_id)):
            scored.append(pair)
            rows.append(row)
        else:
            unscored[_obstacle(pair, stored) or _NOT_OFFERED].append(pair)
    chances = np.array([row.chances for row in rows]).reshape(len(rows), len(RELATIONS))
    return ScoredPairs(
        pairs=scored,
        chances=chances,
        relations=matcher.relations(chances),
        classified=np.array([row.classified for row in rows]),
        cosines=np.array([row.cosine for row in rows]),
        unscored=dict(unscored),
    )


class _Row(NamedTuple):
    chances: Floats
    classified: float
    cosine: float


def _score(
    matcher: Matcher, queries: Sequence[Query], stored: Mapping[int, Question]
) -> Iterator[tuple[tuple[int, int], _Row]]:
    scored = matcher.score(queries)
    for one, chances in zip(scored, matcher.chances(scored), strict=True):
        asked = one.query.question.id
        rows = np.flatnonzero(np.isin(one.shortlist.target, one.query.asked_about))
        ids = one.shortlist.target[rows].tolist()
        both = [Query.replayed(stored[id_]) for id_ in (asked, *ids)]
        own, *others = matcher.reader.vectors(both)[0]
        for row, target, vector in zip(rows, ids, others, strict=True):
            yield (asked, target), _Row(chances[row], one.relations[row, DUPLICATE], own @ vector)


def _obstacle(pair: JudgedPair, stored: Mapping[int, Question]) -> str | None:
    question, target = stored.get(pair.question_id), stored.get(pair.target_id)
    if not question:
        return "the question is not stored"
    if not target:
        return "the target is not stored"
    if target.deleted_at is not None:
        return "the target is deleted"
    if target.created_at >= question.created_at:
        return "the target is not older than the question"
    return None if Query.replayed(question).has_text else "the question has no text"


def _pairs(file: Path, rows: Rows, places: Sequence[int]) -> Iterator[JudgedPair]:
    for line, row in rows:
        cells = [row[at].strip() if at < len(row) else "" for at in places]
        try:
            # Files that were joined repeat their header.
            if column_names(cells) != _COLUMNS:
                yield _pair(*cells)
        except ValueError as error:
            raise BadRow(file, line, f"{error}. Mend or remove the row.") from None
        except UserError as error:
            raise BadRow(file, line, str(error)) from None


def _header(file: CsvFile) -> tuple[str, int, list[int]]:
    """The delimiter, the header's line, and where each of `_COLUMNS` is."""
    for delimiter, number, cells in file.possible_headers():
        if set(_COLUMNS) <= set(names := column_names(cells)):
            return delimiter, number, [names.index(name) for name in _COLUMNS]
    raise UserError(
        f"{file.path} has no header that names site, question_id, target_id and relation. "
        "Add one, with tabs between the names. For pairs of texts, use --pairs."
    )


def _pair(site: str, question: str, target: str, relation: str) -> JudgedPair:
    if not site:
        raise ValueError("it names no site")
    ids = _id(question), _id(target)
    if relation.lower() not in RELATIONS:
        raise ValueError(
            f"{relation[:40]!r} is not a relation: duplicate, direct, indirect or isolated"
        )
    return JudgedPair(site_name(site), *ids, Relation(relation.lower()))


def _id(cell: str) -> int:
    if not (found := _ID.fullmatch(cell)):
        raise ValueError(f"{cell[:40]!r} is not a question's id")
    return int(re.sub(r"\D", "", found[1]))
