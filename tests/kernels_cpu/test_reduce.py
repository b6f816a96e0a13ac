"""Reductions: every path of the planner, and their accuracy."""

import numpy as np
import pytest

import numbagrad as ng
from tests.kernels_cpu.layouts import random_shape, random_view


def random_axes(rng, shape):
    return tuple(sorted(rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist()))


@pytest.mark.parametrize("name", ["sum", "max"])
def test_any_axes_and_strides(name, rng):
    for _ in range(150):
        shape = random_shape(rng)
        (a, x), axes = random_view(rng, shape, "float32"), random_axes(rng, shape)
        np.testing.assert_array_equal(getattr(x, name)(axes).numpy(), getattr(a, name)(axes))


def test_argmax_finds_the_first_across_segments(rng):
    for shape, axis in [([70_000], 0), ([3, 40_000], 1), ([1000, 40], 0), ([600, 3], 0)]:
        a = rng.integers(0, 5000, shape).astype("float32")
        np.testing.assert_array_equal(ng.to_tensor(a).argmax(axis).numpy(), a.argmax(axis))


def test_one_nan_anywhere_is_the_maximum():
    rows = ng.eye(100).astype("bool").where(float("nan"), ng.zeros([100, 100]))
    for axis in (0, 1):
        assert rows.max(axis).isnan().all()


def test_the_bits_depend_on_the_shape_and_not_on_the_strides(rng):
    for _ in range(40):
        shape = random_shape(rng)
        _, x = random_view(rng, shape, "float32")
        x[...] = ng.randn(shape)
        axes = random_axes(rng, shape)
        assert x.sum(axes).numpy().tobytes() == x.clone().sum(axes).numpy().tobytes()


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ([1 << 24], 0),
        ([1 << 22, 2], 0),
        ([1 << 18, 40], 0),
        ([3, 1 << 22], 1),
        ([999, 5, 999], (0, 2)),
    ],
)
def test_long_float32_sums_lose_almost_nothing(shape, axis):
    # A constant is the hard case: its rounding errors all fall the same way.
    x = ng.full(shape, 0.1)
    total = x.sum(axis).numpy()
    np.testing.assert_allclose(total, float(np.float32(0.1)) * x.size / total.size, rtol=3e-7)


def test_a_long_float64_sum_loses_almost_nothing():
    assert ng.full([10_000_000], 0.1, "float64").sum().item() == pytest.approx(1e6, rel=2e-15)


def test_half_sums_are_rounded_once():
    assert ng.ones([1000], "bfloat16").sum().item() == 1000
    assert ng.full([100_000], 60_000, "float16").mean().item() == 60_000
