"""Fast ASIM against the plain network, which takes every pair alone, padded to 250 tokens.

python -m benchmarks.asim DUMPS WORK

The pairs are the bot's own shortlists for windowsphone's newest questions, answers included, and
every cache starts empty. A padded pair costs the same whatever it says, so in each round the plain
network takes one question, and its probabilities are compared on that.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer
from sentence_transformers import SentenceTransformer
from torch import Tensor
from torch.nn.functional import pad

from benchmarks.timing import CPU, Stopwatch, cold_matcher, newest
from benchmarks.workbench import asim_of, workbench
from bot.matching.query import Query
from bot.matching.scoring import shortlists
from models.classifiers.asim.network import Asim, Shape
from models.classifiers.asim.reading import PairClassifier
from models.classifiers.classifier import TextPair
from models.classifiers.pair_model import Embedder
from models.encoder.published import DEFAULT_ENCODER
from models.encoder.sentence_encoder import SentenceEncoder

SITE, PADDED = "windowsphone", 250
ROUNDS, QUESTIONS_A_ROUND = 6, 16
PAPER = Shape(300, narrowed=None, units=200)

PaddedSide = Callable[[Sequence[str]], tuple[Tensor, Tensor]]


class Recorded:
    """Looks up what an encoder gave before, as a table of word vectors would."""

    def __init__(self, states: dict[str, Tensor], width: int) -> None:
        self._states, self._width = states, width

    def token_states(self, texts: Sequence[str], max_tokens: int) -> list[Tensor]:
        return [self._states[text][:max_tokens, : self._width] for text in texts]

    def padded(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        rows = self.token_states(texts, PADDED)
        mask = torch.arange(PADDED) < torch.tensor([len(row) for row in rows])[:, None]
        return torch.stack([pad(row, (0, 0, 0, PADDED - len(row))) for row in rows]), mask


def encode_padded(
    model: SentenceTransformer, max_tokens: int, texts: Sequence[str]
) -> tuple[Tensor, Tensor]:
    cut = model.tokenizer(list(texts), truncation=True, max_length=max_tokens)
    tokens = model.tokenizer.pad(cut, "max_length", PADDED, return_tensors="pt")
    return model(dict(tokens))["token_embeddings"], tokens["attention_mask"].bool()


@torch.inference_mode()
def plain(asim: Asim, side: PaddedSide, pairs: Sequence[TextPair]) -> Tensor:
    newer, older = zip(*pairs, strict=True)
    logits = asim(*side(newer), *side(older), torch.ones(len(pairs), dtype=torch.bool))
    return (logits.general + logits.learned).softmax(-1)


def compare(
    title: str,
    asim: Asim,
    rounds: Sequence[Sequence[TextPair]],
    max_tokens: int,
    embedder: Embedder,
    side: PaddedSide,
) -> None:
    watch, classifier, apart = Stopwatch(), PairClassifier(asim, embedder, max_tokens), 0.0
    for pairs in rounds:
        with watch.timing("plain", 10):
            expected = plain(asim, side, pairs[:10]).numpy()
        with watch.timing("fast", len(pairs)):
            found = classifier.probabilities(pairs, retrieved=True)
        apart = max(apart, np.abs(found[:10] - expected).max())
    slow, fast = watch.rate("plain"), watch.rate("fast")
    rates = f"{slow:6.1f} against {fast:6.1f} pairs/s, {fast / slow:.1f}×"
    print(f"{title:24} {max_tokens} tokens: {rates}, apart by {apart:.0e}", flush=True)


def main(dumps: Path, work: Path) -> None:
    with workbench(dumps, work) as bench:
        questions = newest(bench.load(SITE), ROUNDS * QUESTIONS_A_ROUND)
        matcher = cold_matcher(bench.app, SITE)
        searcher, version, pairs = matcher.searcher, matcher.version, []
        for query in map(Query.replayed, questions):
            targets = shortlists(searcher, version.ranker, [query])[0].target.tolist()
            pairs += searcher.texts(searcher.units([(query, targets)]), version.manifest.fields)
    size = len(pairs) // ROUNDS
    rounds = [pairs[start : start + size] for start in range(0, len(pairs), size)]
    texts = sorted({text for pair in pairs for text in pair})
    model = SentenceTransformer(DEFAULT_ENCODER, device="cpu").eval()
    for limit in (version.manifest.max_tokens, PADDED):
        encoder = SentenceEncoder(DEFAULT_ENCODER, CPU)
        side = partial(encode_padded, model, limit)
        compare("shipped, with encoder", asim_of(version), rounds, limit, encoder, side)
        states = dict(zip(texts, encoder.token_states(texts, limit), strict=True))
        table = Recorded(states, encoder.width)
        compare("shipped, layers alone", asim_of(version), rounds, limit, table, table.padded)
        newer, older = np.mean([[len(states[text]) for text in pair] for pair in pairs], axis=0)
        print(f"{len(pairs)} pairs of {len(texts)} units, of {newer:.0f} and {older:.0f} tokens")
    torch.manual_seed(0)
    table = Recorded(states, PAPER.width)
    compare("paper's size, layers", Asim(PAPER).eval(), rounds, PADDED, table, table.padded)


if __name__ == "__main__":
    typer.run(main)
