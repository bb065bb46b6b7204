"""Which words of an older question the site's classifier reads beside each word of a newer one."""

import torch

from bot.domain import KnowledgeUnit
from bot.matching.engine import Engine
from models.alignment import Alignment as Alignment
from models.text import UnitText


def align(
    engine: Engine, site: str, newer: KnowledgeUnit, older: KnowledgeUnit
) -> Alignment | None:
    """None where the classifier has no attention. As in matching, the newer side has no answers."""
    version, encoder = engine.matcher(site).version, engine.encoder()
    answers = [answer.body for answer in older.answers]
    units = (
        UnitText.from_html(newer.question.title, newer.question.body),
        UnitText.from_html(older.question.title, older.question.body, answers),
    )
    texts, limit = [u.joined(version.manifest.fields) for u in units], version.manifest.max_tokens
    with torch.inference_mode():
        states = [one.float() for one in encoder.token_states(texts, limit)]
        scores = version.asim.attention_scores(*states).double().cpu().numpy()
    newer_pieces, older_pieces = (encoder.token_pieces(text, limit) for text in texts)
    return Alignment.of_pieces(newer_pieces, older_pieces, scores)
