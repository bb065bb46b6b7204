"""Orders a site's questions for a person's search, by meaning, exact words and use as originals.

The words are treated as a draft's title, and get the matcher's candidates and its ranker. The
classifier is left out: it would take most of the time, and adds at most a point of recall.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bot.domain import Answer, Question, TargetRule
from bot.matching.answers.choosing import Chosen, Helping
from bot.matching.answers.finding import threads_holding
from bot.matching.answers.standing import claims, with_places
from bot.matching.candidates import Candidates, gather
from bot.matching.closures import NO_ORIGINAL
from bot.matching.query import Query
from bot.matching.rows import Floats
from bot.matching.search.sources import WordUse, nearest
from bot.matching.search.terms import Hit, Phrases, SearchTerms, count_held, holds_word
from bot.matching.site_reader import SiteReader
from bot.store.content import lists, posts
from models.ranking.ranker import Ranker
from models.text.passages import passages

# Each is added to the ranker's log-odds. docs/results.md says how they were chosen.
_SIMILARITY, _SHARE_OF_WORDS, _EVERY_WORD, _FAVOURED = 2.0, 4.0, 2.0, 1.0
# Of the answers that hold a rare word, only so many of the latest are read.
_ANSWERS_A_WORD = 10

_Placed = tuple[tuple[int, int, float], Hit]


def best_first(
    reader: SiteReader, ranker: Ranker, terms: SearchTerms, as_of: int, curated: bool
) -> list[Hit]:
    """The last two are as in a `Query`."""
    tags = tuple(tag for group in terms.tags for tag in sorted(group))
    query = Query(Question(0, as_of, terms.text, tags=tags), as_of, curated=curated)
    embedded = reader.vectors([query])
    with reader.batch([query], embedded) as batch:
        history, connection = batch.history, batch.history.connection
        use = WordUse(history, terms)
        naming = threads_holding(history, {*terms.tokens, *terms.words}, as_of, _ANSWERS_A_WORD)
        wanted = nearest(reader, history, terms, embedded[0][0]) + use.best_holders() + naming
        batch.queries = [replace(query, asked_about=tuple(wanted))]
        found = gather(batch, reader.retrievers)
        stored = posts.by_id(connection, reader.site, found.target.tolist())
        answers = posts.answers_to(connection, reader.site, naming, as_of)
        rules = lists.rules(connection, reader.site) if curated else {}
    if not stored:
        return []
    questions = [stored[id_] for id_ in found.target.tolist()]
    shares = np.array([use.share_in(question) for question in questions], float)
    shares[found.triggered] = 1  # A curator has said that these are the words for it.
    fit = _SIMILARITY * found.features["similarity"] + _SHARE_OF_WORDS * shares
    fit += _EVERY_WORD * np.isclose(shares, 1)
    standing = ranker.scores(found.features) + _FAVOURED * (found.pinned | found.listed)
    answering = {*naming, *found.target[found.by_answer].tolist()} & stored.keys()
    (chosen,) = reader.helping([(query, sorted(answering))], embedded)
    quoted = {id_: _quoted(terms, chosen[id_], answers[id_]) for id_ in naming if id_ in chosen}
    placed = _folded(terms, found, questions, chosen, fit, standing, rules)
    in_order = sorted(placed, key=lambda one: one[0], reverse=True)
    return _with_answers(terms, in_order, chosen, quoted)


def _quoted(
    terms: SearchTerms, chosen: Helping, answers: Sequence[Answer]
) -> tuple[Answer, str] | None:
    """The answer of a thread that holds every word, and its passage with the most of them."""

    def count(passage: str) -> int:
        return sum(holds_word(passage.casefold(), word) for word in terms.words)

    for answer in (chosen.answer, *answers) if terms.words else ():
        if terms.is_held_by(_as_question(answer)):
            best = [chosen.passage] if answer is chosen.answer else []
            best += [one.text for one in passages(answer.body)]
            return answer, max(best, key=count, default="")
    return None


def _with_answers(
    terms: SearchTerms,
    placed: Sequence[_Placed],
    chosen: Chosen,
    quoted: Mapping[int, tuple[Answer, str] | None],
) -> list[Hit]:
    """Shows an answer that fits well or has the exact words, and gives the best their places.

    `quoted` is for the threads in which an answer has one of the search's rare words.
    """
    hits = {hit.question.id: hit for _, hit in placed}
    exactness = {hit.question.id: order[:2] for order, hit in placed}
    claiming = list(claims({id_: one for id_, one in chosen.items() if id_ in hits}))
    asking, quoting = set(), []
    for id_, hit in hits.items():
        threads = [one for one in (hit.question, hit.via) if one]
        if exact := any(map(terms.is_held_by, threads)):
            asking.add(id_)
        if not exact and (held := next(filter(None, (quoted.get(t.id) for t in threads)), None)):
            hit, exact = replace(hit, answer=held[0], passage=held[1]), True
            quoting.append(id_)
        elif helping := chosen.get(id_):
            said = _as_question(helping.answer)
            adds_words = not exact and terms.is_held_by(said)
            if id_ in claiming or adds_words or count_held(terms.errors, said):
                hit = replace(hit, answer=helping.answer, passage=helping.passage)
            exact |= adds_words
        hits[id_] = replace(hit, exact=exact if terms.words else None)
    # A rare word has little meaning for the encoder, so what lacks it is mostly noise.
    leading = [] if asking else quoting
    order = with_places(list(hits), list(dict.fromkeys([*claiming, *quoting])))
    order.sort(key=lambda id_: (exactness[id_], id_ in leading), reverse=True)
    return [hits[id_] for id_ in order]


def _as_question(answer: Answer) -> Question:
    return Question(answer.id, answer.created_at, "", answer.body)


def _folded(
    terms: SearchTerms,
    found: Candidates,
    questions: Sequence[Question],
    chosen: Chosen,
    fit: Floats,
    standing: Floats,
    rules: Mapping[int, TargetRule],
) -> Iterator[_Placed]:
    """Each result, after what it is sorted by.

    An original takes the place of its duplicates, and fits the words as well as the best of them.
    That duplicate is shown only if it has a tag or an error code that the original lacks.
    """
    rows = {question.id: row for row, question in enumerate(questions)}
    originals = [None if id_ == NO_ORIGINAL else id_ for id_ in found.original.tolist()]
    allowed = [terms.allows(question.tags) for question in questions]

    def held(phrases: Phrases, question: Question) -> int:
        said = [_as_question(chosen[question.id].answer)] if question.id in chosen else []
        return max(count_held(phrases, post) for post in (question, *said))

    errors = [held(terms.errors, question) for question in questions]
    exact = [n + held(terms.phrases, one) for n, one in zip(errors, questions, strict=True)]
    best_of: dict[int, int] = {}
    for row in np.lexsort((fit, np.array(exact)))[::-1].tolist():
        if allowed[row] and rules.get(originals[row] or 0) is not TargetRule.BLOCKED:
            head = rows.get(originals[row] or 0, row)
            # Questions that were closed against each other have no original.
            best_of.setdefault(row if originals[head] else head, row)

    for head, best in best_of.items():
        stands_in = not allowed[head] or errors[best] > errors[head]
        for row in [head] * allowed[head] + [best] * stands_in:
            via = None if stands_in or row == best else questions[best]
            answered, pinned = bool(found.answered[row]), bool(found.pinned[row])
            order = exact[best], errors[row], standing[head] + fit[best]
            yield order, Hit(questions[row], answered, pinned, originals[row], via)
