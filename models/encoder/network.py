"""What the encoder asks of a network, whichever runtime runs it."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from models.encoder.tokeniser import TokenRules, Tokens

States = NDArray[np.float16]  # a text's [tokens, width]
# A text's vector and, if they were wanted, its states. Both are in the host's memory.
Reading = tuple[NDArray[np.float32], States | None]


class Network(Protocol):
    rules: TokenRules

    def read(self, texts: Sequence[Tokens], tuned: bool, with_states: bool) -> list[Reading]: ...
