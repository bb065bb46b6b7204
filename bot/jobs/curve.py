"""Learning curves on a pair file, or on a site's links."""

from collections.abc import Sequence
from pathlib import Path

from bot.domain import END_OF_TIME
from bot.errors import UserError
from bot.jobs.locks import only_one
from bot.jobs.pair_files import read
from bot.learning.labels import Labels
from bot.learning.site_pairs import linked_examples
from bot.learning.workshop import resumable, rivals, shipped_asim
from bot.matching.engine import Engine
from bot.reporting import Reporter
from models.asim.network import Asim
from models.kinds import Recipe
from models.pairs import RELATIONS
from models.training.curve import SMALLEST_SIZE, Point, Subset, points, subsets

_TESTED_SHARE = 0.2


def on_file(
    engine: Engine,
    recipes: Sequence[Recipe],
    sizes: Sequence[int],
    file: Path,
    test: Path | None,
    reporter: Reporter,
) -> list[Point]:
    pairs, tested = read(file, reporter), read(test, reporter).examples if test else []
    growing = subsets(pairs.examples, pairs.classes, sizes, engine.settings.training.seed, tested)
    return _measure(engine, recipes, growing, shipped_asim(engine), reporter)


def on_site(
    engine: Engine, recipes: Sequence[Recipe], sizes: Sequence[int], site: str, reporter: Reporter
) -> list[Point]:
    """Tests on the period of the latest fifth of the closures, and trains on what came before."""
    labels, seed = Labels(engine.database, site, END_OF_TIME), engine.settings.training.seed
    dates = labels.duplicate_dates()
    since = dates[int(len(dates) * (1 - _TESTED_SHARE))] if dates else 0
    earlier = Labels(engine.database, site, since)
    known, later = earlier.graph.balanced(seed), labels.graph.balanced(seed, since)
    if len(known) < SMALLEST_SIZE or not later:
        raise UserError(
            f"{site} has too few closures and links for a curve: they give {len(known)} balanced "
            f"pairs to train on and {len(later)} to test. Import a dump with PostLinks.xml."
        )
    tested = linked_examples(engine, labels, later)
    growing = subsets(linked_examples(engine, earlier, known), len(RELATIONS), sizes, seed, tested)
    has_seen_the_test = engine.versions.manifest(site, None).learned_from.get(site, 0) > since
    base = None if has_seen_the_test else shipped_asim(engine)
    return _measure(engine, recipes, growing, base, reporter)


def _measure(
    engine: Engine,
    recipes: Sequence[Recipe],
    growing: Sequence[Subset],
    base: Asim | None,
    reporter: Reporter,
) -> list[Point]:
    run, found = f"curve-{growing[-1].data.fingerprint}", list[Point]()
    refusal = "A curve is already being measured on these pairs. Wait for that to end."
    with (
        only_one(engine.data / f"{run}.lock", refusal),
        resumable(engine, run, reporter) as trainer,
    ):
        for subset in growing:
            found += points(trainer, rivals(engine, recipes, subset.data, reporter), subset, base)
    return found
