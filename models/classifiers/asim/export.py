"""Turns `Asim.forward` into an ONNX graph for one pair, which holds no weights."""

import io
import warnings
from typing import Any

import onnx
import torch
from onnx.external_data_helper import set_external_data
from torch import Tensor, nn

from models.classifiers.asim.layers import BiLSTM
from models.classifiers.asim.network import Asim, Shape
from models.classifiers.loop import load_weights
from models.classifiers.parts import Parts


class _Unpadded(nn.Module):
    """A `BiLSTM` as one operator, which needs no rows to be reversed."""

    def __init__(self, layer: BiLSTM) -> None:
        super().__init__()
        self.rightward, self.leftward = layer.rightward, layer.leftward

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        start = [torch.zeros(2, 1, self.rightward.hidden_size)] * 2
        options: dict[str, Any] = {"has_biases": True, "num_layers": 1, "dropout": 0.0}
        options |= {"train": False, "bidirectional": True, "batch_first": True}
        return torch.lstm(x, start, [*self.parameters()], **options)[0]


class _OnePair(Asim):
    """Its weights keep their names."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        for owner, name in ((self, "input_encoding"), (self.matching_composition, "compose")):
            setattr(owner, name, _Unpadded(getattr(owner, name)))

    def forward(self, newer: Tensor, older: Tensor, retrieved: Tensor) -> Tensor:  # type: ignore[override]
        x, y = newer.float()[None], older.float()[None]
        x_mask, y_mask = (torch.ones(1, side.size(1), dtype=torch.bool) for side in (x, y))
        general, learned = super().forward(x, x_mask, y, y_mask, retrieved)
        return (general + learned)[0]


# A model that is being trained meanwhile must draw the same numbers as without this.
@torch.random.fork_rng(devices=[])
def graph_for(parts: Parts) -> bytes:
    """It serves every ASIM of their shape. Raises as `load_weights` does if they don't have it."""
    network = _OnePair(Shape(**parts.settings["shape"])).eval()
    load_weights(network, parts.arrays)
    for weights in network.parameters():
        nn.init.normal_(weights)  # Equal ones would be merged.
    newer, older = (torch.ones(tokens, network.shape.width).half() for tokens in (2, 3))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (newer, older, torch.tensor([True])),
            written := io.BytesIO(),  # type: ignore[arg-type]
            input_names=["newer", "older", "retrieved"],
            dynamic_axes={"newer": {0: "n"}, "older": {0: "m"}},
            do_constant_folding=False,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(written.getvalue())
    for place in model.graph.initializer:
        set_external_data(place, "weights")
        place.ClearField("raw_data")
    return bytes(model.SerializeToString())
