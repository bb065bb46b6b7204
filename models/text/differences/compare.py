"""Notices how a question differs from one that sounds like it, and which words show that."""

from functools import cached_property
from typing import NamedTuple

from models.caching import BoundedCache
from models.pairs import Difference
from models.text.differences import attempts, direction, faults, products, subjects
from models.text.differences.words import text_of
from models.text.rare_tokens import rare_tokens

KINDS = ("direction", "release", "product", "error", "cause", "tried", "cited", "pictures")


class Post(NamedTuple):
    """`body` and `answers` are HTML. Only a target's answers are read."""

    id: int
    title: str
    body: str
    tags: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()


class _Reading:
    """Of a post without its answers, which serves it both as a question and as a target."""

    def __init__(self, post: Post) -> None:
        self.text = text = text_of(post.title, post.body, post.tags)
        self.direction = direction.direction_of(text)
        self.releases = products.releases_of(text)
        self.products = products.products_of(text)
        self.faults = faults.faults_of(text, rare_tokens(post.title, post.body))
        self.subject = subjects.subject_of(text)
        words = len(text.title) * 3 + len(text.stems) + sum(map(len, text.sentences))
        # The post itself is the key, and so is kept too.
        self.size = 4000 + 150 * words + 3 * sum(map(len, (post.title, post.body, *post.tags)))

    @cached_property
    def tried(self) -> attempts.Attempts:
        return attempts.attempts_of(self.text)


_readings: BoundedCache[Post, _Reading] = BoundedCache(32 << 20, lambda reading: reading.size)


def differences(question: Post, target: Post) -> list[Difference]:
    """At most one of each kind, in the order of `KINDS`."""
    one, other = (_readings.fetch_one(p._replace(answers=()), _Reading) for p in (question, target))
    advice = attempts.Advice(other.text, target.answers)
    cites = any(id_ == target.id for _, id_ in one.text.parts.cited)
    alike = subjects.are_alike(one.subject, other.subject)
    pictures = one.faults.pictures, other.faults.pictures
    release = products.other_release(one.releases, other.releases, alike)
    # That a release "has no" such thing is not a second difference.
    sound = attempts.ruled_out(one.tried, advice) if alike and not release else None
    found = {
        "direction": direction.opposed(one.direction, other.direction),
        "release": release,
        "product": products.rivals(one.products, other.products)
        or subjects.other_name(one.subject, other.subject),
        "error": faults.other_error(one.faults, other.faults),
        "cause": subjects.other_cause(one.subject, other.subject) or sound,
        "tried": attempts.already_tried(one.tried, advice, cites, alike),
        "pictures": pictures if any(pictures) else None,
    }
    if cites and not found["tried"]:
        found["cited"] = "links to it", advice.title
    return [Difference(kind, *words) for kind in KINDS if (words := found.get(kind))]
