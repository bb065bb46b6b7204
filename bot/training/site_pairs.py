"""A site's text and labelled pairs, as the pair models take them."""

from collections.abc import Iterable, Iterator

from bot.app import App
from bot.domain import Span
from bot.store import posts
from bot.store.database import Database
from bot.training.examples import asim_examples
from bot.training.labels import Labels
from models.classifier import Example
from models.pairs import Pair
from models.text import UnitText

FIELDS = ["title", "body", "answers"]
_BATCH = 500


def site_text(database: Database, site: str, until: int) -> Iterator[str]:
    """Each knowledge unit as it was at `until`, newest first."""
    with database.read() as connection:
        ids = list(posts.dates(connection, site, Span(0, until)))[::-1]
    for start in range(0, len(ids), _BATCH):
        with database.read() as connection:
            units = posts.units(connection, site, ids[start : start + _BATCH], until)
        for _, unit in sorted(units.items()):
            question, answers = unit.question, (answer.body for answer in unit.answers)
            yield UnitText.from_html(question.title, question.body, answers).joined(FIELDS)


def oldest_first(labels: Labels, pairs: Iterable[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: (labels.asked[pair.newer], pair))


def linked_examples(app: App, labels: Labels, pairs: Iterable[Pair]) -> list[Example]:
    """Oldest first."""
    searcher = app.searcher(labels.site)
    return asim_examples(searcher, labels, oldest_first(labels, pairs), FIELDS, retrieved=False)
