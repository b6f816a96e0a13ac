"""A tensor's lesser attributes, and the ways to make one take after something else."""

import ctypes
import pickle

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.ops.convert import printing
from tests.autograd.support import check, leaf


def test_size_is_a_number_and_a_function():
    x = ng.ones([2, 3])
    assert (x.size, x.size(), x.size(-1), x.shape.numel()) == (6, [2, 3], 3, 6)
    assert (1,) + x.shape + (4,) == ng.Size([1, 2, 3, 4])  # noqa: RUF005
    assert (x.sum() / x.size).item() == 1
    assert ng.full([x.size], x.size, "int64").tolist() == [6] * 6
    assert type(pickle.loads(pickle.dumps(x.size))) is int
    with pytest.raises(IndexError, match="no axis 2"):
        x.size(2)


def test_memory_is_described():
    x = ng.arange(6, dtype="int32").reshape([2, 3])[1:, 1:]
    assert (x.stride(), x.stride(-1), x.get_strides()) == (x.strides, 1, x.strides)
    assert (x.offset, x.itemsize, x.ndimension()) == (16, 4, 2)
    assert ctypes.c_int32.from_address(x.data_ptr()).value == 4


def test_the_place_is_described(device):
    x, on_gpu = ng.ones([2]), device == "gpu"
    assert x.device == ng.get_default_device() == ("cuda:0" if on_gpu else "cpu")
    assert (x.is_cuda, x.device.index) == (on_gpu, 0 if on_gpu else None)
    assert x.get_device() == ng.get_device(x) == on_gpu - 1
    assert x[1:].data_ptr() - x.data_ptr() == 4
    assert ng.zeros([1], device=x.device).place == x.new_empty(2, 3).place == x.place
    assert x.pin_memory().place.is_cpu_place()


def test_kinds_are_told_apart():
    x = ng.ones([2])
    assert [ng.is_tensor(x), ng.is_floating_point(x), x.is_dense(), x.is_same_shape(x)] == [
        True
    ] * 4
    assert not any([ng.is_tensor([]), ng.is_integer(x), ng.is_complex(x), x.is_sparse()])
    assert ng.tolist(x) == [1, 1]


@pytest.mark.parametrize("name", ["short", "int", "long", "half", "float", "double", "cdouble"])
def test_casts_are_named_after_dtypes(name):
    x, dtype = ng.ones([1]), getattr(ng, name)
    assert getattr(x, name)().dtype is getattr(x, dtype.name)().dtype is dtype


def test_dtypes_and_numbers_may_be_written_out():
    assert ng.ones([1], "float").dtype is ng.float64
    assert ng.full([1], "-inf").item() == -ng.inf
    assert ng.full([1], str(2**60 + 1), "int64").item() == 2**60 + 1


def test_constructors():
    assert (ng.LongTensor([1.5]).tolist(), ng.BoolTensor(1, 2).tolist()) == ([1], [[False] * 2])
    x = ng.tensor([1, 2], dtype="float64", requires_grad=True)
    assert (x.dtype, x.requires_grad) == (ng.float64, True)
    shared, copied = ng.asarray(x, copy=False), ng.asarray(x)
    shared.zero_()
    assert (x.tolist(), copied.tolist()) == ([0, 0], [1, 2])
    with pytest.raises(ValueError, match="copy=False"):
        ng.asarray(x, dtype="int64", copy=False)


def test_assign():
    x, target = leaf([1, 2]), ng.zeros([2])
    assert ng.assign(x * 3, target) is target
    ng.assign(target).backward()
    check(x.grad, [3, 3])
    assert (ng.assign(2).tolist(), ng.assign(np.ones(1)).dtype) == ([2], ng.float64)


def test_grad_fn_walks_the_graph():
    x = leaf([1, 2])
    step = x.exp().chunk(2)[1].grad_fn
    (before,) = step.next_functions
    assert (step.name(), before.name(), before.next_functions) == ("split", "exp", [x.grad_fn])
    assert x.detach().grad_fn is None


def test_detach_in_place_leaves_earlier_views_tracking():
    x = leaf([1, 2])
    y = x * 2
    part = y[:1]
    assert y.detach_().requires_grad_().is_leaf
    (part.sum() + y.sum()).backward()
    check(x.grad, [2, 0])
    check(y.grad, [1, 1])


def test_set_shares_memory():
    x, source = ng.zeros([1]), ng.arange(8.0)
    assert x.set_(source, [2, 2], [1, 2], 4).tolist() == [[1, 3], [2, 4]]
    x.zero_()
    assert source.tolist() == [0, 0, 0, 0, 0, 5, 6, 7]
    for window in [([9],), ([2], [8]), ([1], [1], -4), ([1], [1], 2), ([2], [1, 1])]:
        with pytest.raises(ValueError, match=r"^set_: "):
            x.set_(source, *window)
    with pytest.raises(ValueError, match="gradient"):
        x.set_(leaf([1]))
    assert x.set_().shape == [0]


def test_print_options(monkeypatch):
    monkeypatch.setattr(printing, "_options", {})
    x = ng.arange(1, 9) / 3
    ng.set_printoptions(2, threshold=4, edgeitems=1)
    assert "[0.33, ..., 2.67]" in repr(x)
    ng.set_printoptions(sci_mode=True)
    assert "[3.33e-01, ..., 2.67e+00]" in repr(x)
