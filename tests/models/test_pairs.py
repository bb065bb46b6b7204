from collections import Counter

from models.pairs import DIRECT, DUPLICATE, INDIRECT, ISOLATED, LinkGraph, Pair


def test_classes_follow_the_links_and_the_newer_question_comes_first():
    asked = {1: 50, 2: 20, 3: 30, 4: 40}
    graph = LinkGraph(
        asked, [(1, 2, True), (2, 1, False), (1, 2, False), (2, 3, False), (4, 9, True)]
    )
    assert graph.pair(2, 1) == Pair(1, 2, DUPLICATE)
    assert graph.pair(2, 3) == Pair(3, 2, DIRECT)
    assert graph.pair(3, 1) == Pair(1, 3, INDIRECT)
    assert graph.pair(4, 1) == Pair(1, 4, ISOLATED)


def test_a_balanced_sample_is_of_its_period_and_repeatable():
    graph = LinkGraph({i: i for i in range(200)}, [(i, i % 20, i % 3 == 0) for i in range(20, 200)])
    pairs = graph.balanced(seed=1, since=140)
    assert Counter(pair.label for pair in set(pairs)) == dict.fromkeys(range(4), 20)
    assert min(pair.newer for pair in pairs) >= 140
    assert pairs == graph.balanced(seed=1, since=140) != graph.balanced(seed=2, since=140)
