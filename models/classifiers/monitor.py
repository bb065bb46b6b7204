"""What watches a model's training."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


class Progress(Protocol):
    def say(self, message: str) -> None: ...

    def task(
        self, description: str, total: int
    ) -> AbstractContextManager[Callable[[int], object]]: ...


@dataclass(frozen=True)
class Monitor:
    """With `validate`, where higher is better, the best epoch is kept. Otherwise the last."""

    validate: Callable[[], float] | None = None
    patience: int = 3
    checkpoint_file: Path | None = None
    say: Callable[[str], None] = logging.getLogger(__name__).info
