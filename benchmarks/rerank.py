"""Questions matched a second, and recall, against sentence-transformers' retrieve and rerank.

python -m benchmarks.rerank DUMPS WORK

Both start from the site's stored vectors, embed each question, and return ten older ones. The bot
takes every question of the period, newest first, and embeds and matches each batch in one go, as
the daemon does. The reranker keeps nothing between questions, so it takes only the duplicates, on
which recall is measured. Every eighth batch is also matched cold, by a matcher with empty caches.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import faiss
import numpy as np
import torch
import typer
from sentence_transformers import CrossEncoder, SentenceTransformer, util

from benchmarks.workbench import REPORTED_FROM, REPORTER, cold_matcher, workbench
from bot.app import App
from bot.domain import Match, Question, Stage
from bot.matching.matcher import Matcher
from bot.matching.query import Query
from bot.store.content import vectors
from bot.training.site.evaluate import RANKS
from bot.training.site.labels import Labels
from models.devices import limit_cores
from models.text.preparation import UnitText

SITE = "windowsphone"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
BATCH = 64
COLD_EVERY = 8


class Stopwatch:
    """CPU time on one thread. Rivals take turns, so that other load falls on both alike."""

    def __init__(self) -> None:
        limit_cores(1)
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


class Reranker:
    def __init__(self, app: App, labels: Labels) -> None:
        # The encoder is published in bfloat16, which is slow on most processors.
        self._encoder = SentenceTransformer(app.encoding(SITE).encoder, device="cpu").float()
        self._cross_encoder = CrossEncoder(RERANKER, device="cpu")
        self._ids, self._dates = list(labels.asked), np.array(list(labels.asked.values()))
        self._texts = {i: _text(q).question for i, q in labels.questions(self._ids).items()}
        with app.database.read() as connection:
            stored = vectors.load(connection, SITE, app.models.encoding().key, self._ids)
        self._corpus = torch.from_numpy(np.array([stored[id_][0] for id_ in self._ids]))

    def best(self, question: Question) -> list[int]:
        text = _text(question).question
        older = self._corpus[: np.searchsorted(self._dates, question.created_at)]
        query = self._encoder.encode(text, convert_to_tensor=True, show_progress_bar=False)
        (hits,) = util.semantic_search(query, older, top_k=10, score_function=util.dot_score)
        ids = [self._ids[int(hit["corpus_id"])] for hit in hits]
        # Small batches pad least, which on a CPU is quicker than the default of 32.
        pairs = [(text, self._texts[id_]) for id_ in ids]
        scores = self._cross_encoder.predict(pairs, batch_size=2, show_progress_bar=False)
        return [ids[row] for row in np.argsort(-scores)]


def _text(question: Question) -> UnitText:
    return UnitText.from_html(question.title, question.body)


def main(dumps: Path, work: Path) -> None:
    with workbench(dumps, work) as bench:
        labels = bench.load(SITE)
        watch, matcher = Stopwatch(), cold_matcher(bench.app, SITE)
        reranker = Reranker(bench.app, labels)
        ids = [id_ for id_, date in labels.asked.items() if date >= REPORTED_FROM[SITE]][::-1]
        ours: dict[int, list[int]] = {}
        theirs, read = {}, 0
        with REPORTER.task(f"Matching {len(ids):,} questions", len(ids)) as advance:
            for number, start in enumerate(range(0, len(ids), BATCH)):
                batch = list(labels.questions(ids[start : start + BATCH]).values())
                with watch.timing("bot", len(batch)):
                    matches = _embed_and_match(matcher, batch)
                ours |= {m.question.id: [one.target_id for one in m.suggestions] for m in matches}
                read += sum(s.judged_by is Stage.CLASSIFIER for m in matches for s in m.suggestions)
                if number % COLD_EVERY == 0:
                    cold = cold_matcher(bench.app, SITE)
                    with watch.timing("bot, cold", len(batch)):
                        _embed_and_match(cold, batch)
                for question in batch:
                    if question.id in labels.originals:
                        with watch.timing("reranker", 1):
                            theirs[question.id] = reranker.best(question)
                advance(len(batch))
    print(f"{len(ours):,} questions, {len(theirs)} duplicates; recall at {RANKS}")
    for name, found in (("bot", ours), ("reranker", theirs)):
        print(f"{name:9} {watch.rate(name):5.2f} questions/s  recall {_recalls(found, labels)}")
    print(f"ASIM read {read / len(ours):.1f} pairs a question.")
    for name in ("bot", "bot, cold"):
        rate = watch.rate(name)
        print(f"{name}: {rate:.2f} questions/s, {rate / watch.rate('reranker'):.1f}× the reranker")


def _embed_and_match(matcher: Matcher, batch: list[Question]) -> list[Match]:
    reader = matcher.reader
    reader.encoder.unit_vectors([reader.encoding.text(one.title, one.body) for one in batch])
    return matcher.match([*map(Query.replayed, batch)])


def _recalls(found: Mapping[int, Sequence[int]], labels: Labels) -> str:
    duplicates = found.keys() & labels.originals.keys()
    hits = [sum(bool(labels.originals[i] & {*found[i][:k]}) for i in duplicates) for k in RANKS]
    return " / ".join(f"{count / len(duplicates):.3f}" for count in hits)


if __name__ == "__main__":
    typer.run(main)
