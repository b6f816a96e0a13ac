"""Saved tensors that are packed by the user."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.autograd import gradcheck, recompute, saved_tensors_hooks
from tests.autograd.support import Memory, check, const, leaf


def same(x):
    return x


def test_packed_tensors_may_come_back_with_other_strides(device):
    values, packed = np.arange(6).reshape(2, 3), []
    x = leaf(values)
    with saved_tensors_hooks(lambda x: packed.append(x.shape) or x.numpy(), ng.to_tensor):
        y = x.T[::-1] * x[:, 0]
    y.backward()
    assert packed == [[3, 2], [2]]
    check(x.grad, [[3, 0, 0], [15, 3, 3]])


def test_packing_lets_the_original_go():
    with Memory(1024).watching() as memory, saved_tensors_hooks(ng.Tensor.numpy, ng.to_tensor):
        loss = (const(np.ones(256)) * leaf([2])).exp().sum()
    assert not loss.stop_gradient
    assert not memory.alive


def test_a_wrong_or_changed_unpacked_tensor_raises():
    with saved_tensors_hooks(same, ng.sum):
        shrunk = leaf([1]).exp()
    with saved_tensors_hooks(same, same):
        changed = leaf([1]).exp()
    with pytest.raises(ValueError, match=r"exp saved .* but got back"):
        shrunk.backward()
    with pytest.raises(RuntimeError, match=r"exp saved .* changed"):
        changed.scale_(2.0).backward()


def test_second_derivatives_flow_through_packed_and_recomputed_tensors():
    def cube(x):
        with saved_tensors_hooks(ng.Tensor.numpy, ng.to_tensor):
            y = x * x
        return recompute(lambda v: (v * x).exp(), y)

    assert gradcheck(cube, leaf([0.5, -1], "float64"), order=2)
