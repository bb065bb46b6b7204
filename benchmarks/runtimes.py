"""The time that each runtime takes to read a text with the shipped encoder, on one thread.

    pip install --no-deps openvino ctranslate2
    python -m benchmarks.runtimes

`--no-deps` leaves out OpenVINO's usage reports.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import typer
from numpy.typing import NDArray

from benchmarks.timing import CPU, Stopwatch
from bot.cli.printing import print_table
from models.encoder.float_network import FloatNetwork
from models.encoder.int8_export import export, quantise
from models.encoder.int8_network import open_session
from models.encoder.published import DEFAULT_ENCODER

Reader = Callable[[NDArray[np.int64]], object]

# About a title's tokens, and a question's.
LENGTHS, TURNS = (14, 110), 30


def readers(folder: Path) -> dict[str, Reader]:
    openvino, ctranslate2 = import_module("openvino"), import_module("ctranslate2")
    network = FloatNetwork(DEFAULT_ENCODER, CPU, None)
    export(network.plain, folder / "float.onnx")
    quantise(network.plain, folder / "int8.onnx", {})
    ctranslate2.converters.TransformersConverter(DEFAULT_ENCODER).convert(str(folder / "own"))
    encoder = ctranslate2.Encoder(str(folder / "own"), compute_type="int8", intra_threads=1)
    found: dict[str, Reader] = {
        "torch, float": lambda ids: network.read([ids.astype(np.intc).tobytes()], False, False),
        "CTranslate2, int8": lambda ids: encoder.forward_batch(ids.tolist()),
    }
    for kind in ("float", "int8"):
        file = folder / f"{kind}.onnx"
        run = open_session(file).run
        found[f"ONNX Runtime, {kind}"] = partial(lambda run, ids: run(None, {"ids": ids}), run)
        one_thread = {"INFERENCE_NUM_THREADS": 1}
        found[f"OpenVINO, {kind}"] = openvino.Core().compile_model(file, "CPU", one_thread)
    return found


@torch.no_grad()
def main() -> None:
    watch, random = Stopwatch(), np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        every = readers(Path(folder))
        for turn in range(TURNS + 1):
            for length in LENGTHS:
                ids = random.integers(1000, 20_000, (1, length + random.integers(-4, 5)))
                for name, read in every.items():
                    with watch.timing(f"{name} {length}" if turn else "warming", 1):
                        read(ids)
    print_table(
        ["ms a text", *(f"{length} tokens" for length in LENGTHS)],
        ([name, *(f"{1000 / watch.rate(f'{name} {n}'):.1f}" for n in LENGTHS)] for name in every),
    )


if __name__ == "__main__":
    typer.run(main)
