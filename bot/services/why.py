"""Why a target was suggested: its history, and the words that ASIM read side by side."""

from dataclasses import dataclass

from sqlalchemy import Connection

from bot.app import App
from bot.domain import Question
from bot.store import originals, posts, vectors
from models.words.stop_words import STOP_WORDS

_COMPARED = 200
# The cosine from which two questions are called much alike. It ranks nothing.
_ALIKE = 0.65
_EXAMPLES = 3
_WORD_PAIRS = 8


@dataclass(frozen=True)
class Precedent:
    """What was closed against a target, the question under review aside."""

    closures: int
    alike: int
    examples: list[Question]  # the most alike


def precedent(
    connection: Connection, site: str, encoder: str, question_id: int, target_id: int
) -> Precedent:
    latest = originals.latest_duplicates(connection, site, target_id, _COMPARED)
    closures = originals.count_closures(connection, site, [target_id])[target_id]
    embedded = vectors.load(connection, site, encoder, [question_id, *latest])
    cosines = {}
    if own := embedded.pop(question_id, None):
        cosines = {id_: float(whole @ own[0]) for id_, (whole, _) in embedded.items()}
    alike = sorted((id_ for id_ in cosines if cosines[id_] >= _ALIKE), key=lambda i: -cosines[i])
    examples = posts.by_id(connection, site, alike[:_EXAMPLES])
    return Precedent(
        closures - (question_id in latest), len(alike), [examples[i] for i in alike[:_EXAMPLES]]
    )


def aligned_words(app: App, site: str, question_id: int, target_id: int) -> list[tuple[str, str]]:
    """The pairs with the most attention, each word once. It loads the models."""
    from bot.services.explanation import align

    with app.database.read() as connection:
        units = posts.units(connection, site, [question_id, target_id])
    alignment = align(app, site, units[question_id], units[target_id])
    if alignment is None or not alignment.weights.size:
        return []

    weights = alignment.weights
    pairs: dict[str, str] = {}
    for row in weights.max(axis=1).argsort()[::-1]:
        column = weights[row].argmax()
        newer, older = alignment.newer_words[row].lower(), alignment.older_words[column].lower()
        # Attention must go somewhere, so a pair says little unless each is the other's best.
        is_mutual = weights[:, column].argmax() == row
        is_telling = all(len(word) > 2 and word not in STOP_WORDS for word in (newer, older))
        if is_mutual and is_telling and older not in pairs.values():
            pairs.setdefault(newer, older)
    return list(pairs.items())[:_WORD_PAIRS]
