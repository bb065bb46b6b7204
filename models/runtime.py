"""ONNX Runtime, which runs the networks on a CPU and loads in a fraction of torch's time."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

# Its official builds report usage unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from onnxruntime import InferenceSession, OrtValue, RunOptions, SessionOptions
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from models.devices import core_count

__all__ = ["DAMAGE", "InferenceSession", "OrtValue", "RunOptions", "on_every_core", "one_thread"]

Item = TypeVar("Item")
Result = TypeVar("Result")

# What opening a session raises for a graph that is missing or can't be run.
DAMAGE = (
    errors.NoSuchFile,
    errors.InvalidProtobuf,
    errors.InvalidGraph,
    errors.InvalidArgument,
    errors.Fail,
    errors.RuntimeException,  # What earlier releases of it raise for missing weights.
)


def one_thread() -> SessionOptions:
    options = SessionOptions()
    options.intra_op_num_threads = 1
    # It would keep a plan of memory for each length of text.
    options.enable_mem_pattern = False
    return options


def on_every_core(run: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """A text or a pair is too little work to divide well, so each core takes whole ones."""
    if (threads := min(core_count(), len(items))) <= 1:
        return [*map(run, items)]
    with ThreadPoolExecutor(threads) as pool:
        return [*pool.map(run, items)]
