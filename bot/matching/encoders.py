"""Loads each encoder once in a process."""

import logging
import threading
from functools import cache
from pathlib import Path

import platformdirs
from safetensors import SafetensorError

from bot.config.schema import ModelSettings
from bot.errors import UserError
from models.devices import CPU, gpu_count, gpu_fault, pick_device
from models.encoder.published import COMMITS
from models.encoder.sentence_encoder import SentenceEncoder
from models.manifest import Encoding

log = logging.getLogger(__name__)

INT8_FOLDER = platformdirs.user_cache_path("askedbefore") / "int8"
_loading = threading.Lock()


def wants_int8(encoding: Encoding, settings: ModelSettings) -> bool:
    """On a CPU. Only the shipped encoders are known to lose nothing by it."""
    return encoding.encoder in COMMITS if settings.int8 is None else settings.int8


def load_encoder(encoding: Encoding, settings: ModelSettings) -> SentenceEncoder:
    name, wanted = encoding.encoder, wants_int8(encoding, settings)
    int8_folder, insists = INT8_FOLDER if wanted else None, bool(settings.int8)
    try:
        with _loading:
            return _load(name, encoding.tuning_file, settings.device, int8_folder, insists)
    except (OSError, ValueError, SafetensorError) as error:
        check = "Check model.encoder; the" if settings.encoder else "The"
        raise UserError(
            f"Can't load the encoder {name} ({str(error).strip().splitlines()[0]}). "
            f"{check} first use downloads it from huggingface.co. If its files are damaged, "
            "delete them from Hugging Face's cache."
        ) from None


def model_device(setting: str) -> str:
    """Where an encoder would run, without the seconds that loading one takes."""
    device = pick_device(setting)
    return device if device == CPU else _usable_device(setting)


@cache
def _load(
    name: str, tuning: Path | None, device_setting: str, folder: Path | None, insists: bool
) -> SentenceEncoder:
    device = _usable_device(device_setting)
    if not folder or device != CPU:
        return SentenceEncoder(name, device, None, tuning)
    try:
        return SentenceEncoder(name, device, folder, tuning)
    except OSError as error:
        if not (error.filename and Path(error.filename).is_relative_to(folder)):
            raise
        fault = (
            f"the encoder's int8 copy can't be written to {folder} ({error.strerror}). "
            "Set XDG_CACHE_HOME to a folder that has room and that this user may write to."
        )
    if insists:
        raise UserError(f"model.int8 is true, but {fault}")
    log.warning("The encoder runs at about half its speed, because %s", fault)
    return SentenceEncoder(name, device, None, tuning)


def _usable_device(setting: str) -> str:
    device = pick_device(setting)
    if device != CPU:
        if int(device.partition(":")[2] or 0) >= gpu_count():
            raise UserError(f"model.device is {setting}, but torch sees no such GPU. Use auto.")
        if fault := gpu_fault(device):
            raise UserError(f"model.device is {setting}. {fault} Or set it to cpu.")
    elif fault := unused_gpu(setting):
        log.warning("%s The models run on the CPU.", fault)
    return device


def unused_gpu(setting: str) -> str | None:
    """Why `auto` passed over a GPU that torch sees."""
    return gpu_fault("cuda") if setting == "auto" and gpu_count() else None
