import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.app import App
from bot.cli.context import app_of
from bot.cli.options import AsJson, OptionalSite
from bot.cli.plots import check_plot, drawing
from bot.cli.printing import ATTRIBUTION, cite
from bot.domain import KnowledgeUnit, Question, Relation
from bot.errors import UserError
from bot.services.accounts.reviewers import operator
from bot.services.questions import stored_unit
from bot.services.sites import require_stored
from bot.sites import names_a_post
from bot.wording import RELATION_NAMES
from models.pairs import RELATIONS

if TYPE_CHECKING:
    from models.classifiers.alignment import Alignment
    from models.encoder.sentence_encoder import SentenceEncoder

_SHADES = " ░▒▓█"


def explain(
    context: typer.Context,
    newer: Annotated[str, typer.Argument(help="A question's text, or its URL or id on --site.")],
    older: Annotated[str, typer.Argument(help="The question that it may repeat.")],
    site: OptionalSite = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="As for `evaluate`. Default: the site's."),
    ] = None,
    words: Annotated[int, typer.Option(min=1, help="Draw this many words of each side.")] = 24,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the heat map as a picture.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show ASIM's attention between two questions as a word-by-word heat map.

    Example: bot explain "How to remove HTML tags" "Strip tags with a regex" --plot map.png
    """
    check_plot(plot)
    app = app_of(context)
    if site:
        require_stored(app, site)
    units = [_unit(app, site, given) for given in (newer, older)]

    from bot.training.site.site_pairs import FIELDS

    def encoder() -> "SentenceEncoder":
        return app.models.encoder(stored.encoding)

    def texts() -> tuple[str, str]:
        """As in matching, the newer side has no answers."""
        (new, old), text = (one.question for one in units), stored.encoding.text
        answers = [answer.body for answer in units[1].answers]
        return (
            text(new.title, new.body).joined(FIELDS),
            text(old.title, old.body, answers).joined(FIELDS),
        )

    stored = app.models.load_classifier(model, site)
    found = stored.model.alignment(texts(), encoder)
    if not (found or model or site):  # The latest model of a pair file may be a baseline.
        stored = app.models.load_classifier("shipped")
        found = stored.model.alignment(texts(), encoder)
    if not found:
        raise UserError(f"{stored.name} has no attention to show. Try --model shipped.")
    if not found.weights.size:
        raise UserError(f"One side has no words that {stored.name} reads. Give more text.")
    (row,) = stored.model.classifier(encoder).probabilities([texts()], retrieved=False)
    chances = dict(zip(RELATIONS, row.tolist(), strict=True))
    if as_json:
        named = {"model": stored.name, "probabilities": chances}
        print(json.dumps(named | vars(found) | {"weights": found.weights.tolist()}))
    else:
        if cited := [cite(site, one.question) for one in units if site and one.question.id]:
            print(*cited, ATTRIBUTION, sep="\n")
        odds = (f"{RELATION_NAMES[Relation(name)]} {p:.0%}" for name, p in chances.items())
        print(f"{stored.name}: {', '.join(odds)}\n")
        _print(found, words)
    if plot:
        _draw(found, words, plot)


def _unit(app: App, site: str | None, given: str) -> KnowledgeUnit:
    if not names_a_post(given):
        return KnowledgeUnit(Question(0, 0, given))
    if not site:
        raise UserError(f"{given} looks like a question's URL or id. Give its --site.")
    return stored_unit(app, operator(app), site, given)


def _print(found: "Alignment", limit: int) -> None:
    """The older words are written downwards. Each row ends with the word it attends to most."""
    newer, older = (
        [w[:16] for w in side[:limit]] for side in (found.newer_words, found.older_words)
    )
    margin, height = max(map(len, newer)), max(map(len, older))
    for letters in zip(*(word.rjust(height) for word in older), strict=True):
        print(" " * margin, " ".join(letters).rstrip())
    darkest = found.weights[:limit, :limit].max()
    for word, row in zip(newer, found.weights, strict=False):
        shades = (_SHADES[round(weight / darkest * (len(_SHADES) - 1))] for weight in row[:limit])
        best = f"{found.older_words[row.argmax()]} {row.max():.0%}"
        print(word.rjust(margin), "".join(2 * shade for shade in shades), best)


def _draw(found: "Alignment", limit: int, file: Path) -> None:
    newer, older = found.newer_words[:limit], found.older_words[:limit]
    with drawing(file, (3 + 0.3 * len(older), 2 + 0.3 * len(newer))) as axes:
        image = axes.imshow(found.weights[:limit, :limit], cmap="Blues", vmin=0)
        axes.set_xticks(range(len(older)), older, rotation=60, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(newer)), newer)
        axes.set(xlabel="Older question", ylabel="Newer question")
        axes.figure.colorbar(image, label="Attention", shrink=0.8)
