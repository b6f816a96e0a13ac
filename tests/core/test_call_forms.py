"""The other ways in which Paddle lets an op be called."""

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
