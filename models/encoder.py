"""The frozen sentence encoder: a vector for each text, and a state for each of its tokens."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from models.devices import pick_device as pick_device
from models.text import UnitText

Vectors = NDArray[np.float32]

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# No encoder reads this far, and tokenising the rest of a pasted log is wasted time.
_MAX_CHARACTERS = 4000


class SentenceEncoder:
    def __init__(self, name: str, device: torch.device) -> None:
        # Imported late: it takes seconds.
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging as transformers_logging

        transformers_logging.disable_progress_bar()
        self.name = name
        self.device = device
        self._model = SentenceTransformer(name, device=str(device)).eval()
        self._max_tokens = self._model.max_seq_length
        # The token limit is the tokeniser's state, so threads take turns.
        self._turn = threading.Lock()
        self.width: int = self.vectors(["width"]).shape[1]

    def vectors(self, texts: Sequence[str]) -> Vectors:  # [texts, width], each of length 1
        with self._turn:
            self._model.max_seq_length = self._max_tokens
            vectors = self._model.encode(
                [text[:_MAX_CHARACTERS] for text in texts],
                batch_size=self._batch_size(texts),
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        return np.asarray(vectors, dtype=np.float32)

    def unit_vectors(self, units: Sequence[UnitText]) -> tuple[Vectors, Vectors]:
        """A vector for each question's title and body together, and one for its title alone."""
        titles = self.vectors([unit.title for unit in units])
        whole = titles.copy()
        if with_body := [row for row, unit in enumerate(units) if unit.body]:
            whole[with_body] = self.vectors([units[row].question for row in with_body])
        return whole, titles

    def token_states(self, texts: Sequence[str], max_tokens: int) -> list[torch.Tensor]:
        """One [tokens, width] tensor for each text, without padding."""
        with self._turn:
            self._model.max_seq_length = min(max_tokens, self._max_tokens or max_tokens)
            states = self._model.encode(
                [text[:_MAX_CHARACTERS] for text in texts],
                batch_size=self._batch_size(texts),
                output_value="token_embeddings",
                show_progress_bar=False,
            )
        # Each is a view of its padded batch, which a copy sets free.
        return [state.clone() for state in states]

    def token_pieces(self, text: str, max_tokens: int) -> list[str]:
        """The token that each row of `token_states` stands for."""
        limit = min(max_tokens, self._max_tokens or max_tokens)
        with self._turn:
            tokens = self._model.tokenizer(
                text[:_MAX_CHARACTERS], truncation=True, max_length=limit
            )
        return list(tokens.tokens())

    def _batch_size(self, texts: Sequence[str]) -> int:
        if self.device.type != "cpu":
            return 256
        # On a CPU, long texts are quickest in batches that fit its cache.
        return 8 if sum(map(len, texts)) > 200 * len(texts) else 64
