"""Loops of slices, lookups and writes have the right gradients, at a cost that follows the job."""

import numpy as np
import pytest

import numbagrad as ng
import numbagrad.nn.functional as F
from numbagrad.autograd import gradcheck
from numbagrad.primitives import engine_methods
from tests.autograd.support import Memory, check, const, ids, leaf

STEPS = 24
CUTS = {
    "row": lambda x, t: x[t],
    "column": lambda x, t: x[:, t],
    "overlapping": lambda x, t: x[t : t + 2, ::-1],
    "transposed": lambda x, t: x.T[t],
    "reshaped": lambda x, t: x.reshape([-1])[3 * t : 3 * t + 5],
    "slice of a slice": lambda x, t: x[None][0][t:][0],
    "reshaped slice": lambda x, t: x[1:].reshape([-1, 2])[t],
    "diagonal": lambda x, t: x.diagonal(t),
}


def positions_of(cut, t):
    return cut(np.arange(STEPS * STEPS).reshape(STEPS, STEPS), t)


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("cut", CUTS.values(), ids=CUTS)
def test_many_views_of_one_tensor_make_its_gradient_once(rng, cut, create_graph):
    x, expected = leaf(np.ones((STEPS, STEPS))), np.zeros(STEPS * STEPS)
    weights = [rng.integers(9, size=positions_of(cut, t).shape) for t in range(STEPS)]
    for t, weight in enumerate(weights):
        expected[positions_of(cut, t)] += weight
    views = [cut(x, t) for t in range(STEPS)]
    with Memory(x.size * 2).watching() as memory:
        (found,) = ng.grad(views, x, list(map(const, weights)), create_graph=create_graph)
    check(found, expected.reshape(STEPS, STEPS))
    assert memory.made <= 1 + create_graph


def test_passes_through_one_row_each_add_to_the_gradient_where_it_lies(device):
    x = leaf(np.ones((STEPS, 8)))
    x[0].backward()
    with Memory(x.size * 4).watching() as memory:
        for row in x:
            row.backward()
    check(x.grad, [[2] * 8] + [[1] * 8] * (STEPS - 1))
    assert memory.made == 0


@pytest.mark.parametrize(
    "cut",
    [
        *CUTS.values(),
        lambda x, t: x[1:2, :].reshape([3, 1]).T[:, t],
        lambda x, t: x[:, 1:].T.reshape([-1])[t],  # a copy
        lambda x, t: x.T[:, t].reshape([3, 1])[1:],  # a view of a row, but not of a column
        lambda x, t: x[:, t].reshape([3, 1])[1:],
        lambda x, t: x[:][:][:][:][:][:][:][:][:][::-1][t],
        lambda x, t: x[t:t],
    ],
)
def test_sums_of_views_and_wholes_have_higher_derivatives(rng, cut):
    def function(x):
        y = x * x
        parts = cut(y, 0), y, cut(y, 1), cut(y, 0), y.T, cut(y, 2), cut(x, 1)
        return sum((part * part).sum() for part in parts)

    assert gradcheck(function, leaf(rng.normal(size=(3, 3)), "float64"), order=2)


def test_a_view_between_shows_its_whole_gradient_and_the_seed_is_left_alone(device):
    x, seen, seed = leaf(np.ones((2, 2))), [], const([[1, 2], [3, 4]])
    hooked, asked = x.T, x.reshape([4])
    hooked.register_hook(lambda grad: seen.append(grad.tolist()) or grad * 2.0)
    outputs = [x + 0.0, hooked[0], asked[3]]
    by_x, by_asked = ng.grad(outputs[::-1], [x, asked], [None, None, seed])
    assert seen == [[[1, 1], [0, 0]]]
    check(by_x, [[3, 2], [5, 5]])
    check(by_asked, [0, 0, 0, 1])
    check(seed, [[1, 2], [3, 4]])


def test_slices_add_to_a_master_gradient_in_float32():
    x = leaf(np.ones((2, 2)), "bfloat16")
    x._use_master_grad()
    ng.autograd.backward([x.reshape([4])[1:3] for _ in range(257)])
    check(x.grad, [[0, 257], [257, 0]])


@pytest.mark.parametrize("order", [1, -1])
def test_slices_and_sparse_lookups_add_up(order):
    table = leaf(np.ones((3, 1)))
    uses = [lambda: table[:2], lambda: F.embedding(ids([1, 2]), table, sparse=True)][::order]
    ng.autograd.backward([use() for use in uses * 2])
    check(table.grad, [[2], [4], [2]])


def test_many_dense_lookups_make_the_gradient_once(rng):
    table, rows = leaf(np.zeros((1 << 14, 16))), rng.integers(9, size=(STEPS, 5))
    found = [F.embedding(ids(each), table, padding_idx=0) for each in rows]
    with Memory(table.size * 4).watching() as memory:
        ng.autograd.backward(found)
    assert memory.made == 1
    check(table.grad[:9, 3], [0, *np.bincount(rows.ravel(), minlength=9)[1:]])
    assert table.grad.sum().item() == 16 * np.count_nonzero(rows)


def test_a_dense_lookup_in_a_tall_table_has_second_derivatives():
    table = leaf(np.full((1 << 14, 16), 2))
    loss = sum((F.embedding(ids(rows), table) ** 3).sum() for rows in ([1, 1], [1, 2], [3]))
    (slope,) = ng.grad(loss, table, create_graph=True)
    check(slope[:5, 0], [0, 36, 12, 12, 0])
    check(ng.grad(slope * slope, table)[0][:5, 0], [0, 2592, 288, 288, 0])


@pytest.mark.parametrize("one_pass", [False, True])
def test_sparse_gradients_are_merged_a_few_times_over(rng, monkeypatch, one_pass):
    table, rows = leaf(np.zeros((50_000, 1))), rng.integers(50_000, size=(100, 100))
    merged, merge = [], engine_methods.merge_rows
    monkeypatch.setattr(
        engine_methods, "merge_rows", lambda *args: merged.append(len(args[0])) or merge(*args)
    )
    losses = [F.embedding(ids(each), table, sparse=True) for each in rows]
    for roots in [losses] if one_pass else losses:
        ng.autograd.backward(roots)
    assert table.grad.rows() == np.unique(rows).tolist()
    check(table.grad, np.bincount(rows.ravel(), minlength=50_000)[:, None])
    assert sum(merged) < 4 * rows.size


def test_a_sparse_sum_follows_writes_to_it_and_leaves_earlier_ones_alone():
    table, held = leaf(np.zeros((3, 1))), []
    for row in (0, 1, 2, 0, 1):
        F.embedding(ids([row]), table, sparse=True).backward()
        held.append(table.grad)
        if row == 2:
            table.grad.get_selected_rows().value.scale_(10.0)
    held[0].get_selected_rows().value.zero_()
    assert [x.numpy().ravel().tolist() for x in held[1:]] == [
        [1, 1],
        [10, 10, 10],
        [11, 10, 10],
        [11, 11, 10],
    ]


@pytest.mark.parametrize("flips", [(False, False), (False, True), (True, False), (True, True)])
@pytest.mark.parametrize(
    "shapes",
    [
        [(12, 10), (30, 10, 1)],
        [(30, 1, 12), (1, 12, 10)],
        [(2, 1, 12, 10), (3, 1, 30, 10, 2)],
        [(12, 10), (0, 10, 1)],
    ],
    ids=str,
)
def test_a_matrix_that_samples_share_gets_one_gradient(rng, shapes, flips):
    a, b = arrays = [rng.integers(4, size=shape) for shape in shapes]
    upstream = rng.integers(4, size=(a @ b).shape)
    operands = [leaf(x.mT if flip else x) for x, flip in zip(arrays, flips, strict=True)]
    result = ng.matmul(*operands, *flips)
    with Memory(120 * 4 * max(np.prod(upstream.shape[:-2]), 2)).watching() as memory:
        result.backward(const(upstream))
    assert memory.made == 0
    for x, flip, each in zip(operands, flips, (upstream @ b.mT, a.mT @ upstream), strict=True):
        each = each.sum(tuple(range(each.ndim - x.ndim)))
        repeated = tuple(axis for axis, size in enumerate(x.shape[:-2]) if size == 1)
        total = each.sum(repeated, keepdims=True)
        check(x.grad, total.mT if flip else total)


def test_the_gradient_of_a_shared_matrix_has_derivatives(rng):
    operands = [leaf(rng.normal(size=shape), "float64") for shape in [(3, 3), (2, 3, 1)]]
    assert gradcheck(lambda a, b: (a @ b) * (a @ b), operands, order=2)


def test_packed_attention_makes_each_operands_gradient_once(rng):
    arrays, ends = rng.normal(size=(3, STEPS * 2, 1, 4)), const(range(0, 2 * STEPS + 1, 2), "int32")
    packed, batched = [list(map(leaf, x)) for x in (arrays, arrays.reshape(3, STEPS, 2, 1, 4))]
    result, _ = F.flash_attention.flash_attn_unpadded(*packed, ends, ends, 2, 2, 0.5)
    with Memory(result.size * 4).watching() as memory:
        result.backward()
    assert memory.made <= 4  # and the seed
    F.scaled_dot_product_attention(*batched).backward()
    for x, same in zip(packed, batched, strict=True):
        check(x.grad, same.grad.numpy().reshape(x.shape), atol=1e-6)
