"""The sentence encoder: a vector for each text, and a state for each of its tokens."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from models.caching import BoundedCache
from models.encoder.network import Network, States
from models.encoder.tokeniser import Tokeniser, Tokens
from models.text.preparation import UnitText

Vectors = NDArray[np.float32]

# About 650 units of 128 tokens. A backfill takes like subjects together, so more would save little.
_CACHE_MEGABYTES = 64


class SentenceEncoder:
    """Threads may share one: while one has the device, the others tokenise."""

    def __init__(
        self,
        name: str,
        device: str,
        int8_folder: Path | None = None,
        tuning: Path | None = None,
    ) -> None:
        """With `int8_folder`, a quantised copy is kept there and runs on the CPU instead.

        `tuning` is a file that changes token states and not vectors. It holds a centre and a scale
        for them, or else low-rank changes to the network.
        """
        changes = load_file(tuning) if tuning else {}
        self._centre, self._scale = changes.get("centre"), changes.get("scale", 1.0)
        tuning = tuning if self._centre is None else None
        self.name, self.device, self._is_tuned = name, device, tuning is not None
        self.is_int8 = int8_folder is not None
        self.network: Network
        # Imported late, since each brings a large library.
        if int8_folder:
            from models.encoder.int8_network import Int8Network

            self.network = Int8Network(name, tuning, int8_folder)
        else:
            from models.encoder.float_network import FloatNetwork

            self.network = FloatNetwork(name, device, tuning)
        self._tokeniser = Tokeniser(self.network.rules)
        # By tokens, so an answer beyond the last token read doesn't make a unit new.
        self._states: BoundedCache[Tokens, States] = BoundedCache(
            _CACHE_MEGABYTES << 20, lambda states: states.nbytes
        )
        self.width: int = self.vectors(["width"]).shape[1]

    def vectors(self, texts: Sequence[str], keep_states: bool = False) -> Vectors:
        """[texts, width], each of length 1. `keep_states` spares `token_states` a second pass."""
        if not texts:
            return np.empty((0, self.width), np.float32)
        tokens, keeps = self._tokeniser.tokens(texts), keep_states and not self._is_tuned
        vectors, states = zip(*self.network.read(tokens, False, keeps), strict=True)
        if keeps:
            self._states.keep(tokens, [*map(self._centred, states)])
        found: Vectors = np.stack(vectors)
        found /= np.linalg.norm(found, axis=1, keepdims=True).clip(min=1e-12)
        return found

    def unit_vectors(
        self, units: Sequence[UnitText], keep_states: bool = False
    ) -> tuple[Vectors, Vectors]:
        """A vector for each question's title and body together, and one for its title alone."""
        whole = self.vectors([unit.question for unit in units], keep_states)
        titles = whole.copy()
        if with_body := [row for row, unit in enumerate(units) if unit.body]:
            titles[with_body] = self.vectors([units[row].title for row in with_body])
        return whole, titles

    def token_states(self, texts: Sequence[str], max_tokens: int) -> list[States]:
        """One [tokens, width] array for each text, without padding.

        They are in half precision, so the cache holds twice as many. They are the cache's own
        arrays, so leave them unchanged.
        """

        def read(new: list[Tokens]) -> list[States]:
            return [self._centred(states) for _, states in self.network.read(new, True, True)]

        return self._states.fetch(self._tokeniser.tokens(texts, max_tokens), read)

    def token_pieces(self, text: str, max_tokens: int) -> list[str]:
        """What each row of `token_states` stands for, as `Alignment.of_pieces` takes it."""
        return self._tokeniser.pieces(text, max_tokens)

    def _centred(self, states: States | None) -> States:
        """Some encoders' states all point one way, and then any two tokens have a high cosine."""
        read = cast(States, states)
        if self._centre is None:
            return read
        return cast(States, ((read - self._centre) * self._scale).astype(np.float16))
