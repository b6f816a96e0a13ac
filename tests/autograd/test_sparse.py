"""Gradients held as rows: their sums, and what hooks, ops and optimizers make of them."""

import itertools

import numpy as np
import pytest

import numbagrad as ng
import numbagrad.nn.functional as F
from numbagrad.optimizer import SGD, Adam, AdamW
from tests.autograd.support import Memory, check, const, ids, leaf
from tests.ops.dtypes import INEXACT


def lookup(table, rows=(3, 1, 3), sparse=True, **options):
    return F.embedding(ids(rows), table, sparse=sparse, **options).sum()


def column(*values):
    return np.array(values)[:, None]


@pytest.fixture
def table():
    return leaf(np.ones((5, 1)))


def test_a_sparse_gradient_shows_its_value(table):
    lookup(table).backward()
    grad = table.grad
    assert (grad.rows(), grad.shape, grad.get_selected_rows().height()) == ([3, 1, 3], [3, 1], 5)
    assert grad.numpy().tolist() == [[1], [1], [1]]
    merged = grad.get_selected_rows().merged()
    assert (merged.rows(), merged.value.tolist()) == ([1, 3], [[1], [2]])
    with pytest.raises(ValueError, match="dense"):
        table.rows()


@pytest.mark.parametrize(
    ("first", "second", "one_pass"), list(itertools.product([False, True], repeat=3))
)
def test_the_four_sums(device, table, first, second, one_pass):
    losses = [lookup(table, sparse=first), lookup(table, [4, 1], second) * 10.0]
    for roots in [losses] if one_pass else losses:
        ng.autograd.backward(roots)
    check(table.grad, column(0, 11, 0, 2, 10))
    assert table.grad.is_selected_rows() == (first and second)
    if first and second:
        assert table.grad.rows() == [1, 3, 4]


@pytest.mark.parametrize("dtype", INEXACT)
def test_rows_add_in_each_dtype_and_round_once(dtype):
    table = leaf(np.ones((2, 1)), dtype)
    for _ in range(2):
        lookup(table, [1] * 512).backward()
    check(table.grad, column(0, 1024))


def test_rows_are_not_added_into_the_callers_gradient(table):
    upstream = const(np.ones((5, 1)))
    whole = table + 1.0
    ng.autograd.backward([whole, lookup(table)], [upstream, None])
    check(upstream, np.ones((5, 1)))
    check(table.grad, column(1, 2, 1, 3, 1))


def test_the_value_is_not_the_callers_gradient(table):
    upstream = const([[2]])
    F.embedding(ids([1]), table, sparse=True).backward(upstream)
    upstream.zero_()
    check(table.grad, column(0, 2, 0, 0, 0))


def test_the_padding_row_gets_nothing(device, table):
    lookup(table, padding_idx=1).backward()
    assert table.grad.rows() == [3, 3]


def test_lookups_of_nothing_add_nothing(table):
    for rows in ([], [], [2], []):
        lookup(table, rows).backward()
    assert table.grad.rows() == [2]
    check(table.grad, column(0, 0, 1, 0, 0))


def test_a_cleared_gradient_can_be_sparse_again_even_after_a_look(table):
    lookup(table, sparse=False).backward()
    table.clear_grad()
    check(table.grad, np.zeros((5, 1)))
    lookup(table).backward()
    assert table.grad.is_selected_rows()
    table.clear_grad()
    assert table.grad is None


def test_hooks_and_grad_see_the_sparse_form(table):
    seen = []
    table.register_hook(lambda grad: seen.append(grad.rows()) or grad * 2.0)
    assert ng.grad(lookup(table), table)[0].rows() == [3, 1, 3]
    lookup(table).backward()
    assert seen == [[3, 1, 3]]
    check(table.grad, column(0, 2, 0, 4, 0))


def test_a_master_gradient_stays_sparse():
    table = leaf(np.ones((5, 1)), "bfloat16")
    table._use_master_grad()
    lookup(table).backward()
    assert (table.grad.rows(), table.grad.dtype) == ([3, 1, 3], ng.float32)


def test_a_computed_table_passes_the_gradient_on(device):
    weight, shift = leaf(np.full((5, 1), 3)), leaf([1])
    lookup(weight * weight + shift).backward()
    check(weight.grad, column(0, 6, 0, 12, 0))
    check(shift.grad, [3])


def test_ops_see_the_whole_matrix_and_a_write_makes_it_dense(table):
    lookup(table).backward()
    grad = table.grad
    check(grad + table, column(1, 2, 1, 3, 1))
    check(grad.T, [[0, 1, 0, 2, 0]])
    grad.get_selected_rows().value.scale_(2.0)
    check(grad.sum(), 6)
    assert grad.is_selected_rows()
    grad[0] = 7
    lookup(table).backward()
    assert table.grad.shape == [5, 1]
    check(table.grad, column(7, 3, 0, 6, 0))


def test_a_sparse_lookup_has_second_derivatives():
    table = leaf(np.arange(5).reshape(5, 1), "float64")
    assert ng.autograd.gradcheck(lambda w: lookup(w * w * w), table, order=2)


@pytest.mark.parametrize("decay", [0.0, 0.1])
@pytest.mark.parametrize("kind", [SGD, Adam, AdamW])
def test_an_optimizer_counts_absent_rows_as_zeros(kind, decay):
    def trained(sparse):
        table = leaf(np.ones((5, 1)))
        optimizer = kind(0.1, parameters=[table], weight_decay=decay)
        for rows in ([3, 1, 3], [4, 1], [0]):
            lookup(table, rows, sparse).backward()
            optimizer.step()
            optimizer.clear_grad()
        return table

    check(trained(sparse=True), trained(sparse=False).numpy())


def test_lazy_adam_moves_only_the_rows_used(device, table):
    adam = Adam(0.1, parameters=[table], lazy_mode=True)
    for rows in ([3, 1, 3], [1]):
        lookup(table, rows).backward()
        adam.step()
        adam.clear_grad()
    check(table, column(1, 0.8, 1, 0.9, 1), rtol=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda params: SGD(0.1, params),
        lambda params: Adam(parameters=params, lazy_mode=True),
        lambda params: AdamW(parameters=params, lazy_mode=True),
    ],
)
def test_a_lazy_step_allocates_nothing_as_tall_as_the_table(make):
    height = 50_000
    table = leaf(np.ones((height, 1)))
    table.register_hook(lambda grad: None)
    optimizer, scaler = make([table]), ng.amp.GradScaler()

    def train():
        scaler.scale(lookup(table) + lookup(table, [7, 0], padding_idx=0)).backward()
        scaler.scale(lookup(table)).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()

    train()  # makes the optimizer's state
    with Memory(height // 8).watching() as memory:
        train()
    assert memory.made == 0
    assert np.flatnonzero(table.numpy() != 1).tolist() == [1, 3, 7]


@pytest.mark.parametrize(("factor", "expected"), [(1.0, (1, 0, 1, -1, 1)), (np.inf, [1] * 5)])
def test_a_scaler_unscales_the_rows_and_skips_an_overflow(table, factor, expected):
    scaler = ng.amp.GradScaler(init_loss_scaling=8.0)
    scaler.scale(lookup(table) * factor).backward()
    scaler.step(SGD(1.0, [table]))
    assert table.grad.is_selected_rows()
    check(table, column(*expected))


@pytest.mark.parametrize(
    "op", [ng.var, lambda x: ng.std(x, 0), lambda x: x.argmax(0), lambda x: x[x > 0], ng.logsumexp]
)
def test_ops_that_count_elements_count_the_whole_matrix(op, table):
    lookup(table).backward()
    check(op(table.grad), op(table.grad.to_dense()).numpy())
