"""Which words of an older question the site's classifier reads beside each word of a newer one."""

from collections.abc import Sequence

from bot.app import App
from bot.domain import KnowledgeUnit
from models.alignment import Alignment as Alignment
from models.classifier import TextPair
from models.text import UnitText


def align(app: App, site: str, newer: KnowledgeUnit, older: KnowledgeUnit) -> Alignment | None:
    """None where the classifier has no attention."""
    version = app.matcher(site).version
    return version.model.alignment(texts_of(newer, older, version.manifest.fields), app.encoder)


def texts_of(newer: KnowledgeUnit, older: KnowledgeUnit, fields: Sequence[str]) -> TextPair:
    """As in matching, the newer side has no answers."""
    answers = [answer.body for answer in older.answers]
    return (
        UnitText.from_html(newer.question.title, newer.question.body).joined(fields),
        UnitText.from_html(older.question.title, older.question.body, answers).joined(fields),
    )
