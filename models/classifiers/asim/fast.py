"""ASIM's answers, sooner. `Asim.forward` is the reference that this must agree with.

Whatever depends on one unit alone is computed once for it, not once for each of its pairs. Only
the alignment of a pair's two sides is ever padded, and then to pairs of about its length.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import gelu, linear
from torch.nn.utils.rnn import pad_sequence

from models.batching import BatchLimit, by_length, mixed_precision, padded
from models.caching import BoundedCache
from models.classifiers.asim.fast_lstm import RaggedBiLSTM
from models.classifiers.asim.network import Asim
from models.classifiers.asim.similarity import TOKEN_FEATURES, centred, side_features
from models.classifiers.classifier import TextPair, four_columns
from models.classifiers.pair_model import Embedder

_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 2560, 131_072
# The pairs whose units are held in memory at once.
_CPU_PAIRS, _GPU_PAIRS = 160, 2560
# The same originals are shortlisted again and again.
_CACHE_MEGABYTES = 48


class Unit(NamedTuple):
    """A knowledge unit of n tokens, as far as it can be read alone."""

    directions: Tensor  # [1 + n, width]: its gist and then its tokens, each of length 1
    to_own: Tensor  # [n], each token's cosine to the gist
    encoded: Tensor  # [n, k]: the word embedding, and the input encoding
    fused: Tensor  # [n, 3 × units]: its own share of the fusion layer's three views


class _Side(NamedTuple):
    """A unit after alignment with the other of its pair."""

    tokens: Tensor  # [n, units + embedded]
    cosines: Tensor  # [n, 3]: to the best token of the other unit, to its gist, to its own gist
    gists: Tensor  # [], the cosine of the two gists


class FastAsim:
    """Holds on to the weights as they are now, so make another after training."""

    @torch.no_grad()
    def __init__(self, asim: Asim) -> None:
        self._asim, self._device = asim, asim.retrieved_bias.device
        self._embedded = asim.shape.narrowed or asim.shape.width
        narrow: Any = asim.word_embedding.narrow
        self._narrow = (narrow.weight, narrow.bias) if asim.shape.narrowed else None
        fusion: Any = asim.fusion
        views = [view[0] for view in (fusion.plain, fusion.difference, fusion.product)]
        # Each view is linear in [x, aligned], [x, x − aligned] or [x, x × aligned].
        own, (plain, difference, product) = zip(*(v.weight.chunk(2, 1) for v in views), strict=True)
        self._own = torch.cat([own[0], own[1] + difference, own[2]])
        self._own_bias = torch.cat([view.bias for view in views])
        self._aligned, self._product = torch.cat([plain, -difference]), product.contiguous()
        self._join = fusion.join[1].weight, fusion.join[1].bias
        self._input_encoding = RaggedBiLSTM(asim.input_encoding)
        self._composition = RaggedBiLSTM(asim.matching_composition.compose)
        on_cpu = self._device.type == "cpu"
        self._limit = BatchLimit(_CPU_BATCH_TOKENS if on_cpu else _GPU_BATCH_TOKENS)

    def units(self, states: Sequence[Tensor]) -> list[Unit]:
        lengths = [len(tokens) for tokens in states]
        states = [tokens.to(self._device).float() for tokens in states]
        with mixed_precision(self._device):
            words = [linear(one, *self._narrow).float() if self._narrow else one for one in states]
            outputs = self._input_encoding.outputs(torch.cat(words), lengths).split(lengths)
            encoded = [torch.cat(both, dim=-1) for both in zip(words, outputs, strict=True)]
            fused = [linear(one, self._own, self._own_bias) for one in encoded]
        return [Unit(*_directions(a), b, c) for a, b, c in zip(states, encoded, fused, strict=True)]

    def logits(self, pairs: Sequence[tuple[Unit, Unit]], retrieved: bool) -> Tensor:  # [B, C]
        asim = self._asim
        aligned = by_length(self._align, pairs, _tokens, self._limit)
        pooled, summaries = self._compose([side for pair in aligned for side in pair])
        gists = torch.stack([newer.gists for newer, _ in aligned]).unsqueeze(1)
        summary = torch.cat([2.5 * centred(gists), summaries[0::2], summaries[1::2]], dim=-1)
        general = asim.similarity.linear(summary) + asim.similarity.curved(summary)
        x, y = pooled[0::2], pooled[1::2]
        learned = asim.prediction.classify(torch.cat([x, y, x - y, x * y], dim=-1))
        logits: Tensor = general + retrieved * asim.retrieved_bias + learned
        return logits

    def _align(self, pairs: list[tuple[Unit, Unit]]) -> list[tuple[_Side, _Side]]:
        newer, older = zip(*pairs, strict=True)
        x, y = _stacked(newer), _stacked(older)
        cosines = x.directions @ y.directions.mT  # [B, 1 + n, 1 + m], always in full precision
        with mixed_precision(self._device):
            scores = (x.encoded @ y.encoded.mT).div_(math.sqrt(x.encoded.shape[-1]))
            for units, across in ((newer, 2), (older, 1)):
                if (gaps := _gaps(units)) is not None:
                    # Not −∞, which would make the softmax of a padded row NaN.
                    scores.masked_fill_(gaps.unsqueeze(across), torch.finfo(scores.dtype).min)
                    cosines[:, 1:, 1:].masked_fill_(gaps.unsqueeze(across), -1)
            x_sides = self._fuse(newer, x, y, scores, cosines)
            y_sides = self._fuse(older, y, x, scores.mT, cosines.mT)
        return list(zip(x_sides, y_sides, strict=True))

    def _fuse(
        self, units: Sequence[Unit], x: Unit, y: Unit, scores: Tensor, cosines: Tensor
    ) -> list[_Side]:
        aligned = scores.softmax(-1) @ y.encoded
        views = [linear(aligned, self._aligned), linear(aligned * x.encoded, self._product)]
        fused = gelu(linear(gelu(torch.cat(views, dim=-1).add_(x.fused)), *self._join))
        per_token = torch.stack([cosines[:, 1:, 1:].amax(-1), cosines[:, 1:, 0], x.to_own], dim=-1)
        # The cosines are centred later, when all sides can be done at once.
        tokens = torch.cat([fused, x.encoded[..., : self._embedded], per_token], dim=-1)
        gists = cosines[:, 0, 0].clone()
        return [
            _Side(tokens[row, :n], per_token[row, :n], gists[row])
            for row, n in enumerate(len(unit.to_own) for unit in units)
        ]

    def _compose(self, sides: list[_Side]) -> tuple[Tensor, Tensor]:
        """For each side, its pooled vector and the summary of its cosines."""
        lengths = [len(side.tokens) for side in sides]
        cosines, mask = padded([side.cosines for side in sides])
        # Along these two axes, a token's coordinates are its cosines to the two gists.
        other_axis, own_axis = torch.eye(2, device=self._device).unsqueeze(1)
        per_token, summary = side_features(
            cosines[..., 1:], mask, cosines[..., 0], own_axis, other_axis
        )
        tokens = torch.cat([side.tokens for side in sides])
        tokens[:, -TOKEN_FEATURES:] = per_token[mask]
        with mixed_precision(self._device):
            composed = self._composition.maxima(tokens, lengths)
        shortcut = torch.stack([rows.amax(0) for rows in tokens.split(lengths)])
        return torch.cat([shortcut, composed], dim=-1), summary


def _tokens(pair: tuple[Unit, Unit]) -> int:
    return 2 * max(unit.to_own.shape[0] for unit in pair)


def _directions(tokens: Tensor) -> tuple[Tensor, Tensor]:
    directions = torch.cat([tokens.mean(0, keepdim=True), tokens])
    directions /= directions.norm(dim=1, keepdim=True).clamp(min=1e-12)
    return directions, directions[1:] @ directions[0]


def _stacked(units: Sequence[Unit]) -> Unit:
    """With a leading dimension for the batch. A question among its candidates is not copied."""
    if all(unit is units[0] for unit in units):
        return Unit(*(part.expand(len(units), *part.shape) for part in units[0]))
    return Unit(*(pad_sequence([*parts], batch_first=True) for parts in zip(*units, strict=True)))


def _gaps(units: Sequence[Unit]) -> Tensor | None:
    """[B, n], true on the padding, if there is any."""
    if len({unit.to_own.shape for unit in units}) == 1:
        return None
    return ~padded([unit.to_own for unit in units])[1]


class PairClassifier:
    """Serves the weights as they are when it is made. Threads may share one."""

    def __init__(self, asim: Asim, embedder: Embedder, max_tokens: int) -> None:
        self._asim = asim.eval()
        self._embedder = embedder
        self._max_tokens = max_tokens
        device = asim.retrieved_bias.device
        self._fast = FastAsim(asim)
        self._limit = BatchLimit(_CPU_PAIRS if device.type == "cpu" else _GPU_PAIRS)
        self._units: BoundedCache[str, Unit] = BoundedCache(
            _CACHE_MEGABYTES << 20,
            lambda unit: sum(part.nbytes for part in unit),
        )

    @torch.inference_mode()
    def probabilities(self, pairs: Sequence[TextPair], retrieved: bool) -> NDArray[np.float64]:
        found = np.empty((len(pairs), self._asim.shape.classes))
        done = 0

        def next_part(size: int) -> int:
            part = pairs[done : done + size]
            logits = self._logits(part, retrieved)
            found[done : done + size] = logits.cpu().double().softmax(-1).numpy()
            return len(part)

        while done < len(pairs):
            done += self._limit.attempt(next_part)
        return four_columns(found)

    def _logits(self, pairs: Sequence[TextPair], retrieved: bool) -> Tensor:
        units = self._units.fetch([text for pair in pairs for text in pair], self._read)
        return self._fast.logits(list(zip(units[0::2], units[1::2], strict=True)), retrieved)

    def _read(self, texts: Sequence[str]) -> list[Unit]:
        states = self._embedder.token_states(texts, self._max_tokens)
        return self._fast.units([*map(torch.from_numpy, states)])
