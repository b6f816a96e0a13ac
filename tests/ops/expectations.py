"""Comparing a result with what a reference returned."""

import dataclasses
from collections.abc import Callable

import numpy as np
import scipy.stats

from tests.ops.dtypes import HALVES, INEXACT, epsilon, in_numpy, widest


@dataclasses.dataclass
class Expectation:
    """What a reference returns if it cannot know the values: their shape, and maybe a test."""

    shape: tuple[int, ...]
    holds: Callable[[np.ndarray], bool] = lambda array: True


def drawn_from(distribution, shape):
    """Independent samples of a frozen SciPy distribution, whose parameters may be arrays."""

    def holds(array):
        low, high = distribution.support()
        if not np.all((low <= array) & (array <= high)):
            return False
        ranks = distribution.cdf(array)
        if hasattr(distribution, "pmf"):  # spread each step of the distribution function evenly
            ranks = ranks - distribution.pmf(array) * np.random.default_rng(0).random(array.shape)
        return not array.size or scipy.stats.kstest(np.ravel(ranks), "uniform").pvalue > 1e-5

    return Expectation(tuple(shape), holds)


def value_tolerance(dtype):
    """Half types are computed in float32 and rounded once, so they have less excuse."""
    return epsilon(dtype) * (1 if dtype in HALVES else 4) if dtype in INEXACT else 0


def as_array(tensor):
    return tensor.numpy().astype(widest(tensor.dtype.name))


def assert_close(actual, expected, tolerance):
    """Relative, but with a floor, since inputs are of order 1 and may cancel."""
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance / 2)


def assert_matches(tensor, expected, dtype, tolerance):
    shape = expected.shape if isinstance(expected, Expectation) else np.shape(expected)
    found, due = (tensor.dtype.name, tensor.shape), (dtype, list(shape))
    assert found == due, f"expected {due}, got {found}"
    if isinstance(expected, Expectation):
        with np.errstate(invalid="ignore"):  # unset memory may hold signalling nans
            assert expected.holds(as_array(tensor)), f"unlikely values: {tensor}"
    elif dtype in INEXACT:
        assert_close(as_array(tensor), expected, tolerance)
    else:
        np.testing.assert_array_equal(tensor.numpy(), np.asarray(expected).astype(in_numpy(dtype)))
