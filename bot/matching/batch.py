"""A batch of queries, and what each of them may see of its site.

The site is read once for the whole batch. Each query is then shown only what is older than its
own as-of time, so a result never depends on the other queries.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bot.domain import TargetRule
from bot.matching.index.site_index import AnswerIndex, SiteIndex
from bot.matching.query import Query, asked_about
from bot.matching.rows import Bools, Floats, Ints, Pairs, distinct, join, ranks
from bot.matching.stored_vectors import StoredVectors
from bot.store.content import lists, rare_token_index
from bot.store.content.history import LATEST_LINKS, History, LinkTable
from bot.store.content.vectors import Vectors
from bot.triggers import QuestionWords
from models.manifest import Encoding
from models.text.rare_tokens import RareTokens, rare_tokens

NEIGHBOURS = 200
# Many entries may share one careless phrase.
_MOST_TRIGGERED = 20

# Says which links a query may see, given each one's query and source.
LinkFilter = Callable[[Pairs], Bools]


class Links(NamedTuple):
    """A row for each link and each query that sees it."""

    query: Ints
    source: Ints
    target: Ints
    is_closure: Bools  # by the site, or confirmed by a reviewer
    date: Ints

    @property
    def sources(self) -> Pairs:
        return Pairs(self.query, self.source)

    @property
    def targets(self) -> Pairs:
        return Pairs(self.query, self.target)

    def only(self, chosen: Bools) -> "Links":
        return Links._make(column[chosen] for column in self)

    def plus(self, other: "Links") -> "Links":
        return Links._make(map(np.concatenate, zip(self, other, strict=True)))


class TokenUse(NamedTuple):
    """The latest questions that hold one of a query's tokens, of those that it may be offered."""

    holders: list[int]

    @property
    def is_common(self) -> bool:
        return len(self.holders) == rare_token_index.LATEST_HOLDERS

    @property
    def rarity(self) -> float:
        """From about 4 for a token that nobody else has used, to about 0.1 for a common one."""
        return math.log((rare_token_index.LATEST_HOLDERS + 8) / (len(self.holders) + 1))


class Batch:
    def __init__(
        self,
        queries: Sequence[Query],
        vectors: tuple[Vectors, Vectors],
        history: History,
        index: SiteIndex,
        answer_index: AnswerIndex,
        encoding: Encoding,
        keep_link: LinkFilter | None = None,
    ) -> None:
        """`keep_link` lets training hide links, as a site without a dump would."""
        self.queries, self.history, self.index = queries, history, index
        self.answer_index, self.similarity = answer_index, encoding.similarity
        self.whole, self.titles = vectors
        self.own_id: Ints = np.array([query.question.id for query in queries], np.int64)
        self.as_of: Ints = np.array([query.as_of for query in queries], np.int64)
        self.targets_before: Ints = np.array([query.targets_before for query in queries], np.int64)
        self.curated: Bools = np.array([query.curated for query in queries], bool)
        self._keep_link = keep_link
        self.stored = StoredVectors(history, index.encoder, self.whole.shape[1])

    def __len__(self) -> int:
        return len(self.queries)

    @cached_property
    def neighbours(self) -> tuple[Pairs, Floats]:
        """Each query's nearest questions, nearest first, and their similarities."""
        ids, cosines = self.index.search(
            self.whole, NEIGHBOURS + 1, self.targets_before, self.stored
        )
        # A question with nothing older may still be offered a pin, whose features need neighbours.
        alone = (ids[:, 0] < 0) & (self.targets_before < self.as_of) & self.curated
        if alone.any():
            newer = self.index.search(self.whole[alone], NEIGHBOURS + 1, self.as_of[alone])
            ids[alone], cosines[alone] = newer
        is_other = (ids >= 0) & (ids != self.own_id[:, None])
        kept = is_other & (is_other.cumsum(1) <= NEIGHBOURS)
        return Pairs(kept.nonzero()[0], ids[kept]), self.similarity(cosines[kept].astype(float))

    @cached_property
    def neighbours_links(self) -> Links:
        return self.sent(self.neighbours[0])

    @cached_property
    def asked_about(self) -> Pairs:
        return asked_about(self.queries)

    @cached_property
    def tokens(self) -> list[RareTokens]:
        questions = [query.question for query in self.queries]
        stored = rare_token_index.current(
            self.history.connection, self.history.site, self.index.encoder, questions
        )
        return [stored.get(one) or rare_tokens(one.title, one.body) for one in questions]

    @cached_property
    def token_uses(self) -> list[dict[str, TokenUse]]:
        """For each query, each of its rare tokens."""
        each = [sorted(own.tokens) for own in self.tokens]
        asked = [
            (token, query.targets_before, query.question.id)
            for query, own in zip(self.queries, each, strict=True)
            for token in own
        ]
        found = iter(rare_token_index.holders(self.history.connection, self.history.site, asked))
        return [{token: TokenUse(next(found)) for token in own} for own in each]

    def ruled(self, rule: TargetRule) -> Pairs:
        """The pinned or the blocked targets, for each query that heeds them."""
        heeding = np.flatnonzero(self.curated)
        ids = np.array([id_ for id_, given in self._rules.items() if given is rule], np.int64)
        return Pairs(heeding.repeat(len(ids)), np.tile(ids, len(heeding)))

    def is_listed(self, pairs: Pairs) -> Bools:
        """Never for a query that heeds no curation."""
        heeded, ids = self.curated[pairs.query], set()
        if heeded.any() and lists.has_any(self.history.connection, self.history.site):
            asked = distinct(pairs.id[heeded]).tolist()
            ids = lists.listed_among(self.history.connection, self.history.site, asked)
        return heeded & np.isin(pairs.id, list(ids))

    @cached_property
    def triggered(self) -> Pairs:
        """The listed questions with a trigger phrase that a query contains. The longest count."""
        connection, site, found = self.history.connection, self.history.site, []
        if self.curated.any() and lists.has_triggers(connection, site):
            for row in np.flatnonzero(self.curated).tolist():
                words = QuestionWords(self.queries[row].question)
                phrases = lists.filed_under(connection, site, words.keys)
                held = sorted((-len(text), id_) for text, id_ in phrases if words.contains(text))
                ids = list(dict.fromkeys(id_ for _, id_ in held))
                found += [(row, id_) for id_ in ids[:_MOST_TRIGGERED]]
        return Pairs.union(Pairs.of(found))

    def is_ruled_out(self, pairs: Pairs) -> Bools:
        """Whether the query heeds curation, and contains a "not for" phrase of the target."""
        heeded, found = self.curated[pairs.query], np.zeros(len(pairs.id), bool)
        if not heeded.any():
            return found
        asked = distinct(pairs.id[heeded]).tolist()
        phrases = lists.not_for(self.history.connection, self.history.site, asked)
        words = [QuestionWords(query.question) for query in self.queries]
        for row in np.flatnonzero(heeded & np.isin(pairs.id, list(phrases))).tolist():
            found[row] = bool(words[pairs.query[row]].found(phrases[pairs.id.item(row)]))
        return found

    def asked_before(self, pairs: Pairs) -> Ints:
        """The time before which each must have been asked, to be offered."""
        pinned = Pairs.union(self.ruled(TargetRule.PINNED)).rows_of(pairs) >= 0
        return np.where(pinned, self.as_of[pairs.query], self.targets_before[pairs.query])

    def sent(self, sources: Pairs) -> Links:
        table = self.history.sent(distinct(sources.id))
        which, rows = join(table.source, sources.id)
        return self._usable(sources.query[which], table, rows)

    def received(self, targets: Pairs) -> Links:
        """Each target's latest links of each kind, with any that share the oldest one's date."""
        table = self.history.received(distinct(targets.id))
        which, rows = join(table.target, targets.id)
        earlier = table.date[rows] < self.as_of[targets.query[which]]
        which, rows = which[earlier], rows[earlier]
        starts = np.diff(which, prepend=-1) | np.diff(table.kind[rows], prepend=-1)
        beyond = (ranks((starts != 0).cumsum()) - (LATEST_LINKS - 1)).clip(0)
        latest = table.date[rows] == table.date[rows[np.arange(len(rows)) - beyond]]
        return self._usable(targets.query[which[latest]], table, rows[latest])

    def sees(self, sources: Pairs, dates: Ints) -> Bools:
        """Whether each query may see a link of that source and date."""
        earlier = dates < self.as_of[sources.query]
        return earlier & self._keep_link(sources) if self._keep_link else earlier

    def _usable(self, query: Ints, table: LinkTable, rows: Ints) -> Links:
        source, target, date = table.source[rows], table.target[rows], table.date[rows]
        links, own_id = (
            Links(query, source, target, table.is_closure[rows], date),
            self.own_id[query],
        )
        # The question's own links are the answer, not evidence.
        return links.only(self.sees(links.sources, date) & (source != own_id) & (target != own_id))

    @cached_property
    def _rules(self) -> dict[int, TargetRule]:
        return lists.rules(self.history.connection, self.history.site)
