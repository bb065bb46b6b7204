"""What the networks that read word ids share."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from models import devices
from models.classifiers.classifier import Example, TextPair
from models.classifiers.loop import Inputs
from models.classifiers.pair_model import WordModel

_BATCH = 32


def padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Ids and their mask. An empty row becomes one unknown word."""
    return devices.padded([row if len(row) else row.new_zeros(1) for row in rows])


class NetworkModel(WordModel):
    network: nn.Module

    @abstractmethod
    def ids(self, text: str) -> Tensor: ...

    @abstractmethod
    def run(self, newer: Sequence[Tensor], older: Sequence[Tensor]) -> Tensor:
        """The network's outputs, a row for each pair."""

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def read(self, examples: Sequence[Example]) -> Inputs:
        return self._inputs(example.texts for example in examples)

    def loss(self, batch: Sequence[Example], inputs: Inputs) -> Tensor:
        targets = torch.tensor([one.target(self.classes) for one in batch], device=self.device)
        return cross_entropy(self.run_on([one.texts for one in batch], inputs), targets)

    def run_on(self, pairs: Sequence[TextPair], inputs: Inputs) -> Tensor:
        return self.run([inputs[text] for text, _ in pairs], [inputs[text] for _, text in pairs])

    @torch.inference_mode()
    def outputs(self, pairs: Sequence[TextPair]) -> Tensor:
        inputs = self._inputs(pairs)
        order = torch.tensor([max(len(inputs[text]) for text in pair) for pair in pairs]).argsort()
        found = [self.run_on([pairs[row] for row in rows], inputs) for rows in order.split(_BATCH)]
        return torch.cat(found).cpu().double()[order.argsort()]

    def _inputs(self, pairs: Iterable[TextPair]) -> Inputs:
        return {text: self.ids(text) for text in {text for pair in pairs for text in pair}}
