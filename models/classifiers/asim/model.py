"""The bot's ASIM as a pair model."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Self

import torch

from models.classifiers.alignment import Alignment
from models.classifiers.asim import training
from models.classifiers.asim.fast import PairClassifier
from models.classifiers.asim.network import Asim, Shape
from models.classifiers.classifier import Classifier, TextPair
from models.classifiers.pair_model import Embedder, Job, PairModel
from models.classifiers.parts import Parts
from models.pairs import DUPLICATE, ISOLATED

if TYPE_CHECKING:
    from models.encoder.sentence_encoder import SentenceEncoder

# A question, and the start of its answers.
MAX_TOKENS = 224
_PAIR_FILE_TOKENS = 128
_EPOCHS = 4
# With fewer pairs than this, a trained ASIM is moved more gently.
_PLENTY_OF_PAIRS = 10_000
# A model of a pair file meets no other site, so its learned layers are left freer.
_PAIR_FILE_PENALTY = 0.03


class AsimModel(PairModel):
    follows_epochs_setting = True

    def __init__(self, asim: Asim, max_tokens: int = MAX_TOKENS) -> None:
        self.asim, self.max_tokens, self.classes = asim, max_tokens, asim.shape.classes

    @classmethod
    def fit(cls, job: Job) -> Self:
        embedder, recipe, epochs = job.embedder(), job.recipe, job.recipe.epochs or _EPOCHS
        base = job.base.asim if isinstance(job.base, cls) and not recipe.from_scratch else None
        tokens = MAX_TOKENS if job.for_site else _PAIR_FILE_TOKENS
        if base:
            asim = _continued(base, job.classes)
        else:
            width = embedder.token_states(["width"], MAX_TOKENS)[0].shape[1]
            torch.manual_seed(recipe.seed)
            asim = Asim(Shape(width, classes=job.classes))
        model = cls(asim.to(job.device), tokens)
        read = partial(training.states_of, embedder, tokens)
        caution = max(1, _PLENTY_OF_PAIRS / len(job.examples)) if base else 1
        penalty = training.LEARNED_PENALTY if job.for_site else _PAIR_FILE_PENALTY
        monitor = job.monitor(lambda: job.accuracy(model))
        run = training.train(
            asim, job.examples, read, epochs, recipe.seed, caution, penalty, monitor
        )
        job.complete(run, epochs)
        return model

    def parts(self) -> Parts:
        settings = {"shape": asdict(self.asim.shape), "max_tokens": self.max_tokens}
        return Parts(settings, self.asim.state_dict())

    @classmethod
    def from_parts(cls, parts: Parts, device: str) -> Self:
        asim = Asim(Shape(**parts.settings["shape"]))
        asim.load_state_dict(parts.tensors)
        return cls(asim.to(device).eval(), parts.settings["max_tokens"])

    def classifier(self, embedder: Callable[[], Embedder]) -> Classifier:
        return PairClassifier(self.asim, embedder(), self.max_tokens)

    @torch.inference_mode()
    def alignment(self, pair: TextPair, encoder: "Callable[[], SentenceEncoder]") -> Alignment:
        device = self.asim.retrieved_bias.device
        read = encoder().token_states(pair, self.max_tokens)
        states = [torch.from_numpy(one).to(device).float() for one in read]
        newer, older = (encoder().token_pieces(text, self.max_tokens) for text in pair)
        scores = self.asim.attention_scores(*states)
        return Alignment.of_pieces(newer, older, scores.cpu().double().numpy())


def _continued(base: Asim, classes: int) -> Asim:
    """A copy. With two classes, its last layers keep only `duplicate` and `isolated`."""
    asim = Asim(replace(base.shape, classes=classes))
    wanted = asim.state_dict()
    asim.load_state_dict(
        {
            name: value if value.shape == wanted[name].shape else value[[DUPLICATE, ISOLATED]]
            for name, value in base.state_dict().items()
        }
    )
    return asim
