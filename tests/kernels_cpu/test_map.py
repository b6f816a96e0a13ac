"""The map's task function, over layouts that reach each of its paths."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.backend.device import BoundsError
from numbagrad.backend.expr import index
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import map_into
from numbagrad.core.tensor import tensor_over
from tests.kernels_cpu.layouts import random_shape, random_view

ONE_OF_EACH_SIZE = ["uint8", "int16", "float32", "float64", "complex128"]


def long_formula(x, y):
    for _ in range(15):  # long ones get wider vectors
        x = x + y - y
    return x + y


@pytest.mark.parametrize("function", [lambda x, y: x + y, long_formula], ids=["short", "long"])
@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_any_strides_in_and_out(dtype, function, rng):
    formula = Formula.trace(function, [getattr(ng, dtype)] * 2)
    for _ in range(60):
        shape = random_shape(rng)
        (a, x), (b, y) = (random_view(rng, shape, dtype, broadcasts=True) for _ in range(2))
        expected, out = random_view(rng, shape, dtype)
        map_into(formula, (out, x, y))
        expected[...] = a + b
        np.testing.assert_array_equal(out._base.numpy(), expected.base)  # and nothing beside it


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_in_place_touches_each_element_once(dtype, rng):
    formula = Formula.trace(lambda x, y: x + y, [getattr(ng, dtype)] * 2)
    for _ in range(60):
        shape = random_shape(rng)
        (a, x), (b, y) = random_view(rng, shape, dtype), random_view(rng, shape, dtype, True)
        map_into(formula, (x, x, y))
        a += b
        np.testing.assert_array_equal(x._base.numpy(), a.base)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_a_broadcast_column_beside_a_transposed_operand_of_any_width(dtype, rng):
    for width in range(1, 70):
        column, rows = (
            rng.integers(0, 100, shape).astype(dtype) for shape in ([300, 1], [width, 300])
        )
        np.testing.assert_array_equal(
            (ng.to_tensor(column) + ng.to_tensor(rows).T).numpy(), column + rows.T
        )


def test_index_is_the_row_major_position_in_any_layout(rng):
    formula = Formula.trace(lambda x: x + index, [ng.int64])
    for _ in range(80):
        shape = random_shape(rng)
        (a, x), (_, out) = random_view(rng, shape, "int64"), random_view(rng, shape, "int64")
        map_into(formula, (out, x))
        np.testing.assert_array_equal(out.numpy(), a + np.arange(a.size).reshape(shape))


@pytest.mark.parametrize(("offset", "stride"), [(4, 1), (-4, 1), (0, 2), (0, -1)])
def test_an_operand_outside_its_storage_is_refused(offset, stride):
    x, out = ng.ones([8]), ng.zeros([8])
    with pytest.raises(BoundsError):
        map_into(
            conversion(x.dtype, x.dtype),
            (out, tensor_over(x._storage, offset, x._layout.strided([8], [stride]))),
        )
    assert not out.any()


def test_offsets_and_positions_beyond_32_bits():
    # Only the pages that are touched take any memory.
    huge = ng.empty([(1 << 32) + 64], "uint8")
    huge[-40:] = 7
    huge[:: 1 << 31] = 1
    assert huge[:: 1 << 31].tolist() == [1, 1, 1]
    assert huge[-40:].sum().item() == 280


def test_a_count_beyond_32_bits():
    one = ng.ones([1], "int64")
    many = tensor_over(one._storage, 0, Layout(one._layout.device, one.dtype, (1 << 32 | 5,), (0,)))
    assert many.sum().item() == 1 << 32 | 5
