"""The CPU's gather, scatter, sort and scan, called as the back-end contract describes them."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.backend.device import BoundsError
from numbagrad.dispatch.launchers import launcher
from tests.ops.dtypes import in_numpy

# For each loop: single items, short rows, vectors with a ragged end, and rows cut among tasks.
SHAPES = [(9,), (9, 3), (9, 4), (9, 45), (9, 2, 40), (3, 70_000)]
VIEWS = {
    "contiguous": lambda array: ng.to_tensor(array),
    "rows_last": lambda array: ng.to_tensor(array.T.copy()).T,
    "reversed": lambda array: ng.to_tensor(array[::-1][..., ::-1].copy())[::-1][..., ::-1],
}
views = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)


def run(kernel, *operands):
    kernel(*[part for x in operands for part in (x._storage, x._offset)])


def numbers(rng, shape, dtype):
    return (8 * rng.standard_normal(shape)).astype(in_numpy(dtype))


def sort(keys, bound):
    keys = ng.to_tensor(keys)
    kernel = keys._layout.device.plan_sort(keys._layout, bound)
    return launcher(kernel, [keys._layout] * 2, 1)([keys], ())


def scatter(target, values, rows, order, add):
    kernel = rows._layout.device.plan_scatter(target._layout, values._layout, rows._layout, add)
    run(kernel, target, values, rows, order)


@pytest.fixture(params=[1, 3])
def threads(request):
    before = ng.get_num_threads()
    ng.set_num_threads(request.param)
    yield
    ng.set_num_threads(before)


@views
@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64", "complex128"])
def test_gather_copies_rows_and_gives_zeros_outside_the_table(view, dtype, rng):
    for shape in SHAPES:
        table, rows = numbers(rng, shape, dtype), rng.integers(-2, shape[0] + 2, 20)
        rows[:2] = np.iinfo(np.int64).min, np.iinfo(np.int64).max
        inside = (rows >= 0) & (rows < len(table))
        expected = np.zeros((len(rows), *shape[1:]), table.dtype)
        expected[inside] = table[rows[inside]]
        operands = output, *_ = view(expected + 1), view(table), ng.to_tensor(rows)
        run(output._layout.device.plan_gather(*[x._layout for x in operands]), *operands)
        np.testing.assert_array_equal(output.numpy(), expected)


@views
@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "complex64", "int32", "bool"])
@pytest.mark.parametrize("add", [False, True])
def test_scatter_takes_each_run_in_order_and_rounds_once(view, dtype, add, rng):
    for shape in SHAPES:
        table, values = numbers(rng, shape, dtype), numbers(rng, (20, *shape[1:]), dtype)
        rows = rng.integers(1, shape[0] + 1, 20)
        target, inside = view(table), rows < len(table)
        scatter(target, view(values), *sort(rows, len(table) + 1), add)
        expected = table.astype("float32" if dtype == "bfloat16" else dtype)
        apply = np.add.at if add else np.ndarray.__setitem__
        apply(expected, rows[inside], values[inside].astype(expected.dtype))
        np.testing.assert_array_equal(target.numpy(), expected.astype(table.dtype))


@pytest.mark.parametrize("shape", [(5,), (5, 19), (4000, 19)])
@pytest.mark.parametrize("add", [False, True])
def test_runs_that_cross_tasks_keep_their_order_at_any_thread_count(shape, add, threads, rng):
    rows, values = rng.integers(0, shape[0], 40_000), numbers(rng, (40_000, *shape[1:]), "float32")
    target, expected = ng.zeros(shape), np.zeros(shape, "float32")
    scatter(target, ng.to_tensor(values), *sort(rows, shape[0]), add)
    (np.add.at if add else np.ndarray.__setitem__)(expected, rows, values)
    np.testing.assert_array_equal(target.numpy(), expected)


@pytest.mark.parametrize("columns", [1, 3, 70])
@pytest.mark.parametrize("add", [False, True])
def test_unsorted_rows_are_scattered_in_order_a_column_at_a_time(columns, add, threads, rng):
    rows, values = rng.integers(-2, 22, 9000), numbers(rng, (9000, columns), "float32")
    expected, inside = np.ones((20, columns), "float32"), (rows >= 0) & (rows < 20)
    operands = target, *_ = *map(VIEWS["rows_last"], (expected, values)), ng.to_tensor(rows)
    run(target._layout.device.plan_direct_scatter(*[x._layout for x in operands], add), *operands)
    (np.add.at if add else np.ndarray.__setitem__)(expected, rows[inside], values[inside])
    np.testing.assert_array_equal(target.numpy(), expected)


@pytest.mark.parametrize("shape", [(3,), (3, 40)])
@pytest.mark.parametrize("add", [False, True])
def test_scatter_skips_rows_and_positions_that_do_not_exist(shape, add):
    target = ng.zeros(shape)
    rows, order = ng.to_tensor([-(2**62), 0, 1, 2, 2**62]), ng.to_tensor([0, -1, 2, 2**62, 4])
    scatter(target, ng.ones([5, *shape[1:]]), rows, order, add)
    assert target.reshape([3, -1]).mean(1).tolist() == [0, 1, 0]


@pytest.mark.parametrize("length", [1, 2, 100, 5000])
@pytest.mark.parametrize("bound", [1, 2, 300, 10**5, 10**9, 2**63 - 1])
def test_sort_is_stable(length, bound, rng):
    drawn = rng.choice(rng.integers(0, bound, length), length)
    for keys in (drawn, np.sort(drawn), np.sort(drawn)[::-1].copy()):
        ascending, order = sort(keys, bound)
        np.testing.assert_array_equal(order.numpy(), np.argsort(keys, kind="stable"))
        np.testing.assert_array_equal(ascending.numpy(), np.sort(keys))


@pytest.mark.parametrize("clusters", [1, 20, 5000])
def test_wide_keys_that_share_their_high_digits_are_sorted(clusters, rng):
    keys = rng.choice(rng.integers(0, 2**20, clusters), 5000) << 40 | rng.integers(0, 99, 5000)
    np.testing.assert_array_equal(sort(keys, 2**60)[1].numpy(), np.argsort(keys, kind="stable"))


def test_keys_outside_the_bound_are_still_permuted(rng):
    keys = rng.integers(-(2**63), 2**63, 500)
    ascending, order = sort(keys, 10**6)
    assert sorted(order.tolist()) == [*range(500)]
    np.testing.assert_array_equal(ascending.numpy(), keys[order.numpy()])


@pytest.mark.parametrize("dtype", ["bool", "int64"])
@pytest.mark.parametrize("length", [1, 100_001])
def test_scan_is_the_inclusive_running_sum(dtype, length, rng):
    counts = ng.to_tensor(rng.integers(-1, 3, length).astype(dtype))
    kernel = counts._layout.device.plan_scan(counts._layout)
    totals = launcher(kernel, [counts._layout.dense(dtype=ng.int64)], 1)([counts], ())
    np.testing.assert_array_equal(totals.numpy(), np.cumsum(counts.numpy()))


def test_a_table_smaller_than_planned_is_refused():
    output, table, rows = ng.zeros([1, 4]), ng.zeros([9, 4]), ng.to_tensor([8])
    kernel = rows._layout.device.plan_gather(output._layout, table._layout, rows._layout)
    with pytest.raises(BoundsError):
        run(kernel, output, ng.zeros([8, 4]), rows)


@pytest.mark.parametrize("reduce", ["assign", "add"])
def test_single_elements_are_scattered_in_index_order(reduce, rng):
    rows, values = rng.integers(0, 50, 5000), rng.normal(size=5000).astype("float32")
    due = np.ones(60, "float32")
    for row, value in zip(rows, values, strict=True):
        due[row] = due[row] + value if reduce == "add" else value
    found = ng.ones([60]).put_along_axis(ng.to_tensor(rows), ng.to_tensor(values), 0, reduce)
    assert found.numpy().tobytes() == due.tobytes()
