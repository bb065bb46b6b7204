"""Rewrites the tagger in conda-forge's `nltk_data` as the JSON that today's NLTK reads.

    python scripts/convert_tagger.py averaged_perceptron_tagger.pickle ~/nltk_data

Only for a machine that can't run NLTK's downloader. The pickle is never loaded, which could run
code: its instructions are read as a listing of strings, numbers and containers.
"""

import json
import pickletools
from pathlib import Path
from typing import Any

import typer

_NAME = "averaged_perceptron_tagger_eng"


def main(pickle: Path, nltk_data: Path) -> None:
    folder = nltk_data / "taggers" / _NAME
    folder.mkdir(parents=True, exist_ok=True)
    for part, value in zip(("weights", "tagdict", "classes"), listed(pickle), strict=True):
        (folder / f"{_NAME}.{part}.json").write_text(json.dumps(value))
    print(f"Wrote {folder}")


def listed(pickle: Path) -> list[Any]:
    """The outermost values. The one set is left as the list that it would be made from."""
    stacks: list[list[Any]] = [[]]
    memo = {}
    for instruction, argument, _ in pickletools.genops(pickle.read_bytes()):
        match instruction.name:
            case "SHORT_BINSTRING" | "BINFLOAT":
                stacks[-1].append(argument)
            case "EMPTY_DICT" | "EMPTY_LIST" as name:
                stacks[-1].append({} if name == "EMPTY_DICT" else [])
            case "BINPUT" | "LONG_BINPUT":
                memo[argument] = stacks[-1][-1]
            case "BINGET" | "LONG_BINGET":
                stacks[-1].append(memo[argument])
            case "MARK":
                stacks.append([])
            case "SETITEMS":
                items = stacks.pop()
                stacks[-1][-1].update(zip(items[::2], items[1::2], strict=True))
            case "APPENDS":
                items = stacks.pop()
                stacks[-1][-1].extend(items)
    return stacks[0]


if __name__ == "__main__":
    typer.run(main)
