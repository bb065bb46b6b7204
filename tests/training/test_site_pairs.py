import numpy as np

from bot.reporting import Reporter
from bot.training.site.site_pairs import as_judged
from models.classifiers.classifier import Example
from models.pairs import DUPLICATE, ISOLATED

SAID = (0.1, 0.6, 0.2, 0.1)


class Judge:
    def probabilities(self, pairs, retrieved):
        return np.array([SAID] * len(pairs))


def test_only_a_closure_or_a_rejection_moves_what_a_judged_classifier_says():
    texts, rejection = ("new", "old"), (0, 0, 0, 1)
    unlinked, closed, rejected, random = as_judged(
        [
            Example(texts, ISOLATED, retrieved=True),
            Example(texts, DUPLICATE, retrieved=True),
            Example(texts, ISOLATED, retrieved=True, chances=rejection),
            Example(texts, ISOLATED),
        ],
        Judge(),
        Reporter(),
    )
    assert (unlinked.chances, rejected.chances, random.chances) == (SAID, rejection, None)
    assert closed.chances[DUPLICATE] > 3 * SAID[DUPLICATE] and np.isclose(sum(closed.chances), 1)
