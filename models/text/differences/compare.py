"""Notices how a question differs from one that sounds like it, and which words show that."""

from typing import NamedTuple

from models.caching import BoundedCache
from models.pairs import Difference
from models.text.differences import attempts, direction, faults, products, subjects
from models.text.differences.words import text_of
from models.text.rare_tokens import rare_tokens

KINDS = ("direction", "release", "product", "error", "cause", "tried", "cited", "pictures")

_MOST_ANSWERS, _MOST_ADVICE = 3, 12


class Post(NamedTuple):
    """`body` and `answers` are HTML. Only a target's answers are read."""

    id: int
    title: str
    body: str
    tags: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()


class _Reading(NamedTuple):
    cited: frozenset[int]
    direction: direction.Direction
    releases: products.Releases
    products: products.Products
    faults: faults.Faults
    subject: subjects.Subject
    attempts: attempts.Attempts
    advice: attempts.Advice
    size: int


_readings: BoundedCache[Post, _Reading] = BoundedCache(32 << 20, lambda reading: reading.size)


def differences(question: Post, target: Post) -> list[Difference]:
    """At most one of each kind, in the order of `KINDS`."""
    one = _readings.fetch_one(question._replace(answers=()), _read)
    other = _readings.fetch_one(target._replace(answers=target.answers[:_MOST_ANSWERS]), _read)
    cites = target.id in one.cited
    alike = subjects.are_alike(one.subject, other.subject)
    pictures = one.faults.pictures, other.faults.pictures
    release = products.other_release(one.releases, other.releases, alike)
    # That a release "has no" such thing is not a second difference.
    sound = attempts.ruled_out(one.attempts, other.advice) if alike and not release else None
    found = {
        "direction": direction.opposed(one.direction, other.direction),
        "release": release,
        "product": products.rivals(one.products, other.products)
        or subjects.other_name(one.subject, other.subject),
        "error": faults.other_error(one.faults, other.faults),
        "cause": subjects.other_cause(one.subject, other.subject) or sound,
        "tried": attempts.already_tried(one.attempts, other.advice, cites, alike),
        "pictures": pictures if any(pictures) else None,
    }
    if cites and not found["tried"]:
        found["cited"] = "links to it", other.advice.title
    return [Difference(kind, *words) for kind in KINDS if (words := found.get(kind))]


def _read(post: Post) -> _Reading:
    text = text_of(post.title, post.body, post.tags)
    answers = [
        one for body in post.answers for one in text_of("", body, ()).sentences[:_MOST_ADVICE]
    ]
    words = len(text.title) * 3 + len(text.stems) + sum(map(len, answers))
    return _Reading(
        frozenset(id for _, id in text.parts.cited),
        direction.direction_of(text),
        products.releases_of(text),
        products.products_of(text),
        faults.faults_of(text, rare_tokens(post.title, post.body)),
        subjects.subject_of(text),
        attempts.attempts_of(text),
        attempts.advice_of(text, answers),
        # The post itself is the key, and so is kept too.
        8000 + 150 * words + 2 * sum(map(len, (post.title, post.body, *post.tags, *post.answers))),
    )
