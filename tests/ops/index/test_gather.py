"""Reading by index, and combining at repeated indices: the cases that a table row cannot state."""

import math

import numpy as np
import pytest

import numbagrad as ng


def leaf(data, dtype="float32"):
    return ng.to_tensor(data, dtype, stop_gradient=False)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_the_gradients_of_a_repeated_index_add(device, dtype):
    x = leaf([[1, 2], [3, 4], [5, 6]])
    ng.gather(x, ng.to_tensor([1, 1], dtype)).backward(ng.to_tensor([[1.0, 2.0], [10.0, 20.0]]))
    assert x.grad.tolist() == [[0, 0], [11, 22], [0, 0]]


def test_a_negative_index_shares_the_gradient_of_its_position(device):
    x = leaf([[1, 2], [3, 4]])
    taken = ng.gather(x, ng.to_tensor([1, 0, -1]), axis=1)
    taken.backward(ng.to_tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]))
    assert x.grad.tolist() == [[2, 4], [5, 10]]


def test_a_0d_index_drops_the_axis(device):
    x = leaf([[1, 2], [3, 4]])
    taken = ng.gather(x, ng.to_tensor(1), axis=-1)
    taken.backward(ng.to_tensor([7.0, 8.0]))
    assert (taken.tolist(), x.grad.tolist()) == ([2, 4], [[0, 7], [0, 8]])


@pytest.mark.parametrize("take", [ng.gather, ng.Tensor.__getitem__], ids=["gather", "getitem"])
def test_a_bfloat16_gradient_counts_past_256(device, take):
    x = leaf([1, 2], "bfloat16")
    take(x, ng.to_tensor([0] * 1000)).backward()
    assert x.grad.tolist() == [1000, 0]


def test_the_gradient_of_a_sum_of_wide_rows_counts_each_row():
    x = leaf(np.zeros((3, 45)))
    x[[2, 0, 2]].sum().backward()
    assert x.grad.tolist() == [[1] * 45, [0] * 45, [2] * 45]


def test_an_int_never_moves_the_axis_of_an_index_tensor():
    assert ng.zeros([2, 3, 4])[0, :, [1, 0]].shape == [3, 2]


def test_a_0d_integer_tensor_gives_a_view_and_a_vector_a_copy():
    x = ng.zeros([2, 2])
    x[ng.to_tensor(0)][:] = 1.0
    x[ng.to_tensor([1])][:] = 2.0
    assert x.tolist() == [[1, 1], [0, 0]]


def test_false_and_an_empty_list_pick_nothing():
    x = ng.zeros([2, 3])
    assert (x[:, False].shape, x[[]].shape) == ([2, 0, 3], [0, 3])


def test_an_index_that_was_changed_is_noticed_by_backward():
    index = ng.to_tensor([0])
    taken = leaf([1, 2])[index]
    index[0] = 1
    with pytest.raises(RuntimeError, match=r"gather saved .* changed in place"):
        taken.backward()


@pytest.mark.parametrize(("include_self", "share"), [(True, 2), (False, 3)])
def test_tied_extremes_share_the_gradient_of_put_along_axis(include_self, share):
    x, values = leaf([math.inf, 3, 4]), leaf([math.inf, math.inf, 1])
    y = ng.put_along_axis(x, ng.to_tensor([0, 0, 0]), values, 0, "amax", include_self)
    y.backward(ng.full([3], 6.0))
    assert y.tolist() == [math.inf, 3, 4]
    assert x.grad.tolist() == [share * include_self, 6, 6]
    assert values.grad.tolist() == [share, share, 0]


def test_indices_longer_than_their_axis_are_not_broadcast_by_put_along_axis():
    counts = ng.put_along_axis(ng.zeros([2, 2]), ng.to_tensor([[0, 1, 1]]), 1.0, 1, "add")
    assert counts.tolist() == [[1, 2], [0, 0]]


def test_every_permutation_is_about_equally_likely():
    _, counts = np.unique(
        [ng.randperm(3).tolist() for _ in range(1200)], axis=0, return_counts=True
    )
    np.testing.assert_allclose(counts, [200] * 6, atol=55)
