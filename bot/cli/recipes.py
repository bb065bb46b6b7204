"""The options that say which model to train, and how."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.app import App
from bot.errors import UserError
from models.classifiers.kinds import ABLATIONS, ASIM_PAPER, AUTO, KINDS, Recipe


def input_file(help_: str) -> Any:
    return typer.Option(parser=_existing, metavar="FILE", help=help_, show_default=False)


def _existing(text: str) -> Path:
    if not (file := Path(text).expanduser()).is_file():
        raise UserError(f"There is no file {file}. Check the path.")
    return file


Pairs = Annotated[Path | None, input_file("Labelled pairs, as TSV or CSV, in place of a site.")]
Kinds = Annotated[
    list[str] | None,
    typer.Option("--model", metavar="KIND", help=f"{', '.join(KINDS)} or {AUTO}. Repeatable."),
]
Classes = Annotated[
    int | None, typer.Option(metavar="2|4", help="Default: as many as the data and the model have.")
]
Without = Annotated[
    list[str] | None,
    typer.Option(metavar="LAYER", help=f"For {ASIM_PAPER}: {', '.join(ABLATIONS)}. Repeatable."),
]
Vectors = Annotated[
    Path | None, input_file("GloVe or word2vec text. Default: GloVe learned from the data.")
]
Epochs = Annotated[int | None, typer.Option(min=1, help="The most passes over the pairs.")]
Patience = Annotated[
    int | None,
    typer.Option(min=1, help="Stop after this many epochs with no gain on validation. Default: 3."),
]
Seed = Annotated[int | None, typer.Option(min=0, max=2**31 - 1, help="Default: training.seed.")]
FromScratch = Annotated[
    bool, typer.Option("--from-scratch", help="Don't start from the shipped weights.")
]


def recipes_of(kinds: list[str] | None, vectors: Path | None, **options: Any) -> list[Recipe]:
    """Options that were not given are None or false."""
    given = {name: v for name, v in options.items() if v is not None and v is not False}
    if vectors:
        given["vectors"] = str(vectors.resolve())
    names = [name.strip().lower() for kind in kinds or [] for name in kind.split(",")]
    chosen = [Recipe(name) for name in (KINDS if AUTO in names else dict.fromkeys(names))]
    recipes = [replace(recipe, **given) for recipe in chosen or [Recipe()]]
    found = [KINDS[recipe.kind] for recipe in recipes]
    if "without" in given and all(recipe.kind != ASIM_PAPER for recipe in recipes):
        raise UserError(f"--without is for --model {ASIM_PAPER}.")
    if vectors and not any(kind.reads_word_vectors for kind in found):
        readers = ", ".join(name for name, kind in KINDS.items() if kind.reads_word_vectors)
        raise UserError(f"{recipes[0].kind} reads no word vectors. --vectors is for {readers}.")
    if given.get("classes", 0) > max(kind.most_classes for kind in found):
        raise UserError(f"{recipes[0].kind} has two classes. Leave out --classes.")
    return [
        replace(
            recipe,
            without=recipe.without if recipe.kind == ASIM_PAPER else (),
            vectors=recipe.vectors if kind.reads_word_vectors else None,
        )
        for recipe, kind in zip(recipes, found, strict=True)
    ]


def seeded(app: App, seed: int | None) -> App:
    if seed is None:
        return app
    training = app.settings.training.model_copy(update={"seed": seed})
    return App(app.database, app.settings.model_copy(update={"training": training}), app.data)


def check_source(site: str | None, pairs: Path | None) -> None:
    if bool(site) == bool(pairs):
        raise UserError("Give either --site or --pairs.")
