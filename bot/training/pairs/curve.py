"""Learning curves on a pair file, or on a site's links."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from bot.app import App
from bot.domain import END_OF_TIME
from bot.errors import UserError
from bot.reporting import Reporter
from bot.training.pairs.pair_files import apart_from, read
from bot.training.site.labels import Labels
from bot.training.site.site_pairs import site_examples, site_text
from bot.training.trainers import recipes_to_try, resumable, shipped_classifier
from models.classifiers.classifier import Example
from models.classifiers.kinds import KINDS, Recipe
from models.classifiers.pair_model import PairModel
from models.manifest import Encoding
from models.pairs import DUPLICATE, ISOLATED, RELATIONS
from models.training.curve import SMALLEST_SIZE, Point, Subset, points, subsets
from models.training.data import shuffled_classes

_TESTED_SHARE = 0.2


def on_file(
    app: App,
    recipes: Sequence[Recipe],
    sizes: Sequence[int],
    file: Path,
    test: Path | None,
    reporter: Reporter,
) -> list[Point]:
    pairs = read(file, reporter)
    examples, most, tested = pairs.examples, pairs.classes, list[Example]()
    if test:
        given = read(test, reporter)
        tested, most = given.examples, min(most, given.classes)
        examples = apart_from(examples, tested, reporter)
    classes = _shared_classes(recipes, most, reporter)
    growing = subsets(_in(classes, examples), classes, sizes, app.settings.training.seed, tested)
    encoding = app.models.encoding()
    return _measure(app, recipes, growing, encoding, shipped_classifier(encoding), reporter)


def on_site(
    app: App, recipes: Sequence[Recipe], sizes: Sequence[int], site: str, reporter: Reporter
) -> list[Point]:
    """Tests on the period of the latest fifth of the closures, and trains on what came before."""
    labels, seed = Labels(app.database, site, END_OF_TIME), app.settings.training.seed
    dates = labels.duplicate_dates()
    since = dates[int(len(dates) * (1 - _TESTED_SHARE))] if dates else 0
    earlier = Labels(app.database, site, since)
    known, later = earlier.graph.balanced(seed), labels.graph.balanced(seed, since)
    if len(known) < SMALLEST_SIZE or not later:
        raise UserError(
            f"{site} has too few closures and links for a curve: they give {len(known)} balanced "
            f"pairs to train on and {len(later)} to test. Import a dump with PostLinks.xml."
        )
    classes, reader = _shared_classes(recipes, len(RELATIONS), reporter), app.reader(site)
    encoding = reader.encoding
    groups = shuffled_classes(_in(classes, site_examples(reader, labels, later)), seed)
    tested = [one for row in zip(*groups, strict=False) for one in row]  # Balanced again.
    examples = _in(classes, site_examples(reader, earlier, known))
    text = partial(site_text, app.database, site, since, encoding.text)
    growing = [
        replace(subset, data=replace(subset.data, site_text=text))
        for subset in subsets(examples, classes, sizes, seed, tested)
    ]
    has_seen_the_test = app.models.manifest(site, None).learned_from.get(site, 0) > since
    base = None if has_seen_the_test else shipped_classifier(encoding)
    return _measure(app, recipes, growing, encoding, base, reporter)


def _shared_classes(recipes: Sequence[Recipe], in_data: int, reporter: Reporter) -> int:
    """Models can be compared only on classes that all of them can say."""
    has_two = any(2 in (one.classes, KINDS[one.kind].most_classes) for one in recipes)
    classes = 2 if has_two else in_data
    if classes < in_data:
        reporter.say("A model has two classes, so all are measured on duplicate against the rest.")
    return classes


def _in(classes: int, examples: Sequence[Example]) -> Sequence[Example]:
    if classes == len(RELATIONS):
        return examples
    return [one if one.label == DUPLICATE else replace(one, label=ISOLATED) for one in examples]


def _measure(
    app: App,
    recipes: Sequence[Recipe],
    growing: Sequence[Subset],
    encoding: Encoding,
    base: PairModel | None,
    reporter: Reporter,
) -> list[Point]:
    run, found = f"curve-{growing[-1].data.fingerprint}", list[Point]()
    refusal = "A curve is already being measured on these pairs. Wait for that to end."
    with resumable(app, run, encoding, reporter, refusal) as trainer:
        for subset in growing:
            found += points(
                trainer, recipes_to_try(app, recipes, subset.data, reporter), subset, base
            )
    return found
