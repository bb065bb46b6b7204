"""The bot's ASIM as a pair model. Loading and serving one on a CPU imports no torch."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from models.chances import softmax
from models.classifiers.alignment import Alignment
from models.classifiers.classifier import Classifier, TextPair, four_columns
from models.classifiers.pair_model import Embedder, Job, PairModel
from models.classifiers.parts import Parts
from models.devices import CPU
from models.encoder.network import States
from models.pairs import RELATIONS

if TYPE_CHECKING:
    from models.classifiers.asim.network import Asim
    from models.encoder.sentence_encoder import SentenceEncoder

Runner = Callable[[Sequence[tuple[States, States]], bool], NDArray[np.float32]]

# A question, and the start of its answers.
MAX_TOKENS = 224
_PAIR_FILE_TOKENS = 128
_EPOCHS = 4
# With fewer pairs than this, a trained ASIM is moved more gently.
_PLENTY_OF_PAIRS = 10_000
# A model of a pair file meets no other site, so its learned layers are left freer.
_PAIR_FILE_PENALTY = 0.03
# The pairs whose states are held in memory at once.
_PAIRS_AT_ONCE = 160


class AsimModel(PairModel):
    follows_epochs_setting = True

    def __init__(self, parts: Parts, device: str) -> None:
        self._parts, self._device = parts, device
        self.max_tokens: int = parts.settings["max_tokens"]
        self.classes = len(parts.arrays["retrieved_bias"])
        self._runner: Runner
        if device == CPU:
            from models.classifiers.asim.on_cpu import OnCpu

            self._runner = OnCpu(parts)
        else:
            from models.classifiers.asim.batches import InBatches

            self._runner = InBatches(self.asim)

    @classmethod
    def of(cls, asim: "Asim", max_tokens: int = MAX_TOKENS) -> Self:
        """With a copy of its weights as they are now."""
        from models.classifiers.loop import weights_of

        settings = {"shape": asdict(asim.shape), "max_tokens": max_tokens}
        return cls(Parts(settings, weights_of(asim)), str(asim.retrieved_bias.device))

    @cached_property
    def asim(self) -> "Asim":
        from models.classifiers.asim.network import Asim, Shape
        from models.classifiers.loop import load_weights

        asim = Asim(Shape(**self._parts.settings["shape"]))
        load_weights(asim, self._parts.arrays)
        return asim.to(self._device).eval()

    @classmethod
    def fit(cls, job: Job) -> Self:
        from models.classifiers.asim import training

        embedder, recipe, epochs = job.embedder(), job.recipe, job.recipe.epochs or _EPOCHS
        base = job.base.asim if isinstance(job.base, cls) and not recipe.from_scratch else None
        tokens = MAX_TOKENS if job.for_site else _PAIR_FILE_TOKENS
        if base:
            asim = training.continued(base, job.classes)
        else:
            width = embedder.token_states(["width"], MAX_TOKENS)[0].shape[1]
            asim = training.untrained(width, job.classes, recipe.seed)
        asim.to(job.device)
        read = partial(training.states_of, embedder, tokens)
        caution = max(1, _PLENTY_OF_PAIRS / len(job.examples)) if base else 1
        penalty = training.LEARNED_PENALTY if job.for_site else _PAIR_FILE_PENALTY
        monitor = job.monitor(lambda: job.accuracy(cls.of(asim, tokens)))
        run = training.train(
            asim, job.examples, read, epochs, recipe.seed, caution, penalty, monitor
        )
        job.complete(run, epochs)
        return cls.of(asim, tokens)

    def parts(self) -> Parts:
        return self._parts

    @classmethod
    def from_parts(cls, parts: Parts, device: str) -> Self:
        return cls(parts, device)

    def classifier(self, embedder: Callable[[], Embedder]) -> Classifier:
        return PairClassifier(self._runner, embedder(), self.max_tokens)

    def alignment(self, pair: TextPair, encoder: "Callable[[], SentenceEncoder]") -> Alignment:
        import torch

        read = encoder().token_states(pair, self.max_tokens)
        states = [torch.from_numpy(one).to(self._device).float() for one in read]
        newer, older = (encoder().token_pieces(text, self.max_tokens) for text in pair)
        scores = self.asim.attention_scores(*states).detach()
        return Alignment.of_pieces(newer, older, scores.cpu().double().numpy())


@dataclass(frozen=True)
class PairClassifier:
    """Threads may share one."""

    runner: Runner
    embedder: Embedder
    max_tokens: int

    def probabilities(self, pairs: Sequence[TextPair], retrieved: bool) -> NDArray[np.float64]:
        if not pairs:
            return np.empty((0, len(RELATIONS)))
        logits = [self._logits(some, retrieved) for some in chunked(pairs, _PAIRS_AT_ONCE)]
        return four_columns(softmax(np.concatenate(logits, dtype=float)))

    def _logits(self, pairs: Sequence[TextPair], retrieved: bool) -> NDArray[np.float32]:
        texts = [*dict.fromkeys(text for pair in pairs for text in pair)]
        states = dict(zip(texts, self.embedder.token_states(texts, self.max_tokens), strict=True))
        return self.runner([(states[newer], states[older]) for newer, older in pairs], retrieved)
