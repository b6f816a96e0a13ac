"""Which results share memory with their input, and that none reaches outside it."""

import contextlib

import numpy as np
import pytest

import numbagrad as ng

VIEWS = {
    "diagonal": (lambda x: x.diagonal(1), [1, 6, 11]),
    "unfold": (lambda x: x[0].unfold(0, 1, 3), [0, 3]),
    "as_strided": (lambda x: x[1:].as_strided([2], [5], offset=8), [2, 7]),
    "view": (lambda x: x[:2, ::2].view([-1]), [0, 2, 4, 6]),
    "narrow": (lambda x: x.narrow(1, -1, 1), [3, 7, 11]),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_write_through_a_view_reaches_the_values_and_the_graph(name):
    make, positions = VIEWS[name]
    leaf = ng.ones([3, 4])
    leaf.stop_gradient = False
    x = leaf.clone()
    make(x).scale_(3.0)
    x.sum().backward()
    due = [3 if at in positions else 1 for at in range(12)]
    assert x.flatten().tolist() == leaf.grad.flatten().tolist() == due


def test_overlapping_windows_are_copies():
    x = ng.zeros([4])
    x.unfold(0, 2, 1).fill_(1)
    x.as_strided([2, 2], [1, 1]).fill_(1)
    assert x.tolist() == [0] * 4


def test_as_strided_gives_numpys_elements_or_refuses(rng):
    x, accepted = ng.arange(24).reshape([4, 6]).T, 0
    for _ in range(300):
        shape, stride, first = rng.integers(1, 4, 2), rng.integers(-9, 12, 2), rng.integers(-2, 26)
        due = first + np.tensordot(stride, np.indices(shape), 1)
        inside = due.min() >= 0 and due.max() < 24
        with (
            contextlib.nullcontext() if inside else pytest.raises(ValueError, match="among the 24")
        ):
            assert x.as_strided(shape, stride, 8 * first).tolist() == due.tolist()
        accepted += inside
    assert 50 < accepted < 250


def test_view_succeeds_just_where_numpy_needs_no_copy():
    data = np.arange(48).reshape(2, 4, 6)
    for index in [np.s_[:, :2], np.s_[..., ::2], np.s_[::-1], np.s_[..., :3]]:
        part, x = data[index], ng.to_tensor(data)[index]
        for shape in [[-1], [2, -1], [-1, 3], [2, 2, 1, -1], [4, -1]]:
            due = part.reshape(shape)
            if np.shares_memory(due, data):
                assert x.view(shape).tolist() == due.tolist()
            else:
                with pytest.raises(ValueError, match="use reshape"):
                    x.view(shape)


@pytest.mark.parametrize("dtype", ["int32", "uint8", "int64"])
def test_view_in_another_dtype(dtype):
    data = np.arange(24, dtype="float32").reshape(4, 6)
    x = ng.to_tensor(data)
    assert x[1::2, 2:].view(dtype).tolist() == data[1::2, 2:].view(dtype).tolist()
    x.view(dtype).zero_()
    assert not x.any()


def test_view_refuses_ragged_elements_and_to_lose_a_gradient():
    x = ng.ones([4, 4])
    for part in (x[:, :3], x[:, 1:3], x.T, x[0, 0]):
        with pytest.raises(ValueError, match="whole, aligned"):
            part.view("int64")
    x.stop_gradient = False
    with pytest.raises(ValueError, match="detach"):
        x.view("float16")


def test_broadcast_shapes():
    assert ng.broadcast_shape([2, 1], [3]) == ng.broadcast_shapes([2, 1], [], [3]) == [2, 3]
    with pytest.raises(ValueError, match="do not broadcast"):
        ng.broadcast_shape([2], [3])


def test_nonzero_after_a_kernel_that_leaves_zeros_in_scratch():
    ng.zeros([40, 3], "int64").T.clone()
    assert ng.ones([3, 4]).nonzero().tolist() == np.argwhere(np.ones((3, 4))).tolist()


def test_view_takes_its_argument_by_either_name():
    assert ng.ones([2, 3]).view(size=[6]).shape == [6]
    assert ng.ones([2, 3]).view(dtype="int16").shape == [2, 6]
