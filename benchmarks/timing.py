"""What the benchmarks of speed share."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import faiss
import torch

from bot.app import App
from bot.domain import Question
from bot.matching.matcher import Matcher
from bot.matching.searcher import Searcher
from bot.training.evaluate import RANKS
from bot.training.labels import Labels
from models.encoder import SentenceEncoder
from models.manifest import SHIPPED
from models.version import ModelVersion

CPU = torch.device("cpu")


class Stopwatch:
    """CPU time on one thread. Rivals take turns, so that other load falls on both alike."""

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


def cold_matcher(app: App, site: str, device: torch.device = CPU) -> Matcher:
    """The shipped model, with an encoder of its own that has read nothing yet."""
    encoding = app.encoding(site)
    encoder = SentenceEncoder(encoding.encoder, device, tuning=encoding.tuning_file)
    searcher = Searcher(app.database, site, app.index(site), encoder, encoding)
    return Matcher(searcher, ModelVersion.load(SHIPPED, device), app.settings)


def newest(labels: Labels, count: int) -> list[Question]:
    """Newest first."""
    ids = list(labels.asked)[: -count - 1 : -1]
    questions = labels.questions(ids)
    return [questions[id_] for id_ in ids]


def recalls(found: Mapping[int, Sequence[int]], labels: Labels) -> str:
    duplicates = found.keys() & labels.originals.keys()
    hits = [sum(bool(labels.originals[i] & {*found[i][:k]}) for i in duplicates) for k in RANKS]
    return " / ".join(f"{count / len(duplicates):.3f}" for count in hits)
