"""What the benchmarks of speed share."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import faiss
import torch

from bot.app import App
from bot.config import ModelSettings, Settings
from bot.domain import Question
from bot.matching.encoders import INT8_FOLDER
from bot.matching.matcher import Matcher
from bot.matching.site_reader import Searcher
from bot.training.site.evaluate import RANKS
from bot.training.site.labels import Labels
from models.encoder.sentence_encoder import SentenceEncoder
from models.manifest import SHIPPED
from models.text.preparation import what_matters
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


def cold_matcher(app: App, site: str, exact_on: torch.device | None = None) -> Matcher:
    """The shipped model, with an encoder of its own that has read nothing yet.

    It runs as a CPU serves it by default. With `exact_on`, it reads every pair there, without int8.
    """
    encoding, device = app.encoding(site), exact_on or CPU
    int8 = None if exact_on else INT8_FOLDER
    settings = Settings(model=ModelSettings(read_every_pair=exact_on is not None))
    encoder = SentenceEncoder(encoding.encoder, device, int8, encoding.tuning_file)
    encoder.token_states(["Loads the tuned layers."], 8)
    what_matters.cache.clear()
    searcher = Searcher(app.database, site, app.index(site), encoder, encoding)
    return Matcher(searcher, ModelVersion.load(SHIPPED, device), settings)


def newest(labels: Labels, count: int) -> list[Question]:
    """Newest first."""
    ids = list(labels.asked)[: -count - 1 : -1]
    questions = labels.questions(ids)
    return [questions[id_] for id_ in ids]


def recalls(found: Mapping[int, Sequence[int]], labels: Labels) -> str:
    duplicates = found.keys() & labels.originals.keys()
    hits = [sum(bool(labels.originals[i] & {*found[i][:k]}) for i in duplicates) for k in RANKS]
    return " / ".join(f"{count / len(duplicates):.3f}" for count in hits)
