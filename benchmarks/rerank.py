"""Questions matched a second from cold, against sentence-transformers' retrieve and rerank.

python -m benchmarks.rerank DUMPS WORK

Both start from the site's stored vectors, embed each question, and return ten older ones. They take
every eighth batch of the period's questions, in turns on one thread. The bot embeds and matches a
batch in one go, as the daemon does, and its caches are emptied before each.
"""

import time
from pathlib import Path

import faiss
import numpy as np
import torch
import typer
from more_itertools import chunked
from sentence_transformers import CrossEncoder, SentenceTransformer, util

from benchmarks.workbench import REPORTED_FROM, empty_caches, workbench
from bot.app import App
from bot.domain import Match, Question, Stage
from bot.matching.matcher import Matcher
from bot.matching.query import Query
from bot.store.content import vectors
from bot.training.site.labels import Labels
from models.devices import limit_cores
from models.text.preparation import UnitText

SITE = "windowsphone"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
BATCH = 64
EVERY = 8


class Reranker:
    def __init__(self, app: App, labels: Labels) -> None:
        # The encoder is published in bfloat16, which is slow on most processors.
        self._encoder = SentenceTransformer(app.encoding(SITE).encoder, device="cpu").float()
        self._encoder.max_seq_length = 512  # Or one pasted log would take many seconds.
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
    limit_cores(1)
    torch.set_num_threads(1)
    faiss.omp_set_num_threads(1)
    with workbench(dumps, work) as bench:
        labels = bench.load(SITE)
        matcher, reranker = bench.app.matcher(SITE), Reranker(bench.app, labels)
        ids = [id_ for id_, date in labels.asked.items() if date >= REPORTED_FROM[SITE]][::-1]
        matches, ours, theirs = [], 0.0, 0.0
        for some in list(chunked(ids, BATCH))[::EVERY]:
            batch = list(labels.questions(some).values())
            empty_caches()
            started = time.process_time()
            matches += _embed_and_match(matcher, batch)
            ours += (handed_over := time.process_time()) - started
            for question in batch:
                reranker.best(question)
            theirs += time.process_time() - handed_over
    read = sum(one.judged_by is Stage.CLASSIFIER for each in matches for one in each.suggestions)
    count = len(matches)
    print(f"{count:,} questions, for each of which ASIM read {read / count:.2f} pairs.")
    print(
        f"{count / ours:.1f} questions a second against {count / theirs:.2f}: {theirs / ours:.1f}×"
    )


def _embed_and_match(matcher: Matcher, batch: list[Question]) -> list[Match]:
    texts = [matcher.reader.encoding.text(one.title, one.body) for one in batch]
    matcher.reader.encoder.unit_vectors(texts, keep_states=True)
    return matcher.match([*map(Query.replayed, batch)])


if __name__ == "__main__":
    typer.run(main)
