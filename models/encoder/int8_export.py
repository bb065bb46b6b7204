"""Writes an encoder's network as an ONNX file with 8-bit weights."""

import logging
import shutil
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from models.encoder.modernbert_graph import modernbert_graph
from models.encoder.published import DEFAULT_ENCODER
from models.files import whole_file


class _OneText(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        found = self.model({"input_ids": ids, "attention_mask": torch.ones_like(ids)})
        return found["sentence_embedding"], found["token_embeddings"]


def quantise(name: str, model: Any, file: Path, metadata: Mapping[str, str]) -> None:
    """Only one process at a time may write to the file's folder."""
    # Under a fixed name, so that the next writer clears what a killed one has left.
    shutil.rmtree(scratch := file.parent / "scratch", ignore_errors=True)
    scratch.mkdir(parents=True)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, scratch)
        partial = stack.enter_context(whole_file(file, scratch=scratch))
        is_default = name == DEFAULT_ENCODER
        graph = modernbert_graph(model[0].auto_model) if is_default else _traced(model, scratch)
        onnx.helper.set_model_props(graph, dict(metadata))
        # In a file of their own, the weights are mapped and not parsed, and processes share them.
        weights = file.with_suffix(".weights").name
        onnx.save(graph, partial, save_as_external_data=True, location=weights)
        with whole_file(file.with_name(weights), scratch=scratch) as moved:
            shutil.copymode(moved, scratch / weights)  # ONNX made it private.
            (scratch / weights).replace(moved)


def _traced(model: nn.Module, scratch: Path) -> onnx.ModelProto:
    """For any encoder. It takes one text at a time, since it rounds all its tokens on one scale."""
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _OneText(model).eval(),
            (torch.arange(1, 9)[None],),
            floats := scratch / "float.onnx",
            input_names=["ids"],
            dynamic_axes={"ids": {1: "tokens"}},
            opset_version=17,
            dynamo=False,
        )
    logging.disable(logging.WARNING)  # Its advice on preprocessing is not for an operator.
    try:
        # With the full range, sums overflow on processors without VNNI.
        quantize_dynamic(
            floats,
            rounded := scratch / "int8.onnx",
            ["MatMul"],
            per_channel=True,
            reduce_range=True,
            nodes_to_exclude=_after_gates(floats),
        )
    finally:
        logging.disable(logging.NOTSET)
    return onnx.load(rounded)


def _after_gates(file: Path) -> list[str]:
    """A ModernBERT's gated layers put out a few huge values, beside which 8 bits lose the rest."""
    return [node.name for node in onnx.load(file).graph.node if "/mlp/Wo/" in node.name]
