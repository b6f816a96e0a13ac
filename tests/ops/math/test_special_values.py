"""Elementwise ops at the edges of each type, where the table's moderate inputs never go."""

import itertools

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.nn import functional as F
from tests.ops.dtypes import INTEGERS
from tests.ops.table.math import arithmetic, elementary, logic
from tests.ops.table.nn import activation

nan, inf = np.nan, np.inf


def rows(*modules, dtype):
    cases = [case for module in modules for case in module.CASES]
    return [
        pytest.param(case, dtype, id=f"{case.id}-{dtype}")
        for case in cases
        if case.elementwise and dtype in case.takes and case.op not in (ng.where, ng.clip)
    ]


def on_grid(case, points):
    """The op's and the reference's results for every combination of these operands."""
    count, options = len(case.calls[0].inputs), case.calls[0].kwargs
    operands = np.array(list(itertools.product(points, repeat=count)), points.dtype).T
    wide = operands.astype(float) if points.dtype.kind == "f" else operands
    with np.errstate(all="ignore"):
        actual = case.op(*map(ng.to_tensor, operands), **options).numpy()
        return actual, np.asarray(case.reference(*wide, **options)).astype(actual.dtype)


MODULES = (arithmetic, elementary, logic, activation)


@pytest.mark.parametrize(
    ("case", "dtype"), rows(*MODULES, dtype="float32") + rows(*MODULES, dtype="float64")
)
def test_floats(case, dtype):
    limits = np.finfo(dtype)
    sizes = np.array([0, limits.smallest_subnormal, 2.0**-40, 0.5, 1, 3, 100, limits.max, inf])
    if "alpha" in case.calls[0].kwargs:  # the scaled operand would overflow, but not in float64
        sizes = sizes[sizes != limits.max]
    actual, expected = on_grid(case, np.array([nan, *sizes, *-sizes], dtype))
    if actual.dtype == bool:
        np.testing.assert_array_equal(actual, expected)
    else:
        # gelu's negative tail is right only to the last place of its input.
        floor = 4 * limits.eps if case.op is F.gelu else limits.tiny
        np.testing.assert_allclose(actual, expected, rtol=8 * limits.eps, atol=floor)


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "floor_divide", "remainder"])
def test_integers_wrap_and_floor(name, dtype):
    limits = np.iinfo(dtype)
    points = np.array([limits.min, limits.max, -7, -1, 1, 2, 7]).astype(dtype)
    x, y = np.meshgrid(points, points[points != 0])
    with np.errstate(over="ignore"):
        expected = getattr(np, name)(x, y)
    np.testing.assert_array_equal(getattr(ng, name)(ng.to_tensor(x), ng.to_tensor(y)), expected)


@pytest.mark.parametrize("dtype", INTEGERS[:-1])
@pytest.mark.parametrize("op", [ng.floor_divide, ng.remainder])
def test_a_divisor_does_not_wrap_around_to_zero(op, dtype):
    with pytest.raises(OverflowError, match=f"{op.__name__}: {2**32} does not fit in {dtype}"):
        op(ng.to_tensor([5], dtype), 2**32)


def test_integer_powers():
    base = ng.to_tensor([3, -2, 1, -1, -1, 2, 0])
    exponent = ng.to_tensor([39, 63, -5, -5, -4, -1, 0])
    assert (base**exponent).tolist() == [3**39, -(2**63), 1, -1, 1, 0, 1]


def test_bounds_beyond_an_integer_dtype_do_not_wrap():
    assert ng.to_tensor([0, 255], "uint8").clip(-1, 300).tolist() == [0, 255]


def test_clip_keeps_nan():
    np.testing.assert_array_equal(ng.to_tensor([nan, inf, -inf]).clip(-1, 1), [nan, 1, -1])


@pytest.mark.parametrize(
    ("op", "z", "expected"),
    [
        (ng.abs, 3e300 + 4e300j, 5e300),
        (ng.reciprocal, 1e300 + 1e300j, 5e-301 - 5e-301j),
        (ng.sqrt, -4 + 0j, 2j),
        (ng.sqrt, complex(-4, -0.0), -2j),
        (ng.sqrt, 0j, 0),
        (ng.log, complex(-1, -0.0), -np.pi * 1j),
        (ng.log1p, 1e-20 + 1e-20j, 1e-20 + 1e-20j),
        (ng.expm1, 1e-20 + 1e-20j, 1e-20 + 1e-20j),
        (ng.exp, complex(-inf, 1), 0),
        (ng.exp, complex(inf, 0), inf),
        (ng.tanh, 1000 + 1j, 1),
        (ng.tan, 1 - 1000j, -1j),
        (ng.sigmoid, -1000 + 1j, 0),
        (ng.sigmoid, 1000 + 1j, 1),
        (ng.sign, 0j, 0),
        (lambda z: z**2.5, 0j, 0),
        (lambda z: z**0, 0j, 1),
    ],
)
def test_complex(op, z, expected):
    np.testing.assert_allclose(op(ng.to_tensor([z], "complex128")).item(), expected, rtol=1e-15)


@pytest.mark.parametrize(
    ("op", "slopes"),
    [
        *[(op, [0, 1]) for op in (F.softplus, F.elu, F.celu, F.silu, F.mish, F.gelu, F.hardswish)],
        *[(op, [0, 0]) for op in (ng.sigmoid, ng.tanh, ng.erf)],
        (lambda x: F.gelu(x, approximate=True), [0, 1]),
        (F.log_sigmoid, [1, 0]),
        (lambda x: ng.logaddexp(x, 0), [0, 1]),
    ],
)
@pytest.mark.parametrize("size", [1e3, 1e30])
def test_gradients_stay_finite_far_out(op, slopes, size):
    x = ng.to_tensor([-size, size], stop_gradient=False)
    assert ng.grad(op(x), x)[0].tolist() == slopes


def test_masked_entries_of_softmax_and_logsumexp():
    x = ng.to_tensor([[-inf, 1e30, 1e30]], stop_gradient=False)
    assert F.softmax(x).tolist() == [[0, 0.5, 0.5]]
    assert ng.grad(x.logsumexp(), x)[0].tolist() == [[0, 0.5, 0.5]]
    rows = ng.to_tensor([[-inf, -inf], [inf, 0], [nan, 0]])
    np.testing.assert_array_equal(rows.logsumexp(1), [-inf, inf, nan])


def test_nan_wins_every_extreme():
    x = ng.to_tensor([[1, nan, inf, nan], [2, 2, -inf, -inf]])
    np.testing.assert_array_equal([x.max(1), x.min(1)], [[nan, 2], [nan, -inf]])
    assert [x.argmax(1).tolist(), x.argmin(1).tolist()] == [[1, 0], [1, 2]]


def test_variance_survives_a_large_mean():
    assert ng.to_tensor([1e6 - 1, 1e6, 1e6 + 1]).var().item() == 1
