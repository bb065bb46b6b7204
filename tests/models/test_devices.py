import os
import subprocess
import sys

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


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN here")
def test_no_cpu_kernel_is_kept_for_each_shape():
    code = """if True:
        import torch, models.devices
        with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON_CREATION):
            for _ in range(2):
                torch.nn.LSTM(4, 4)(torch.ones(3, 2, 4))
    """
    unset = {name: value for name, value in os.environ.items() if "ONEDNN" not in name}
    said = subprocess.check_output([sys.executable, "-c", code], env=unset, text=True)
    assert ("cache_miss" in said, "cache_hit" in said) == (True, False)
