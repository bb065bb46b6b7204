"""Times rivals in turns, by CPU time on one thread, so that other load falls on both alike."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import faiss
import torch

from bot.matching.engine import Engine
from bot.matching.matcher import Matcher
from bot.matching.shortlist import Searcher
from models.encoder import SentenceEncoder

CPU = torch.device("cpu")


class Stopwatch:
    def __init__(self) -> None:
        torch.set_num_threads(1)
        faiss.omp_set_num_threads(1)
        self._seconds: dict[str, float] = defaultdict(float)
        self._items: Counter[str] = Counter()

    @contextmanager
    def timing(self, name: str, items: int) -> Iterator[None]:
        started = time.process_time()
        yield
        self._seconds[name] += time.process_time() - started
        self._items[name] += items

    def rate(self, name: str) -> float:
        return self._items[name] / self._seconds[name]


def cold_matcher(engine: Engine, site: str) -> Matcher:
    """With an encoder of its own on the CPU, so it gains nothing from what another has read."""
    encoder = SentenceEncoder(engine.settings.model.encoder, CPU)
    searcher = Searcher(engine.database, site, engine.index(site), encoder)
    version = engine.load_version(site, None)
    version.asim.to(CPU)
    return Matcher(searcher, version, engine.settings)
