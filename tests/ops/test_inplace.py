"""What the table cannot see of in-place forms: memory, views and leaves."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.primitives import inplace
from tests.autograd.support import check, const, leaf


@pytest.mark.parametrize("size", [3, 131, 70_001])
def test_an_unrecorded_map_writes_without_a_copy(size, monkeypatch):
    monkeypatch.delattr(inplace, "write")
    x = ng.arange(size, dtype="float32")
    assert x.add_(x).scale_(0.5, 1.0).clip_(max=100.0).multiply_(2.0) is x
    check(x, np.minimum(np.arange(size) + 1, 100) * 2)
    assert x.inplace_version == 4


def test_a_second_call_is_checked_like_the_first():
    x, y = ng.ones([2]), leaf([1, 1])
    x.add_(x + 0).add_(x + 0)
    with pytest.raises(ValueError, match="leaf"):
        y.add_(x)
    x.add_(y).backward()
    check(y.grad, [1, 1])
    assert (x.tolist(), x.inplace_version) == ([5, 5], 3)


def test_a_broadcast_part_of_the_target_is_read_before_the_write(device):
    x = ng.ones([40, 3])
    check(x.add_(x[0]), np.full((40, 3), 2))


def test_a_result_that_does_not_fit_changes_nothing():
    x = ng.ones([2], "int64")
    with pytest.raises(TypeError, match=r"^add_: a float32 result"):
        x.add_(0.5)
    with pytest.raises(ValueError, match=r"^equal_: a result of shape \[3, 2\]"):
        x.equal_(ng.ones([3, 1], "int64"))
    assert (x.tolist(), x.inplace_version) == ([1, 1], 0)


def test_views_follow_a_base_that_changed_shape():
    x = leaf(np.ones((2, 3)))
    y = x * 1.0
    row = y[0]
    y.t_().unsqueeze_(0)
    row.scale_(10.0)
    (y * const([1, 2])).backward()
    check(y, [[[10, 1]] * 3])
    check(x.grad, [[10] * 3, [2] * 3])


def test_views_keep_the_memory_that_their_base_left():
    x = leaf([1, 2])
    y = x * 1.0
    first, whole = y[:1], y[:]
    y.cast_("float64")
    first.scale_(10.0)
    (y.sum() + whole.sum()).backward()
    check(y, [1, 2])
    check(x.grad, [11, 2])


def test_a_leaf_that_changes_shape_stays_a_leaf():
    x = leaf([1, 2])
    with pytest.raises(ValueError, match="leaf"):
        x.unsqueeze_(0)
    with ng.no_grad():
        x.unsqueeze_(0)
    (x * x).backward()
    assert x.is_leaf
    check(x.grad, [[2, 4]])


def test_where_changes_its_second_argument():
    x = leaf([1, 2])
    y = x * 1.0
    assert ng.where_(x > 1, y, 7.0) is y
    y.backward()
    check(y, [7, 2])
    check(x.grad, [0, 1])


def test_a_batched_product_may_read_its_own_target():
    x = leaf([[[3]]])
    y = x * 1.0
    assert y.baddbmm_(y, y, beta=2.0) is y
    y.backward()
    check(y, [[[15]]])
    check(x.grad, [[[8]]])
