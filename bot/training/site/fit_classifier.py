"""Fits a site's classifier, of any kind, on its links and on what its ranker retrieves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sklearn.metrics import roc_auc_score

from bot.app import App
from bot.reporting import Reporter
from bot.training.site.site_pairs import site_text
from bot.training.trainers import recipes_to_try
from models.classifiers.classifier import Example, classified
from models.classifiers.kinds import Recipe
from models.classifiers.pair_model import PairModel, are_duplicates, model_class
from models.manifest import Encoding
from models.pairs import DUPLICATE, RELATIONS
from models.training.data import TrainingData
from models.training.trainer import Chosen, Trainer


def fit_classifier(
    app: App,
    trainer: Trainer,
    recipes: Sequence[Recipe],
    encoding: Encoding,
    pairs: Sequence[Example],
    until: Mapping[str, int],
    base: PairModel | None,
    reporter: Reporter,
) -> Chosen:
    """Of several recipes, takes the one that best tells duplicates among the latest pairs."""
    if len(recipes) == 1 and not model_class(recipes[0].kind).needs_validation:
        data = TrainingData(pairs, [], len(RELATIONS))
    else:
        data = TrainingData.latest_validating(pairs, len(RELATIONS))

    def site_texts() -> Iterator[str]:
        for site, date in until.items():
            yield from site_text(app.database, site, date, encoding.text)

    def area_under_roc(model: PairModel) -> float:
        chances = classified(model.classifier(trainer.embedder), data.validation)
        return float(roc_auc_score(are_duplicates(data.validation), chances[:, DUPLICATE]))

    data = replace(data, site_text=site_texts)
    tried = recipes_to_try(app, recipes, data, reporter)
    chosen = trainer.choose(tried, data, base, area_under_roc)
    # The version remembers only what was asked for, so that retraining follows the settings.
    return replace(chosen, recipe=next(r for r in recipes if r.kind == chosen.recipe.kind))
