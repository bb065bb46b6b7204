import tracemalloc

import pytest

from bot.matching.words import stems
from models.caching import BoundedCache, remembered
from models.text.preparation import what_matters


@pytest.mark.parametrize("read", [what_matters, stems])
def test_large_drafts_are_not_kept_for_good(read):
    tracemalloc.start()
    try:
        for number in range(40):
            read(f"{number} " + "x" * 1_000_000)
        assert tracemalloc.get_traced_memory()[0] < 20e6
    finally:
        tracemalloc.stop()


def test_a_text_is_read_once_unless_it_alone_is_over_the_budget():
    read = []

    @remembered(megabytes=1)
    def length(text):
        read.append(len(text))
        return len(text)

    assert [length("x" * size) for size in (5, 2**20, 5, 2**20)] == [5, 2**20, 5, 2**20]
    assert read == [5, 2**20, 2**20]


def test_a_batch_larger_than_the_budget_comes_back_whole():
    cache, keys = BoundedCache(10_000, len), [f"{number:1000}" for number in range(50)]
    assert cache.fetch(keys * 2, lambda missing: [key.strip() for key in missing]) == [
        str(number % 50) for number in range(100)
    ]
    assert 0 < cache.size <= 10_000
