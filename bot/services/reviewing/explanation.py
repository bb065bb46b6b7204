"""Which words of an older question the site's classifier reads beside each word of a newer one."""

from collections.abc import Sequence

from bot.app import App
from bot.domain import KnowledgeUnit
from models.classifiers.alignment import Alignment as Alignment
from models.classifiers.classifier import TextPair
from models.manifest import Encoding


def align(app: App, site: str, newer: KnowledgeUnit, older: KnowledgeUnit) -> Alignment | None:
    """None where the classifier has no attention."""
    matcher = app.matcher(site)
    manifest = matcher.version.manifest
    texts = texts_of(newer, older, manifest.encoding, manifest.fields)
    return matcher.version.model.alignment(texts, lambda: matcher.reader.encoder)


def texts_of(
    newer: KnowledgeUnit, older: KnowledgeUnit, encoding: Encoding, fields: Sequence[str]
) -> TextPair:
    """As in matching, the newer side has no answers."""
    answers = [answer.body for answer in older.answers]
    return (
        encoding.text(newer.question.title, newer.question.body).joined(fields),
        encoding.text(older.question.title, older.question.body, answers).joined(fields),
    )
