"""The fused products with bags of rows, at the edges of their vectors, lists and tasks."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.primitives.nn.bags import dot_rows
from numbagrad.primitives.rows import add_rows

# samples, rows in a bag, height, width
SHAPES = [(3, 1, 2, 1), (5, 37, 4, 83), (70, 6, 900, 16), (2, 3, 5, 4200), (300, 5, 40, 300)]


def operands(rng, count, bag, height, width, dtype="float32"):
    """Small integers, whose sums are exact. The first row is in every bag; some name no row."""
    rows = rng.integers(height + 1, size=(count, bag))
    rows[:, 0] = 0
    shapes = (count, width), (height, width), (count, bag)
    arrays = [rng.integers(-3, 4, size=shape).astype("float32") for shape in shapes]
    return rows, arrays, [ng.to_tensor(x, dtype, stop_gradient=False) for x in arrays]


def expected(rows, samples, table, weights):
    chosen = rows[:, :, None] == np.arange(len(table))
    mixing = (chosen * weights[:, :, None]).sum(1)
    return (chosen * (samples @ table.T)[:, None]).sum(2), mixing @ table, mixing.T @ samples


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_dots_and_their_gradients(device, rng, shape, sparse):
    rows, arrays, (samples, table, weights) = operands(rng, *shape)
    dots = dot_rows("test", samples, table, ng.to_tensor(rows), sparse)
    dots.backward(weights.detach())
    assert table.grad.is_selected_rows() == sparse
    found = dots, samples.grad, table.grad.to_dense()
    for x, y in zip(found, expected(rows, *arrays), strict=True):
        np.testing.assert_array_equal(x.numpy(), y)


def test_half_types_are_rounded_once(device, rng):
    rows, arrays, (samples, table, weights) = operands(rng, 400, 20, 3, 21, "bfloat16")
    dots = dot_rows("test", samples, table, ng.to_tensor(rows), False)
    dots.backward(weights.detach().astype("float32"))
    exact, *grads = expected(rows, *arrays)
    np.testing.assert_array_equal(dots.numpy(), exact)
    for x, y in zip((samples, table), grads, strict=True):
        assert x.grad.equal_all(ng.to_tensor(y, "float32").astype("bfloat16"))


def test_bags_without_any_row(device):
    samples, table = (ng.nn.Parameter(ng.full([2, 3], np.inf)) for _ in range(2))
    dots = dot_rows("test", samples, table, ng.full([2, 2], 2, "int64"), True)
    dots.backward()
    assert table.grad.rows() == []
    assert not dots.numpy().any()
    assert not samples.grad.numpy().any()


@pytest.mark.parametrize(("count", "height", "width"), [(900, 7, 50), (9, 5000, 17), (3, 9, 4500)])
def test_adding_rows_to_nothing_has_the_bits_of_adding_them_to_zeros(device, count, height, width):
    rows, values = ng.randint(0, height + 1, [count]), ng.randn([count, width])
    found = add_rows(None, rows, values, height).numpy()
    assert found.tobytes() == add_rows(ng.zeros([height, width]), rows, values).numpy().tobytes()
