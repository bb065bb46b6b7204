"""The first stage of training the shipped version: the encoder's tuning, and ASIM."""

from collections.abc import Callable, Sequence
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor

from bot.reporting import Reporter
from models.asim.model import AsimModel
from models.asim.network import Asim, Shape
from models.devices import pick_device
from models.encoder import DEFAULT_ENCODER
from models.files import whole_file
from models.low_rank import changes_of
from models.tuning.lessons import Site
from models.tuning.training import Course, tune


def tuned(
    sites: Callable[[], Sequence[Site]], file: Path, reporter: Reporter
) -> tuple[dict[str, Tensor], AsimModel]:
    """The changes to the encoder, and ASIM. Both are kept in `file`, and not trained again."""
    device = pick_device("auto")
    if not file.exists():
        reader = tune(sites(), Course(DEFAULT_ENCODER), device, reporter)
        parts = {"tuning": changes_of(reader.encoder), "asim": reader.asim.state_dict()}
        with whole_file(file) as partial:
            save_file(
                {f"{part}.{k}": v.cpu().clone() for part in parts for k, v in parts[part].items()},
                partial,
            )
    changes, weights = (
        {
            key.removeprefix(part): value
            for key, value in load_file(file).items()
            if key.startswith(part)
        }
        for part in ("tuning.", "asim.")
    )
    asim = Asim(
        Shape(width=weights["word_embedding.narrow.parametrizations.weight.original1"].shape[1])
    )
    asim.load_state_dict(weights)
    return changes, AsimModel(asim.to(device).eval())
