"""Transfers along an axis, and the searches, in shapes that reach each loop of their kernels."""

import numpy as np
import pytest

import numbagrad as ng

# The table, the index and the axis: as columns, as rows, in a stack, and cut among tasks.
SHAPES = [
    ((9,), (50,), 0),
    ((5, 9), (4, 40), 1),
    ((9, 37), (30, 37), 0),
    ((3, 6, 2), (3, 11, 2), 1),
    ((50, 70), (900, 70), 0),
    ((300, 50), (300, 200), 1),
]
COMBINERS = {"add": np.add, "amax": np.maximum, "amin": np.minimum}


def cases(rng):
    """Positions differ everywhere, or are equal across a row, as a graph's edges are."""
    for shape, sizes, axis in SHAPES:
        line = [size if at == axis else 1 for at, size in enumerate(sizes)]
        for drawn in (sizes, line):
            index = np.broadcast_to(rng.integers(-shape[axis], shape[axis], drawn), sizes).copy()
            places = [*np.indices(sizes)]
            places[axis] = index
            x, values = (rng.standard_normal(each).astype("float32") for each in (shape, sizes))
            yield x, index, values, axis, tuple(places)


def tracked(*arrays):
    return [ng.to_tensor(x, stop_gradient=x.dtype.kind != "f") for x in arrays]


def test_taking_has_a_gradient_that_adds_in_order(rng):
    for x, index, upstream, axis, places in cases(rng):
        table, positions = tracked(x, index)
        taken = ng.take_along_axis(table, positions, axis, broadcast=False)
        taken.backward(ng.to_tensor(upstream))
        due = np.zeros_like(x)
        np.add.at(due, places, upstream)
        np.testing.assert_array_equal(taken.numpy(), x[places])
        np.testing.assert_array_equal(table.grad.numpy(), due)


@pytest.mark.parametrize("reduce", COMBINERS)
def test_values_are_combined_in_order(reduce, rng):
    for x, index, values, axis, places in cases(rng):
        found = ng.put_along_axis(*tracked(x, index, values), axis, reduce, broadcast=False)
        COMBINERS[reduce].at(x, places, values)
        np.testing.assert_array_equal(found.numpy(), x)


def test_the_last_write_wins_and_alone_gets_the_gradient(rng):
    for x, index, values, axis, places in cases(rng):
        table, positions, written = tracked(x, index, values)
        found = ng.put_along_axis(table, positions, written, axis, broadcast=False)
        found.backward(ng.to_tensor(x))
        writers, own = np.full(x.shape, -1), np.arange(index.size).reshape(index.shape)
        np.maximum.at(writers, places, own)
        np.testing.assert_array_equal(found, np.where(writers < 0, x, values.ravel()[writers]))
        np.testing.assert_array_equal(table.grad, np.where(writers < 0, x, 0))
        np.testing.assert_array_equal(written.grad, np.where(writers[places] == own, x[places], 0))


@pytest.mark.parametrize("bad", [50, -51, 2**63 - 1, -(2**63)])
def test_a_position_out_of_range_is_found_in_any_task(bad):
    x, index = ng.zeros([50, 70]), ng.zeros([900, 70], "int64")
    index[-1, 48:] = bad
    with pytest.raises(IndexError, match=f"index {bad} is out of range for axis 0"):
        ng.take_along_axis(x, index, 0)
    with pytest.raises(IndexError, match=f"index {bad} is out of range for axis 0"):
        ng.put_along_axis(x, index, 1.0, 0, "add")


@pytest.mark.parametrize("shape", [(64,), (200,), (7, 1), (3, 5, 67)])
@pytest.mark.parametrize("share", [0.02, 0.5, 1])
def test_nonzero_crosses_rows_and_words_of_flags(shape, share, rng):
    flags = rng.random(shape) < share
    np.testing.assert_array_equal(ng.to_tensor(flags).nonzero(), np.argwhere(flags))


@pytest.mark.parametrize("length", [1, 2, 37])
@pytest.mark.parametrize("side", ["left", "right"])
def test_searches_fill_whole_and_ragged_vectors(length, side, rng):
    lines = np.sort(rng.integers(0, 9, (3, length)).astype("float32"))
    values = rng.integers(-1, 10, (3, 35)).astype("float32")
    values[0, 0] = np.nan
    found = ng.searchsorted(ng.to_tensor(lines), ng.to_tensor(values), side=side)
    np.testing.assert_array_equal(found, [*map(np.searchsorted, lines, values, [side] * 3)])


def test_many_values_are_counted_in_several_tables(rng):
    values = rng.integers(0, 60, 40_003)
    np.testing.assert_array_equal(ng.to_tensor(values).bincount(), np.bincount(values))
    counts = ng.histogram(ng.to_tensor(values), 10, 10, 50)
    np.testing.assert_array_equal(counts, np.histogram(values, 10, (10, 50))[0])


@pytest.mark.parametrize(("include_self", "old"), [(True, [1 / 3, 0, 1]), (False, [0, 0, 1])])
def test_ties_share_the_gradient_of_a_maximum_that_is_taken_in_place(include_self, old):
    x, index, values = tracked(*map(np.array, ([2.0, 0, 5], [0, 0, 1, 1], [2.0, 2, 1, 3])))
    result = x * 1
    result.put_along_axis_(index, values, 0, "amax", include_self, broadcast=False)
    result.sum().backward()
    share = 1 / (2 + include_self)
    assert result.tolist() == [2, 3, 5]
    np.testing.assert_allclose(x.grad, old)
    np.testing.assert_allclose(values.grad, [share, share, 0, 1])
