"""Joining and cutting many tensors at once."""

import numpy as np
import pytest

import numbagrad as ng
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
