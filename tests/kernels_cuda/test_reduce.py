"""Reductions, and the fused cross entropy that is made of them."""

import numpy as np
import pytest

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import TENSOR_DTYPES, computed_in, float32, int64
from numbagrad.backend.expr import cast, index, where
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.reducers import MAXIMUM, MEAN, MINIMUM, PRODUCT, SUM
from tests.kernels_cuda.operands import assert_same_bits, noise, run_reduce, sample, shifted

AS_IS = conversion(float32, float32)
ONE_OF_EACH_SIZE = (dtypes.bool_, dtypes.float16, float32, dtypes.complex64, dtypes.complex128)


@pytest.mark.parametrize(
    ("dtype", "axis"),
    [*((dtype, 1) for dtype in TENSOR_DTYPES), *((dtype, 0) for dtype in ONE_OF_EACH_SIZE)],
    ids=repr,
)
def test_every_dtype(gpu, dtype, axis):
    x, wide = sample((70, 45), dtype), computed_in(dtype)
    if dtype is dtypes.bool_:
        x[::2] = x[:, ::2] = False
    total = run_reduce(gpu, conversion(dtype, wide), SUM, [x], [axis])
    assert_same_bits(total, x.astype(wide.numpy).sum(axis, wide.numpy))


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((), ()),
        ((9,), ()),
        ((300, 1), (1,)),
        ((300, 3), (1,)),
        ((3, 2051), (1,)),
        ((2, 40001), (1,)),
        ((9001, 3), (0,)),
        ((2, 300, 131), (1,)),
        ((2, 1030), (0,)),
        ((5, 6, 7, 8), (0, 2)),
        ((5, 6, 7, 8), (1, 3)),
        ((5, 6, 7, 8), (0, 1, 2, 3)),
    ],
)
def test_the_order_depends_on_the_shape_alone(gpu, shape, axes):
    x = noise(shape)
    total = run_reduce(gpu, AS_IS, SUM, [x], axes)
    error = np.abs(total - x.sum(axes, float))
    assert (error <= 2e-7 * np.abs(x).sum(axes)).all()
    for twin in (shifted(x), x.copy("F"), np.flip(np.flip(x).copy())) if shape else ():
        assert_same_bits(run_reduce(gpu, AS_IS, SUM, [twin], axes), total)


def test_the_order_does_not_depend_on_the_size_of_the_gpu(gpu, monkeypatch):
    x = noise((70000,))
    total = run_reduce(gpu, AS_IS, SUM, [x], [0])
    monkeypatch.setattr(gpu.context, "multiprocessors", 1000)
    assert_same_bits(run_reduce(gpu, AS_IS, SUM, [x], [0]), total)


def test_a_long_sum_stays_accurate(gpu):
    count, tenth = 2**24 + 5, np.float32(0.1)
    total = run_reduce(gpu, AS_IS, SUM, [np.broadcast_to(np.array([tenth]), count)], [0])
    np.testing.assert_allclose(total, count * float(tenth), rtol=2e-7)


@pytest.mark.parametrize(
    ("reducer", "reference"), [(MEAN, np.mean), (PRODUCT, np.prod), (MAXIMUM, np.max)]
)
def test_other_reducers(gpu, reducer, reference):
    x = noise((3, 37)) / 10 - 1
    x[1, 20] = np.nan
    np.testing.assert_allclose(run_reduce(gpu, AS_IS, reducer, [x], [1]), reference(x, 1), 1e-6)


@pytest.mark.parametrize(("shape", "axis"), [((2, 40001), 1), ((300, 70), 0)])
def test_the_index_is_the_position_on_the_axis(gpu, shape, axis):
    def position(x, peak, absent):
        return where(x == peak, index, cast(absent, int64))

    x = noise(shape)
    inputs = np.broadcast_arrays(x, x.max(axis, keepdims=True))
    formula = Formula.trace(position, [float32] * 2, [int64])
    assert_same_bits(run_reduce(gpu, formula, MINIMUM, inputs, [axis], 2**40), x.argmax(axis))
