"""Pictures, drawn by the optional matplotlib."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from bot.errors import UserError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def check_plot(file: Path | None) -> None:
    """Before the work, which can take an hour."""
    if not file:
        return
    if not find_spec("matplotlib"):
        raise UserError("--plot needs matplotlib. Install the `plots` extra.")
    if file.suffix.lower() not in (".png", ".svg", ".pdf") or not file.parent.is_dir():
        raise UserError(f"Can't draw {file}. Name a .png, .svg or .pdf in a folder that exists.")


@contextmanager
def drawing(file: Path, inches: tuple[float, float] = (7, 4.2)) -> Iterator["Axes"]:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False}):
        figure = Figure(figsize=inches, layout="constrained")
        yield figure.subplots()
        figure.savefig(file, dpi=110)
