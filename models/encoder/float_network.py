"""An encoder's network as it was published, run by torch on any device."""

import threading
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import cast

import numpy as np
import torch
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn
from transformers.utils import logging as transformers_logging

from models.batching import BatchLimit, by_length, mixed_precision, padded
from models.devices import CPU
from models.encoder.network import Reading
from models.encoder.published import COMMITS
from models.encoder.tokeniser import MAX_CHARACTERS, TokenRules, Tokens, ids_of

# A CPU is quickest with batches that fit its cache.
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 768, 65_536


class FloatNetwork:
    def __init__(self, name: str, device: str, tuning: Path | None) -> None:
        transformers_logging.disable_progress_bar()
        # Some are published in bfloat16, which is many times slower on most CPUs.
        model = SentenceTransformer(
            name, device=device, revision=COMMITS.get(name), model_kwargs={"dtype": "float32"}
        ).eval()
        if not hasattr(model[0], "auto_model"):
            raise ValueError("it is not a transformer, so its tokens have no states")
        self.rules = TokenRules(
            model.tokenizer.backend_tokenizer.to_str(),
            model.prompts.get(model.default_prompt_name or "") or "",
            bool(model[0].do_lower_case),
            model.max_seq_length or MAX_CHARACTERS,
            model.tokenizer.pad_token_id,
        )
        self.plain: nn.Module = model
        self.tuned: nn.Module = model
        if tuning:
            self.tuned = _changed(model, cast(nn.Module, model[0].auto_model), load_file(tuning))
        self._device = device
        self._limit = BatchLimit(_CPU_BATCH_TOKENS if device == CPU else _GPU_BATCH_TOKENS)
        # The device has room for one batch.
        self._turn = threading.Lock()

    def read(self, texts: Sequence[Tokens], tuned: bool, with_states: bool) -> list[Reading]:
        @torch.no_grad()
        def run(rows: list[Tensor]) -> list[Reading]:
            ids, mask = (one.to(self._device) for one in padded(rows, self.rules.pad_id))
            model = self.tuned if tuned else self.plain
            with self._turn, mixed_precision(self._device):
                found = model({"input_ids": ids, "attention_mask": mask.long()})
            vectors = found["sentence_embedding"].float().cpu().numpy()
            if not with_states:
                return [(vector, None) for vector in vectors]
            states = found["token_embeddings"].half().cpu().numpy()
            # Copies, since a view would keep its whole batch alive.
            return [
                (vector, np.array(each[: len(row)]))
                for row, vector, each in zip(rows, vectors, states, strict=True)
            ]

        return by_length(run, [torch.tensor(ids_of(one)) for one in texts], len, self._limit)


@torch.no_grad()
def _changed(whole: nn.Module, part: nn.Module, changes: Mapping[str, Tensor]) -> nn.Module:
    """A copy of `whole` with the changes added to `part` of it. It shares all other weights.

    They are low-rank ones (LoRA, Hu et al. 2021), as in the earlier encoder's tuning. Raises
    ValueError if they were made for another network.
    """
    weights: dict[int, object] = {id(weight): weight for weight in whole.parameters()}
    for name in {key.rpartition(".")[0] for key in changes}:
        try:
            weight = part.get_parameter(f"{name}.weight")
            change = changes[f"{name}.up"].float() @ changes[f"{name}.down"].float()
            weights[id(weight)] = nn.Parameter(weight + change.to(weight), requires_grad=False)
        except (AttributeError, KeyError, RuntimeError) as error:
            raise ValueError(f"its tuning does not fit it: {error}") from error
    return deepcopy(whole, weights)
