"""Loads the encoder that the settings name, once in a process."""

from functools import cache
from importlib.util import find_spec

import platformdirs
import torch
from safetensors import SafetensorError

from bot.config.schema import ModelSettings
from bot.errors import UserError
from models.devices import pick_device
from models.encoder import SentenceEncoder


def load_encoder(settings: ModelSettings) -> SentenceEncoder:
    return _load(settings.encoder, settings.device, settings.int8)


@cache
def _load(name: str, device_setting: str, int8: bool) -> SentenceEncoder:
    device = pick_device(device_setting)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UserError(f"model.device is {device_setting}, but torch sees no such GPU. Use auto.")
    int8_folder = None
    if int8 and device.type == "cpu":
        if not (find_spec("onnx") and find_spec("onnxruntime")):
            raise UserError(
                "model.int8 needs ONNX Runtime. In askedbefore's folder, run "
                "`pip install '.[int8]'`."
            )
        int8_folder = platformdirs.user_cache_path("askedbefore") / "int8"
    try:
        return SentenceEncoder(name, device, int8_folder)
    except (OSError, ValueError, SafetensorError) as error:
        raise UserError(
            f"Can't load the encoder {name} ({str(error).strip().splitlines()[0]}). "
            "Check model.encoder; the first use downloads it from huggingface.co. If its files "
            "are damaged, delete them from Hugging Face's cache."
        ) from None
