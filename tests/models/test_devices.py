import pytest
import torch

from models.devices import BatchLimit, mixed_precision


def test_mixed_precision_leaves_the_cpu_alone():
    for training in (False, True):
        with mixed_precision(torch.device("cpu"), training):
            assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32


def test_a_batch_is_halved_until_it_fits_and_stays_so():
    tried = []

    def work(size):
        tried.append(size)
        if size > 20:
            raise torch.OutOfMemoryError
        return size

    limit = BatchLimit(64)
    assert [limit.attempt(work), limit.attempt(work)] == [16, 16]
    assert tried == [64, 32, 16, 16]


def test_when_not_even_one_item_fits_the_error_is_raised():
    def work(size):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        BatchLimit(4).attempt(work)
