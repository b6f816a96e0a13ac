"""The sizes that ``interpolate`` gives, and what it keeps between calls."""

import gc
import itertools

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.nn import functional as F


@pytest.mark.parametrize("mode", ["nearest", "linear", "area"])
def test_tables_of_changing_lengths_are_not_kept(mode):
    def alive():
        gc.collect()
        return sum(x.size for x in gc.get_objects() if type(x) is ng.Tensor)

    before = alive()
    for length in range(20_000, 20_005):
        F.interpolate(ng.ones([1, 1, length]), scale_factor=2, mode=mode, data_format="NCW")
    assert alive() - before < 20_000


@pytest.mark.parametrize("real", [float, np.float32])
def test_a_factor_made_from_two_sizes_gives_the_second(real):
    for old, new in itertools.product([7, 41, 49, 103], [1, 13, 64, 115, 1000]):
        resized = F.interpolate(ng.ones([1, 1, old]), scale_factor=real(new / old))
        assert resized.shape == [1, 1, new]


@pytest.mark.parametrize(
    ("old", "factor", "new"),
    [(100, 0.29, 29), (7, 0.5, 3), (10, 0.29999, 2), (256 * 9000 - 1, 1 / 256, 8999)],
)
def test_other_factors_round_down(old, factor, new):
    assert F.interpolate(ng.ones([1, 1, old]), scale_factor=factor).shape == [1, 1, new]
