"""Small cases on which frameworks often go wrong."""

import math

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.nn import functional as F
from tests.autograd.support import leaf


def test_a_product_has_a_slope_at_its_zero_factor(device):
    x = leaf([2, 0, 3])
    x.prod().backward()
    assert x.grad.tolist() == [0, 6, 0]


def test_curvature_flows_through_softmax_a_slice_and_a_mean(device):
    x = leaf([0.3, 0.6], "float64")
    (slope,) = ng.grad(F.softmax(x)[:1].mean(), x, create_graph=True)
    share = 1 / (1 + math.exp(0.3))
    bend = share * (1 - share) * (1 - 2 * share)
    assert ng.grad(slope[0], x)[0].tolist() == pytest.approx([bend, -bend], rel=1e-12)


def test_a_batch_of_nothing_gives_the_weight_zeros(device):
    weight = leaf(np.ones((2, 3)))
    (ng.ones([0, 2]) @ weight).sum().backward()
    assert weight.grad.tolist() == [[0] * 3] * 2


def test_a_long_column_adds_up_accurately(device):
    totals = ng.full([1 << 22, 2], 0.1).sum(axis=0)
    assert totals.tolist() == pytest.approx([0.1 * (1 << 22)] * 2, rel=1e-6)


def test_dividing_a_float_by_zero_raises_nothing(device):
    np.testing.assert_array_equal(
        (leaf([1, -1, 0]) / ng.zeros([3])).numpy(), [np.inf, -np.inf, np.nan]
    )
    x = leaf([0])
    x.log().backward()
    assert x.grad.tolist() == [math.inf]


def test_an_ignored_label_is_not_counted_in_the_mean(device):
    x = leaf(np.zeros((2, 4)))
    loss = F.cross_entropy(x, ng.to_tensor([1, -100]))
    loss.backward()
    assert (loss.item(), x.grad[1].tolist()) == (pytest.approx(math.log(4)), [0] * 4)
