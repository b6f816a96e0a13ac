"""``y[index] = value``: the gradients that are easy to get wrong, and the refusals."""

import tracemalloc

import numpy as np
import pytest

import numbagrad as ng
from kernels_cpu.runtime.memory import pool

UPSTREAM = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]
MASK = np.array([[True, False, False], [False, True, True]])


def leaf(data):
    return ng.to_tensor(data, "float32", stop_gradient=False)


def assigned(index, value):
    """Zeros after the write, and the gradient of the old contents."""
    x = leaf(np.zeros((2, 3)))
    y = x.clone()
    y[index] = value
    y.backward(ng.to_tensor(UPSTREAM))
    return y.tolist(), x.grad.tolist()


@pytest.mark.parametrize("columns", [np.s_[::-2], [2, 0], [True, False, True]], ids=str)
def test_a_number_cuts_the_gradient_of_what_it_replaces(device, columns):
    assert assigned(np.s_[:, columns], 9.0) == ([[9, 0, 9], [9, 0, 9]], [[0, 2, 0], [0, 5, 0]])


def test_a_broadcast_column_gets_the_sum_of_each_row(device):
    value = leaf([[7], [8]])
    assert assigned(np.s_[:], value) == ([[7, 7, 7], [8, 8, 8]], [[0, 0, 0], [0, 0, 0]])
    assert value.grad.tolist() == [[6], [15]]


def test_only_the_last_write_to_an_element_gets_its_gradient(device):
    value, index = leaf([7, 8, 9]), (ng.to_tensor([0, 0, 1]), ng.to_tensor([1, 1, 2]))
    assert assigned(index, value) == ([[0, 8, 0], [0, 0, 9]], [[1, 0, 3], [4, 5, 0]])
    assert value.grad.tolist() == [0, 2, 6]


def test_one_value_under_a_mask_gets_the_sum_of_its_places(device):
    value = leaf([7])
    assert assigned(ng.to_tensor(MASK), value) == ([[7, 0, 0], [0, 7, 7]], [[0, 2, 3], [4, 0, 0]])
    assert value.grad.tolist() == [12]


def test_a_negative_step_works_beside_an_index_tensor(device):
    value, index = leaf([[7, 8], [9, 10]]), np.s_[::-1, ng.to_tensor([2, 0])]
    assert assigned(index, value) == ([[10, 0, 9], [8, 0, 7]], [[0, 2, 0], [0, 5, 0]])
    assert value.grad.tolist() == [[6, 4], [3, 1]]


def test_a_constant_joins_the_graph_of_what_is_written_into_it(device):
    y, value = ng.zeros([2, 3]), leaf([7, 8])
    y[1:2, ng.to_tensor([2, 0])] = value
    y.backward(ng.to_tensor(UPSTREAM))
    assert value.grad.tolist() == [6, 4]


@pytest.mark.parametrize("index", [1, [1]], ids=str)
def test_a_write_through_a_view_reaches_the_graph_of_its_base(device, index):
    x, value = leaf(np.zeros((2, 3))), leaf(7)
    y = x.clone()
    y[0][index] = value
    y.backward(ng.to_tensor(UPSTREAM))
    assert y.tolist() == [[0, 7, 0], [0, 0, 0]]
    assert (x.grad.tolist(), value.grad.item()) == ([[1, 0, 3], [4, 5, 6]], 2)


def test_second_derivatives_pass_through_a_write():
    x = leaf([1, 2, 3])
    y = x.clone()
    y[[0, 0]] = x[[1, 2]] ** 2
    (first,) = ng.grad((y * y).sum(), x, create_graph=True)  # of x1^2 + x2^2 + x2^4
    assert first.tolist() == [0, 4, 114]
    assert ng.grad(first.sum(), x)[0].tolist() == [0, 2, 110]


def test_the_index_and_the_value_may_be_the_target_itself():
    x = ng.to_tensor([1, 2, 3, 0])
    x[x] = x
    assert x.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("index", [[0, 1], MASK], ids=["rows", "mask"])
@pytest.mark.parametrize("value", [2.75, np.array(2.75), [2.75]], ids=repr)
def test_the_value_takes_the_dtype_of_the_target(index, value):
    x = ng.full([2, 3], 2**40 + 1, "int64")
    expected = x.numpy()
    x[index] = expected[index] = value
    np.testing.assert_array_equal(x.numpy(), expected, strict=True)


def test_an_untracked_write_does_not_copy_its_target():
    x = ng.zeros([1000, 1000, 3])
    view, index = x[::2, 1:], ([5, 7], [1, 2])
    view[index] = 1.0  # so that compiling is not measured
    pool.clear()  # or a copy could reuse an idle buffer unseen
    tracemalloc.start()
    view[index] = 2.0
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < view.size // 10
    assert x[[10, 14], [2, 3]].tolist() == [[2, 2, 2]] * 2


def test_a_write_is_noticed_by_an_op_that_saved_the_target():
    scale = ng.ones([3])
    y = leaf([1, 2, 3]) * scale
    scale[[0]] = 2.0
    with pytest.raises(RuntimeError, match="changed in place"):
        y.sum().backward()


@pytest.mark.parametrize("index", [[0], MASK], ids=["rows", "mask"])
def test_a_tracked_leaf_can_be_written_only_under_no_grad(index):
    x = leaf(np.zeros((2, 3)))
    with pytest.raises(ValueError, match="leaf"):
        x[index] = 1.0
    assert not x.numpy().any()
    with ng.no_grad():
        x[index] = 1.0
    assert (x.sum().item(), x.is_leaf) == (3, True)


@pytest.mark.parametrize(
    ("index", "error", "says"),
    [
        ([0, 2], IndexError, "index 2 is out of range for axis 0 of size 2"),
        (np.s_[0, [0, -4]], IndexError, "index -4 is out of range for axis 1 of size 3"),
        (([0, 1], [0, 1, 2]), IndexError, r".*\[2\] and \[3\] do not broadcast"),
        (MASK.T, IndexError, r"a mask of shape \[3, 2\]"),
        ((MASK, 0), IndexError, "3 indices are too many"),
        ((..., [0], ...), IndexError, "an index can hold only one Ellipsis"),
        ([0.5], TypeError, "an index must hold integers or bools"),
        ("a", TypeError, "an index must hold integers or bools"),
    ],
)
def test_a_bad_index_is_refused_before_anything_is_written(index, error, says):
    x = ng.zeros([2, 3])
    with pytest.raises(error, match=f"^getitem: {says}"):
        x[index]
    with pytest.raises(error, match=f"^setitem: {says}"):
        x[index] = 1.0
    assert (x.numpy().any(), x.inplace_version) == (False, 0)


def test_a_value_must_broadcast_to_what_the_mask_picks():
    x = ng.zeros([2, 3])
    with pytest.raises(ValueError, match=r"\[2\] does not broadcast to \[3\]"):
        x[MASK] = ng.ones([2])


def test_an_index_that_only_equals_a_recent_one_is_read_afresh():
    x = ng.arange(6).reshape([2, 3])
    assert (x[1, 1:].tolist(), x[True, 1:].shape) == ([4, 5], [1, 1, 3])
    with pytest.raises(TypeError, match="slice indices"):
        x[1, 1.0:]


def test_a_mask_may_be_a_view_of_the_tensor_that_it_fills(device):
    x = ng.to_tensor([[False, True], [False, False]])
    x[x.T] = True
    assert (x.tolist(), x.inplace_version) == ([[False, True], [True, False]], 1)
