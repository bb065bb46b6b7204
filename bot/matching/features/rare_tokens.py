"""The rare tokens that a candidate shares with the query, and the codes in which they differ."""

from math import fsum

import numpy as np

from bot.matching.batch import TokenUse
from bot.matching.evidence import Evidence
from bot.matching.rows import Floats, distinct
from bot.store.content import rare_token_index
from models.text.rare_tokens import ABOUT, ERROR_CODE, MESSAGE, codes_conflict, shape, shared_codes

# Many people own the same laptop, so a device says as much as an error code only if few name it.
_FEW_HOLDERS = 3


def columns(evidence: Evidence) -> dict[str, Floats]:
    batch, history = evidence.batch, evidence.batch.history
    whole = np.array([fsum(use.rarity for use in uses.values()) for uses in batch.token_uses])
    rows = np.flatnonzero(whole[evidence.pairs.query])
    pairs = evidence.pairs.only(rows)
    held = rare_token_index.load(history.connection, history.site, distinct(pairs.id).tolist())

    shared, same_code, rare_code, same_message, conflict, waived = np.zeros((6, len(evidence)))
    for row, query, id_ in np.column_stack([rows, *pairs]).tolist():
        if not (theirs := held.get(id_)):
            continue
        own, uses = batch.tokens[query], batch.token_uses[query]
        if both := own.tokens & theirs.tokens:
            shared[row] = fsum(uses[token].rarity for token in both)
            if any(token.startswith(MESSAGE) for token in both):
                same_message[row] = 1 + any(token.startswith(ABOUT) for token in both)
            if codes := shared_codes(own, theirs):
                same_code[row], rare_code[row] = 1, any(_is_rare(c, uses[c]) for c in codes)
        if own.codes and theirs.codes:
            conflict[row] = codes_conflict(own, theirs)
            if original := held.get(int(evidence.originals[row])):
                waived[row] = codes_conflict(theirs, original)
    # An original is not about its own code alone, once the query's, or any other, has been closed
    # against it. A guide to all of a maker's drivers may name one card as an example.
    is_general = evidence.most_in_group(np.maximum(same_code, waived))
    has_same_part = evidence.same_part.rows_of(evidence.pairs) >= 0
    return {
        "same_part": evidence.most_in_group(has_same_part.astype(float)),
        "rare_shared": shared,
        "rare_shared_share": shared / np.where(whole > 0, whole, np.nan)[evidence.pairs.query],
        "rare_shared_in_group": evidence.most_in_group(shared),
        "codes_shared": same_code,
        "rare_code_in_group": evidence.most_in_group(rare_code),
        "message_in_group": evidence.most_in_group(same_message),
        "codes_conflict": conflict * (1 - is_general),
    }


def _is_rare(code: str, use: TokenUse) -> bool:
    return shape(code) == ERROR_CODE or len(use.holders) <= _FEW_HOLDERS
