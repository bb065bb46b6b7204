from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bot.errors import UserError


@contextmanager
def only_one(file: Path, refusal: str) -> Iterator[None]:
    """Across processes. The system frees the lock if its holder is killed."""
    file.parent.mkdir(exist_ok=True)
    try:
        held = FileLock(file).acquire(timeout=0)
    except Timeout:
        raise UserError(refusal) from None
    with held:
        yield
