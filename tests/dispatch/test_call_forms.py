"""The other ways in which Paddle lets an op be called."""

import numpy as np
import pytest

import numbagrad as ng


@pytest.mark.parametrize("make", [ng.zeros, ng.ones, ng.empty, ng.rand, ng.randn])
def test_a_new_tensor_takes_its_sizes_one_by_one(make):
    x = make(2, 3, 4, 5, dtype="float64")
    assert (x.shape, x.dtype) == ([2, 3, 4, 5], ng.float64)
    assert (make(2, 3).shape, make(2, "float64").shape) == ([2, 3], [2])
    with pytest.raises(ValueError, match=rf"^{make.__name__}: .*\[2, -3\]"):
        make(2, -3)


def test_a_second_size_is_not_taken_for_the_name():
    x = ng.zeros([2, 1, 3])
    assert x.reshape(-1, 2).shape == x.reshape([3, 2], "label").shape == [3, 2]
    assert x.expand(-1, 4, 3).shape == x.broadcast_to(2, 4, 3).shape == [2, 4, 3]
    assert x.transpose(0, -1).shape == x.transpose([2, 1, 0]).shape == [3, 1, 2]
    assert x[0].transpose(0, 1).shape == x[0].transpose([1, 0], None).shape == [3, 1]
    with pytest.raises(TypeError, match=r"^transpose: .*\(2, 0, 1\)"):
        x.transpose(2, 0, 1)


def test_an_empty_batch_reshapes_like_any_other():
    x = ng.zeros([0, 3, 4])
    assert x.reshape([0, -1]).shape == [0, 12]
    assert x.reshape([0, -1, 2]).shape == [0, 6, 2]
    with pytest.raises(ValueError, match="cannot take shape"):
        x.reshape([0, -1, 5])


def test_to_takes_the_dtype_first_or_second():
    x = ng.ones([1])
    assert x.to("float64", "cpu").dtype == x.to("cpu", "float64").dtype == ng.float64


def test_keywords_have_their_second_names():
    x = ng.arange(6.0).reshape([2, 3])
    assert ng.sum(input=x, dim=0, keepdim=True).tolist() == [[3, 5, 7]]
    assert x.amax(dim=1).tolist() == [2, 5]
    assert ng.sub(input=x, other=x, alpha=2).tolist() == ng.neg(input=x).tolist() == (-x).tolist()
    assert ng.add(x, y=1).tolist() == ng.add(x=x, y=1, name="sum").tolist() == (x + 1).tolist()
    assert ng.stack(tensors=[x], dim=1).flatten(start_dim=1).shape == [2, 3]
    assert x.transpose(dim0=0, dim1=1).shape == ng.zeros(size=[3, 2]).shape == [3, 2]
    assert x.gather(dim=1, index=ng.to_tensor([[2], [0]])).tolist() == [[2], [3]]
    assert ng.pow_(input=x, exponent=2) is x
    assert x.mul_(other=2)[1].tolist() == [18, 32, 50]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.max(dim=0),
        lambda x: x.sum(axis=0, dim=0),
        lambda x: x.sum(0, dim=0),
        lambda x: x.sum(requires_grad=True),
        lambda x: ng.exp(x, input=x),
        lambda x: ng.exp(),
        lambda x: ng.add(x),
        lambda x: ng.add(x, x, out=[]),
        lambda x: ng.sum(input="text"),
        lambda x: x.prod(0, "float64"),
    ],
)
def test_a_wrong_call_is_still_refused(call):
    with pytest.raises(TypeError, match=r"^(max|sum|exp|add|prod): "):
        call(ng.ones([2]))


def test_out_keeps_its_memory_or_takes_the_shape_of_the_result(device):
    x = ng.ones([2], requires_grad=True, pin_memory=True)
    table, other = ng.zeros([2, 2]), ng.zeros([5], "int32")
    row = table[1]
    assert ng.multiply(x, 3, out=row) is row
    assert ng.sum(x, out=other) is other
    assert (table.tolist(), other.tolist()) == ([[0, 0], [3, 3]], 2.0)
    (table.sum() + other).backward()
    assert x.grad.tolist() == [4, 4]


def test_numpy_can_call_the_reductions():
    x = ng.to_tensor([[1.0, 3.0]])
    assert [float(f(x)) for f in (np.sum, np.mean, np.max, np.prod, np.any)] == [4, 2, 3, 3, 1]
    assert np.sum(x, axis=1, keepdims=True).shape == [1, 1]


def test_a_bitwise_op_takes_out_by_position():
    x, out = ng.to_tensor([6]), ng.to_tensor([0])
    assert ng.bitwise_and(x, 3).item() == 2
    assert ng.bitwise_and(x, 3, out) is out
    assert (out.item(), ng.bitwise_not(x, out).item()) == (2, -7)


def test_pytorchs_signatures():
    x, index = ng.arange(4.0).reshape([2, 2]), ng.to_tensor([[1], [0]])
    assert x.gather(1, index=index).tolist() == [[1], [2]]
    assert ng.index_select(x, 1, index[0]).tolist() == [[1], [3]]
    assert x.index_add(0, index[:, 0], x, alpha=2).tolist() == [[4, 7], [2, 5]]
    assert x.scatter(1, index, value=9.0).tolist() == [[0, 9], [9, 3]]
    assert x.var(dim=0, correction=1.5).tolist() == [4, 4]
    assert x.scatter_(dim=1, index=index, src=x + 1, reduce="add").tolist() == [[0, 2], [5, 3]]
    with pytest.raises(TypeError, match=r"^index_select: index must be a Tensor"):
        x.index_select(1, 1)
    with pytest.raises(TypeError, match=r"^transpose: "):
        x.transpose(1, 0.5)
    with pytest.raises(TypeError, match="colour"):
        x.sum(dim=0, colour=1)
