"""Joining and cutting many tensors at once."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.backend import seam
from tests.autograd.support import Memory, check, const, leaf


@pytest.mark.parametrize(("count", "shape"), [(40, (2, 3)), (3, (160, 160))])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_many_or_large_parts_go_in_one_batch(rng, count, shape, axis):
    arrays = [rng.integers(99, size=shape).astype("float32") for _ in range(count)]
    parts = [ng.to_tensor(x.T).T if at % 2 else ng.to_tensor(x) for at, x in enumerate(arrays)]
    check(ng.stack(parts, axis), np.stack(arrays, axis))
    joined = ng.concat(parts, axis)
    check(joined, np.concatenate(arrays, axis))
    for part, array in zip(joined.split(count, axis), arrays, strict=True):
        check(part, array)


@pytest.mark.parametrize("used", [range(24), [3, 20]])
def test_the_gradient_of_unbind_is_made_once(used):
    x = leaf(np.ones((8, 24)))
    columns, expected = x.unbind(1), np.zeros((8, 24))
    expected[:, used] = used
    weights = [const(np.full(8, at)) for at in used]
    with Memory(x.size * 2).watching() as memory:
        (found,) = ng.grad([columns[at] for at in used], x, weights)
    check(found, expected)
    assert memory.made == 1


def test_each_part_of_unbind_may_have_its_own_pass(device):
    x = leaf(np.ones((3, 2)))
    for factor, row in enumerate(x.unbind()):
        (row * factor).sum().backward()
    check(x.grad, [[0, 0], [1, 1], [2, 2]])


def test_stacked_leaves_get_gradients_of_their_own(device):
    parts = [leaf([1, 2]) for _ in range(3)]
    (ng.stack(parts) * const([[1], [2], [3]])).sum().backward()
    parts[0].grad.zero_()
    assert [x.grad.tolist() for x in parts] == [[0, 0], [2, 2], [3, 3]]


def test_a_pass_through_one_part_does_not_visit_the_others():
    x, steps = leaf(np.ones((200, 2))), []
    rows = x.unbind()
    with seam.watching(steps.append):
        rows[7].sum().backward()
    assert len(steps) < 10


@pytest.mark.parametrize("used", [[5], [3, 17, 23]])
@pytest.mark.parametrize("cut", [lambda x: x.unbind(1), lambda x: x.split(24, 1)])
def test_a_few_of_many_parts_have_gradients_of_any_order(rng, cut, used):
    array, chosen = rng.integers(1, 9, (24, 2)), np.isin(range(24), used)[:, None]
    x = leaf(array)
    parts = cut(x.T)
    (first,) = ng.grad([parts[at] ** 3 for at in used], x, create_graph=True)
    check(first, 3 * array**2 * chosen)
    first.backward()
    check(x.grad, 6 * array * chosen)
