"""What another library writes to shared memory changes no gradient that was recorded."""

from types import SimpleNamespace

import numpy as np
import pytest

import numbagrad as ng
import numbagrad.nn.functional as F
from numbagrad.autograd import saved_tensors_hooks
from numbagrad.core import exposure
from tests.autograd.support import Memory, check, const, ids, leaf

IMPORTS = [ng.from_numpy, ng.from_dlpack]
EXPORTS = [np.from_dlpack, lambda x: np.asarray(x, copy=False)]


class Product(ng.autograd.PyLayer):
    @staticmethod
    def forward(ctx, w, x):
        ctx.save_for_backward(x)
        return w * x

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensor()[0], None


def packed(w, x):
    with saved_tensors_hooks(lambda x: x, lambda x: x):
        return w * x


PRODUCTS = [ng.multiply, Product.apply, packed, lambda w, x: w.clone().multiply_(x)]


@pytest.mark.parametrize("product", PRODUCTS)
@pytest.mark.parametrize("view", [np.s_[0], np.s_[::-1, 1]], ids=["row", "column"])
@pytest.mark.parametrize("take", IMPORTS)
def test_an_imported_buffer_may_be_refilled(take, view, product):
    buffer, w, losses = np.zeros((2, 2), "float32"), leaf([1, 1]), []
    x = take(buffer[view])
    for value in 1, 10, 100:
        buffer[view] = value, 2 * value
        losses.append(product(w, x))
    buffer[...] = 0
    ng.autograd.backward(losses)
    check(w.grad, [111, 222])


@pytest.mark.parametrize("product", PRODUCTS)
@pytest.mark.parametrize("give", EXPORTS)
def test_memory_may_be_exported_before_or_after_it_is_saved(give, product):
    w, x, losses = leaf([1, 1]), const([[0, 0], [1, 2]]), []
    product(w, x[1]).backward(const([0, 0]))  # plans the shortcut
    for value in 10, 100, 1000:
        losses.append(product(w, x[1]))
        give(x[1, :1])[...], give(x[1, 1:])[...] = value, 2 * value
    for each in losses:
        each.backward(const([1, 1]))
    check(w.grad, [111, 222])
    check(x[1], [1000, 2000])


def test_a_saved_result_and_saved_indices_are_safe():
    x, table, rows = leaf([0]), leaf(np.ones((2, 1))), np.array([1])
    y = x.exp()
    np.from_dlpack(y.detach())[:] = 7
    (slope,) = ng.grad(y, x, create_graph=True)
    check(ng.grad(slope, x)[0], [1])
    found = F.embedding(ng.from_numpy(rows), table)
    rows[:] = 0
    found.backward()
    check(table.grad, [[0], [1]])


def test_gpu_memory_is_safe_in_both_directions(driver):
    w = ng.to_tensor([1.0], place="gpu", stop_gradient=False)
    x = ng.to_tensor([0.0, 2.0], place="gpu")
    before = w * x[1:]
    given = x.__cuda_array_interface__
    part = given | {"data": (given["data"][0] + 4, False), "shape": (1,)}
    other = ng.asarray(SimpleNamespace(__cuda_array_interface__=part))
    assert other._storage is not x._storage  # so its writes are like another library's
    other.fill_(30.0)
    exported = w * x[1:]
    other.fill_(400.0)
    imported = w * other
    other.zero_()
    ng.autograd.backward([before, exported, imported])
    check(w.grad, [432])


def test_only_what_backward_needs_is_copied():
    x, w = const(np.ones(2048)), leaf([1])
    with Memory(x.size * 4).watching() as memory:
        np.from_dlpack(x)  # let go at once
        assert not memory.made
        y = w * x
        assert memory.made == 1
        del y
        for _ in range(5):
            np.from_dlpack(x)[0] += 1
            (w * x).backward()
    assert len(memory.alive) == 1  # what the first product saved
    key = id(x._storage)
    del x
    assert not memory.alive
    assert key not in exposure.exposed


def test_a_shared_weight_that_every_step_saves_is_held_once():
    array, x = np.ones(2048, "float32"), leaf([1])
    weight, losses = ng.from_numpy(array), []
    with Memory(array.nbytes).watching() as memory:
        for step in range(10):
            array[7] = step >= 5
            losses.append((x * weight).sum())
    assert len(memory.alive) == 2
    ng.autograd.backward(losses)
    check(x.grad, [10 * 2048 - 5])


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda x, y: x.add_(y), lambda x, y: x + y),
        (lambda x, y: x.add_(y=y), lambda x, y: x + y),
        (lambda x, y: x.copy_(y), lambda x, y: y),
        (lambda x, y: x.set_value(y), lambda x, y: y),
        (lambda x, y: x.__setitem__(slice(None), y), lambda x, y: y),
        (lambda x, y: x.__setitem__(ids(range(len(x))), y), lambda x, y: y),
    ],
)
@pytest.mark.parametrize("ours", [False, True])
def test_imports_that_overlap_are_read_before_the_write(change, expected, ours):
    array = np.arange(999, dtype="float32")
    whole = const(array)
    array = np.from_dlpack(whole) if ours else array
    due = expected(array[1:].copy(), array[:-1].copy())
    change(whole[1:] if ours else ng.from_dlpack(array[1:]), ng.from_dlpack(array[:-1]))
    np.testing.assert_array_equal(array[1:], due)
