"""The sentence encoder with 8-bit weights, run by ONNX Runtime on the CPU."""

import logging
import os
import warnings
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

# Its official builds report usage unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidProtobuf, NoSuchFile
from onnxruntime.quantization import quantize_dynamic

from models.files import whole_file


class Int8Encoder:
    def __init__(self, model: nn.Module, folder: Path) -> None:
        file = folder / f"{_fingerprint(model)}.onnx"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Waiting threads would take the cores from torch's.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = ["CPUExecutionProvider"]
        try:
            self._session = onnxruntime.InferenceSession(file, options, providers)
        except (NoSuchFile, InvalidProtobuf, Fail):
            _quantise(model, file)
            self._session = onnxruntime.InferenceSession(file, options, providers)

    def encode(self, rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:  # [B, n, width], [B, width]
        # One at a time: activations are scaled by their batch's range, so a batch would vary them.
        found = [self._session.run(None, {"ids": ids[None].numpy()}) for ids in rows]
        states, vectors = ([torch.from_numpy(one[part][0]) for one in found] for part in (0, 1))
        return pad_sequence(states, batch_first=True), torch.stack(vectors)


class _OneText(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        found = self.model({"input_ids": ids, "attention_mask": torch.ones_like(ids)})
        return found["token_embeddings"], found["sentence_embedding"]


def _fingerprint(model: nn.Module) -> str:
    """Of the weights, since a folder or a hub name can come to hold others."""
    digest = blake2b(repr(model).encode(), digest_size=8)
    for weights in model.parameters():
        digest.update(weights.detach().float().contiguous().numpy().data)
    return digest.hexdigest()


def _quantise(model: nn.Module, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=file.parent) as folder, warnings.catch_warnings(action="ignore"):
        floats = Path(folder, "float.onnx")
        torch.onnx.export(
            _OneText(model).eval(),
            (torch.arange(1, 9)[None],),
            floats,
            input_names=["ids"],
            dynamic_axes={"ids": {1: "tokens"}},
            opset_version=17,
            dynamo=False,
        )
        logging.disable(logging.WARNING)  # Its advice on preprocessing is not for an operator.
        try:
            # With the full range, sums overflow on processors without VNNI.
            with whole_file(file) as partial:
                quantize_dynamic(floats, partial, ["MatMul"], per_channel=True, reduce_range=True)
        finally:
            logging.disable(logging.NOTSET)
