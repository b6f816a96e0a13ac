"""Loops of scatters and gathers touch their rows alone, and agree with the forms that copy."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.autograd import gradcheck
from tests.autograd.support import Memory, check, const, ids, leaf

# Each writes two rows of values, at two positions that may be the same.
SCATTERS = {
    "scatter": lambda f, x, at, rows: f("scatter")(x, at, rows),
    "scatter, adding": lambda f, x, at, rows: f("scatter")(x, at, rows, overwrite=False),
    "index_add": lambda f, x, at, rows: f("index_add")(x, at, 0, rows, alpha=2),
    "index_fill": lambda f, x, at, rows: f("index_fill")(x, at, 0, rows[0, 0]),
    "index_put": lambda f, x, at, rows: f("index_put")(x, [at], rows),
    "index_put, adding": lambda f, x, at, rows: f("index_put")(x, [at], rows, True),
    "put_along_axis": lambda f, x, at, rows: f("put_along_axis")(x, at[:, None], rows[:, :1], 0),
}
each_scatter = pytest.mark.parametrize("scatter", SCATTERS.values(), ids=SCATTERS)


def copying(name):
    return getattr(ng, name)


def in_place(name):
    return getattr(ng.Tensor, f"{name}_")


def looped(scatter, form, start, values):
    x = start * 1
    for step, rows in enumerate(values):
        x = scatter(form, x, ids([step, step // 2]), rows)
    return x


@each_scatter
def test_a_loop_of_scatters_never_copies_its_target(rng, scatter):
    start, values = leaf(rng.normal(size=(400, 3))), leaf(rng.normal(size=(12, 2, 3)))
    upstream, expected = const(rng.normal(size=(400, 3))), looped(scatter, copying, start, values)
    grads = ng.grad(expected, [start, values], upstream)
    with Memory(start.size * 4).watching() as memory:
        found = looped(scatter, in_place, start, values)
        found.backward(upstream)
    assert memory.made <= 4 + 12 * (scatter is SCATTERS["put_along_axis"])  # it marks elements
    for x, y in zip([found, start.grad, values.grad], [expected, *grads], strict=True):
        check(x, y.numpy())


@each_scatter
@pytest.mark.parametrize("part", [lambda x: x, lambda x: x[1:]], ids=["whole", "view"])
def test_a_scatter_of_its_own_rows_reaches_views_to_any_order(rng, scatter, part):
    def function(x, form=in_place):
        y = x * x
        earlier, target = y[2], part(y)
        changed = scatter(form, target, ids([1, 0]), target[:2])
        return changed.square().sum() + (earlier if form is in_place else changed[-2]).sum()

    x = leaf(rng.normal(size=(4, 2)), "float64")
    check(function(x), function(x, copying).numpy())
    assert gradcheck(function, x, order=2)


def test_a_refused_scatter_changes_nothing(device):
    x = ng.ones([3, 2])
    with pytest.raises(IndexError):
        x.scatter_(ids([0, 3]), ng.ones([2, 2]), overwrite=False)
    with pytest.raises(TypeError, match="do not fit"):
        x.scatter_(ids([0]), ng.ones([1, 2], "complex64"), overwrite=False)
    check(x, np.ones((3, 2)))


@pytest.mark.parametrize(
    "take",
    [
        lambda x, at: x[at],
        lambda x, at: x[at, at[::-1]],
        lambda x, at: x[:, at[:, None]],
        lambda x, at: ng.index_select(x, at, 1),
        lambda x, at: ng.take_along_axis(x, at[None], 1, broadcast=False),
        lambda x, at: ng.take(x, at),
    ],
)
def test_many_gathers_of_one_tensor_make_its_gradient_once(take):
    x, positions = leaf(np.ones((512, 512))), ng.arange(512 * 512).reshape([512, 512])
    indices = [ids([step, 3, step]) for step in range(12)]
    total = sum(take(x, at).sum() for at in indices)
    with Memory(x.size * 4).watching() as memory:
        total.backward()
    taken = np.concatenate([take(positions, at).numpy().ravel() for at in indices])
    check(x.grad.flatten(), np.bincount(taken, minlength=x.size))
    assert memory.made <= 2
