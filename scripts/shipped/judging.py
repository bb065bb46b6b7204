"""Fits the judgement and its screen, on pairs that ASIM has not learned from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.metrics import f1_score

from models.pairs import DIRECT, DUPLICATE, ISOLATED, RELATIONS
from models.ranking.calibration import Floats, quantiles_of
from models.ranking.judgement import DIFFERS, Columns, Judgement, Screen, relations_of, table_of
from models.text.differences.compare import KINDS
from scripts.shipped.stages import ForJudgement, Shortlist

OF_ASIM = tuple(f"log_{name}" for name in RELATIONS)
# Eleven more were tried, and none raised the AUC or the macro-F1 on sites that were left out.
FEATURES = (
    *("score", "similarity", "best_similarity_in_group"),
    *("title_minus_whole", "title_only", "closure_centre"),
    *("vote_share", "linked_vote_share", "closed_neighbours"),
)
# Few pairs have these, so each is pulled towards what a curator would expect, and not towards 0.
SHARED = {"same_part": (1.0, 1.0, -0.5, -1.5), "message_in_group": (0.0, 0.0, 0.0, 0.0)}
DIFFERENCES = {DIFFERS + kind: (-2.0, 0.0, 0.0, 0.0) for kind in KINDS}
# How many pairs' evidence a pull is worth.
STIFFNESS, RARE_STIFFNESS = 20.0, 3.0
# No site counts for more pairs than these. Closures are all of one kind, so more of them would make
# every pair likelier.
MOST_LABELS, MOST_CLOSURES = 1500, 150
# Of the four relations among the labelled pairs.
_USUAL_MIX = np.array([0.1, 0.13, 0.22, 0.55])
_WORTH_OF_CLOSURES = 0.25
_CUTS = np.arange(0.2, 0.51, 0.05).round(2).tolist()


def judgement_from(sites: Sequence[ForJudgement]) -> Judgement:
    judged = [_known(site.judged) for site in sites]
    closed = [_known(site.closed) for site in sites if site.closed]
    labelled = [_at_most(one, MOST_LABELS) for one in judged]
    first = _fitted(labelled)
    judgement = _fitted(
        [*labelled, *(_at_most(_as_closed(first, c), MOST_CLOSURES) for c in closed)]
    )
    drawn = [one for site in sites for one in site.drawn]
    best = [judgement.probabilities(one.columns)[:, DUPLICATE].max() for one in drawn]
    quantiles = quantiles_of(best, [1] * len(best))
    return replace(judgement, quantiles=quantiles, cuts=_best_cuts(judgement, judged, closed))


def _fitted(sites: Sequence[Shortlist]) -> Judgement:
    columns, wanted = _joined(sites)
    weights, bias = _regression(columns, wanted, (*OF_ASIM, *FEATURES), SHARED | DIFFERENCES)
    screen = Screen(*_regression(columns, wanted, FEATURES, SHARED))
    return Judgement(weights, bias, quantiles=[0.0], screen=screen)


def _at_most(site: Shortlist, pairs: float) -> Shortlist:
    return site._replace(wanted=site.wanted * min(1, pairs / len(site.wanted)))


def _as_closed(judgement: Judgement, site: Shortlist) -> Shortlist:
    """Each relation's chance, given both the pair's text and that people closed it."""
    chances = judgement.probabilities(site.columns) * site.wanted / _USUAL_MIX
    return site._replace(wanted=chances / chances.sum(1, keepdims=True))


def _best_cuts(
    judgement: Judgement, judged: Sequence[Shortlist], closed: Sequence[Shortlist]
) -> list[float]:
    """Labels alone would choose cuts that call many real originals unrelated."""
    sites = [(judgement.probabilities(one.columns), one.wanted.argmax(1)) for one in judged]
    closures = [judgement.probabilities(one.columns) for one in closed if len(one.wanted) >= 20]

    def merit(cuts: Sequence[float]) -> float:
        f1 = [f1_score(labels, relations_of(p, cuts), average="macro") for p, labels in sites]
        said = [relations_of(chances, cuts) for chances in closures]
        recognised = [(one <= DIRECT).mean() + (one < ISOLATED).mean() for one in said]
        return float(np.mean(f1) + _WORTH_OF_CLOSURES * np.mean(recognised))

    return list(max(product(_CUTS, repeat=3), key=merit))


def _regression(
    columns: Columns, wanted: Floats, common: Sequence[str], rare: Mapping[str, Sequence[float]]
) -> tuple[dict[str, list[float]], list[float]]:
    """Each column's weights, and the bias."""
    names, classes = [*common, *rare], len(RELATIONS)
    table = table_of(columns, names)
    is_common = np.arange(len(names)) < len(common)
    centre = table.mean(0) * is_common
    spread = np.where(is_common, table.std(0).clip(1e-6), 1)
    table = np.column_stack([(table - centre) / spread, np.ones(len(table))])
    expected = np.array([*[(0.0,) * classes] * len(common), *rare.values(), (0.0,) * classes])
    stiffness = np.append(np.where(is_common, STIFFNESS, RARE_STIFFNESS), 0)[:, None]

    def loss_and_slope(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(expected.shape)
        logs, moved = log_softmax(table @ weights, axis=1), weights - expected
        slope = table.T @ (np.exp(logs) * wanted.sum(1, keepdims=True) - wanted) + stiffness * moved
        return -(wanted * logs).sum() + (stiffness * moved**2).sum() / 2, slope.ravel()

    # A difference can only lower the chance of `duplicate`.
    free, lowers = [(None, None)] * classes, [(None, 0), *[(0, 0)] * (classes - 1)]
    bounds = [one for name in [*names, ""] for one in (lowers if name in DIFFERENCES else free)]
    found = minimize(loss_and_slope, expected.ravel(), jac=True, method="L-BFGS-B", bounds=bounds)
    weights = found.x.reshape(expected.shape)
    slopes = weights[:-1] / spread[:, None]
    bias = weights[-1] - centre @ slopes
    return dict(zip(names, slopes.round(5).tolist(), strict=True)), bias.round(5).tolist()


def _known(shortlists: Iterable[Shortlist]) -> Shortlist:
    columns, wanted = _joined(list(shortlists))
    rows = wanted.any(1)
    return Shortlist({name: column[rows] for name, column in columns.items()}, wanted[rows])


def _joined(parts: Sequence[Shortlist]) -> Shortlist:
    return Shortlist(
        {name: np.concatenate([one.columns[name] for one in parts]) for name in parts[0].columns},
        np.concatenate([one.wanted for one in parts]),
    )
