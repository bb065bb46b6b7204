"""The sentence encoder: a vector for each text, and a state for each of its tokens."""

import threading
from array import array
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn

from models.batching import by_length, padded
from models.caching import BoundedCache
from models.devices import BatchLimit, cache_budget, mixed_precision
from models.low_rank import changed
from models.text import UnitText

Vectors = NDArray[np.float32]
Tokens = bytes  # a text's token ids, packed so that they make a small key
Runner = Callable[[Sequence[Tensor]], tuple[Tensor, Tensor]]  # ids -> [B, n, width], [B, width]

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# No encoder reads this far, and tokenising the rest of a pasted log is wasted time.
_MAX_CHARACTERS = 4000
# A CPU is quickest with batches that fit its cache.
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 768, 65_536
# On a CPU, about 2,500 units of 128 tokens.
_CACHE_MEGABYTES = 240


class SentenceEncoder:
    """Threads may share one: while one has the device, the others tokenise."""

    def __init__(
        self,
        name: str,
        device: torch.device,
        int8_folder: Path | None = None,
        tuning: Path | None = None,
    ) -> None:
        """With `int8_folder`, a quantised copy is kept there and runs on the CPU instead.

        `tuning` is a file of low-rank changes, which apply to token states and not to vectors.
        """
        # Imported late: it takes seconds.
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging as transformers_logging

        transformers_logging.disable_progress_bar()
        self.name, self.device = name, device
        self._model = model = SentenceTransformer(name, device=str(device)).eval()
        if not hasattr(model[0], "auto_model"):
            raise ValueError("it is not a transformer, so its tokens have no states")
        self._tokenizer, self._max_tokens = model.tokenizer, model.max_seq_length or _MAX_CHARACTERS
        self._prompt = model.prompts.get(model.default_prompt_name or "") or ""
        self._lowers = model[0].do_lower_case
        self._plain = self._tuned = self._runner(model, int8_folder)
        if tuning:
            tuned = changed(model, cast(nn.Module, model[0].auto_model), load_file(tuning))
            self._tuned = self._runner(tuned, int8_folder)
        self._limit = BatchLimit(_CPU_BATCH_TOKENS if device.type == "cpu" else _GPU_BATCH_TOKENS)
        # The token limit is the tokeniser's state, and the device has room for one batch.
        self._tokenizer_turn, self._device_turn = threading.Lock(), threading.Lock()
        # By tokens, so an answer beyond the last token read doesn't make a unit new.
        self._states: BoundedCache[Tokens, Tensor] = BoundedCache(
            cache_budget(device, _CACHE_MEGABYTES), lambda key, states: len(key) + states.nbytes
        )
        self.width: int = self.vectors(["width"]).shape[1]

    def vectors(self, texts: Sequence[str], keep_states: bool = False) -> Vectors:
        """[texts, width], each of length 1. `keep_states` spares `token_states` a second pass."""
        if not texts:
            return np.empty((0, self.width), np.float32)
        tokens = self._tokens(texts, self._max_tokens)

        def pool(batch: list[Tokens]) -> Sequence[Tensor]:
            states, vectors = self._plain(_rows(batch))
            if keep_states and self._tuned is self._plain:
                self._states.keep(batch, _unpadded(states, batch))
            return vectors.unbind()

        vectors = torch.stack(by_length(pool, tokens, _count, self._limit)).float()
        return torch.nn.functional.normalize(vectors).cpu().numpy()

    def unit_vectors(
        self, units: Sequence[UnitText], keep_states: bool = False
    ) -> tuple[Vectors, Vectors]:
        """A vector for each question's title and body together, and one for its title alone."""
        whole = self.vectors([unit.question for unit in units], keep_states)
        titles = whole.copy()
        if with_body := [row for row, unit in enumerate(units) if unit.body]:
            titles[with_body] = self.vectors([units[row].title for row in with_body])
        return whole, titles

    def token_states(self, texts: Sequence[str], max_tokens: int) -> list[Tensor]:
        """One [tokens, width] tensor for each text, without padding.

        They are rounded to half precision, as in training, so the cache holds twice as many.
        """

        def encode(batch: list[Tokens]) -> list[Tensor]:
            return _unpadded(self._tuned(_rows(batch))[0], batch)

        kept = self._states.fetch(
            self._tokens(texts, max_tokens), lambda new: by_length(encode, new, _count, self._limit)
        )
        return [states.float() for states in kept]

    def token_pieces(self, text: str, max_tokens: int) -> list[str]:
        """The token that each row of `token_states` stands for."""
        (tokens,) = self._tokens([text], max_tokens)
        return list(self._tokenizer.convert_ids_to_tokens(array("i", tokens).tolist()))

    def _tokens(self, texts: Sequence[str], max_tokens: int) -> list[Tokens]:
        if not texts:
            return []
        texts = [f"{self._prompt}{text[:_MAX_CHARACTERS]}".strip() for text in texts]
        if self._lowers:
            texts = [text.lower() for text in texts]
        limit = min(max_tokens, self._max_tokens)
        with self._tokenizer_turn:
            found = self._tokenizer(texts, truncation=True, max_length=limit)["input_ids"]
        # Some tokenisers add nothing to an empty text, and a model needs a token.
        return [array("i", ids or [self._tokenizer.pad_token_id]).tobytes() for ids in found]

    def _runner(self, model: nn.Module, int8_folder: Path | None) -> Runner:
        if int8_folder:
            from models.int8 import Int8Encoder

            return Int8Encoder(model, int8_folder).encode

        @torch.no_grad()
        def run(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
            ids, mask = padded(rows, self._tokenizer.pad_token_id)
            with self._device_turn, mixed_precision(self.device):
                found = model(
                    {
                        "input_ids": ids.to(self.device),
                        "attention_mask": mask.long().to(self.device),
                    }
                )
            return found["token_embeddings"], found["sentence_embedding"]

        return run


def _rows(batch: list[Tokens]) -> list[Tensor]:
    return [torch.tensor(np.frombuffer(tokens, np.intc), dtype=torch.long) for tokens in batch]


def _count(tokens: Tokens) -> int:
    return len(tokens) // array("i").itemsize


def _unpadded(states: Tensor, batch: list[Tokens]) -> list[Tensor]:
    # Copies, since a view would keep its whole batch alive.
    return [
        row[: _count(tokens)].to(torch.half, copy=True)
        for row, tokens in zip(states, batch, strict=True)
    ]
