"""Fits a site's classifier, of any kind, on its links and on what its ranker retrieves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from sklearn.metrics import roc_auc_score

from bot.app import App
from bot.reporting import Reporter
from bot.training import examples
from bot.training.labels import Labels
from bot.training.site_pairs import FIELDS, linked_examples, oldest_first, site_text
from bot.training.trainers import rivals
from models.asim.network import Asim
from models.classifier import Example, classified
from models.kinds import ASIM, Recipe
from models.pair_model import PairModel
from models.pairs import DUPLICATE, RELATIONS, Pair
from models.training.data import TrainingData
from models.training.job import are_duplicates
from models.training.trainer import Chosen, Trainer


def site_examples(
    app: App, labels: Labels, linked: Sequence[Pair], retrieved: Sequence[Pair]
) -> list[Example]:
    """Oldest first."""
    searcher, linked, retrieved = (
        app.searcher(labels.site),
        oldest_first(labels, linked),
        oldest_first(labels, retrieved),
    )
    found = linked_examples(app, labels, linked)
    found += examples.asim_examples(searcher, labels, retrieved, FIELDS, retrieved=True)
    dates = [labels.asked[pair.newer] for pair in (*linked, *retrieved)]
    return [found[row] for row in sorted(range(len(found)), key=dates.__getitem__)]


def fit_classifier(
    app: App,
    trainer: Trainer,
    recipes: Sequence[Recipe],
    pairs: Sequence[Example],
    until: Mapping[str, int],
    base: Asim | None,
    reporter: Reporter,
) -> Chosen:
    """Of several recipes, takes the one that best tells duplicates among the latest pairs."""
    # The bot's ASIM is kept from overfitting by its penalty, and needs the latest pairs most.
    if [recipe.kind for recipe in recipes] == [ASIM]:
        data = TrainingData(pairs, [], len(RELATIONS))
    else:
        data = TrainingData.latest_validating(pairs, len(RELATIONS))
    data = replace(
        data,
        site_text=lambda: chain(*(site_text(app.database, *one) for one in until.items())),
    )

    def area_under_roc(model: PairModel) -> float:
        chances = classified(model.classifier(trainer.embedder), data.validation)
        return float(roc_auc_score(are_duplicates(data.validation), chances[:, DUPLICATE]))

    chosen = trainer.choose(rivals(app, recipes, data, reporter), data, base, area_under_roc)
    # The version remembers only what was asked for, so that retraining follows the settings.
    return replace(chosen, recipe=next(r for r in recipes if r.kind == chosen.recipe.kind))
