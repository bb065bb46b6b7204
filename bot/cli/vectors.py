from pathlib import Path
from typing import Annotated

import typer

from bot.cli import recipes
from bot.cli.context import app_of
from bot.cli.options import Site, Until, span_of
from bot.cli.printing import TerminalReporter
from bot.errors import UserError
from bot.services.sites import require_stored


def vectors(
    context: typer.Context,
    site: Site,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write them, as GloVe text.")],
    until: Until = None,
    seed: recipes.Seed = None,
) -> None:
    """Train GloVe word vectors on a site's own text, for `bot train --vectors`.

    Example: bot vectors --site askubuntu --out askubuntu.txt
    """
    out = out.expanduser()
    if out.is_dir() or not out.parent.is_dir():
        raise UserError(f"Can't write {out}. Name a file in a folder that exists.")
    app = recipes.seeded(app_of(context), seed)
    require_stored(app, site)

    from bot.training.site.site_pairs import site_text
    from models.classifiers.words.glove import train_glove
    from models.classifiers.words.vectors import write_vectors

    texts = site_text(app.database, site, span_of(None, until).until)
    trained = train_glove(texts, app.settings.training.seed, TerminalReporter())
    write_vectors(trained, out)
    print(f"Wrote {len(trained.words):,} word vectors, {trained.width} wide, to {out}.")
