"""The pointwise losses at their kinks and edges. The op table has their ordinary values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import numbagrad as ng
from numbagrad.nn import functional as F
from tests.autograd.support import leaf

INF = np.inf


def check(loss, x, label, value, for_x, for_label, **settings):
    x, label = leaf(x), leaf(label)
    result = loss(x, label, reduction="none", **settings)
    result.backward()
    for found, due in [(result, value), (x.grad, for_x), (label.grad, for_label)]:
        assert_allclose(found.numpy(), due, rtol=1e-6)


def test_l1_is_flat_where_input_and_label_agree(device):
    check(F.l1_loss, [1, 2, 5], [2, 2, 1], [1, 0, 4], [-1, 0, 1], [1, 0, -1])


def test_bce_is_finite_at_0_and_1(device):
    check(
        F.binary_cross_entropy,
        x=[0, 1, 0, 1, 0.25],
        label=[1, 0, 0, 1, 1],
        value=[100, 100, 0, 0, np.log(4)],
        for_x=[-1e12, 1e12, 0, 0, -4],
        for_label=[100, -100, 100, -100, np.log(3)],
    )


def test_bce_has_finite_second_derivatives_at_0_and_1():
    x, label = leaf([0, 1]), leaf([1, 1])
    loss = F.binary_cross_entropy(x, label, reduction="sum")
    for first in ng.grad(loss, [x, label], create_graph=True):
        (second,) = ng.grad(first, x, retain_graph=True)
        assert np.isfinite(second.numpy()).all()


def test_bce_keeps_the_loss_of_a_tiny_probability():
    assert_allclose(F.binary_cross_entropy(leaf([1e-10]), leaf([0])).item(), 1e-10, rtol=1e-6)


def test_the_mean_of_bce_ignores_the_sum_of_the_weights():
    weight = leaf([1, 3])
    loss = F.binary_cross_entropy(leaf([0.5, 0.5]), leaf([1, 1]), weight)
    loss.backward()
    assert_allclose([loss.item(), *weight.grad.tolist()], np.log(2) * np.array([2, 0.5, 0.5]), 1e-6)


def test_bce_checks_its_input_but_not_its_label(device):
    with pytest.raises(ValueError, match="binary_cross_entropy: input must hold probabilities"):
        F.binary_cross_entropy(leaf([0.5, 1.5]), leaf([1, 1]))
    assert np.isnan(F.binary_cross_entropy(leaf([0.5, 0.5]), leaf([2, np.nan])).item())


def test_smooth_l1_is_the_huber_loss(device):
    x, slopes = [0.5, 2, 3, -4, INF], np.array([0.5, 2, 2, -2, 2])
    check(F.smooth_l1_loss, x, [0] * 5, [0.125, 2, 4, 6, INF], slopes, -slopes, delta=2.0)


@pytest.mark.parametrize(
    ("delta", "value", "slopes"), [(2, [0, 0.0625, 3], [0, 0.25, -1]), (0, [0, 0.5, 4], [0, 1, -1])]
)
def test_smooth_l1_without_huber_tends_to_l1(delta, value, slopes):
    settings = {"delta": delta, "is_huber": False}
    check(F.smooth_l1_loss, [0, 0.5, -4], [0] * 3, value, slopes, np.negative(slopes), **settings)


def test_smooth_l1_keeps_delta_in_float64():
    x = leaf([5], "float64")
    F.smooth_l1_loss(x, ng.zeros_like(x), delta=0.1).backward()
    assert x.grad.item() == 0.1


def test_kl_div_ignores_labels_that_are_not_positive(device):
    check(
        F.kl_div,
        x=[-INF, -1, -1, -2],
        label=[0, 0, -1, 0.25],
        value=[0, 0, 0, (2 - np.log(4)) / 4],
        for_x=[0, 0, 0, -0.25],
        for_label=[0, 0, 0, 3 - np.log(4)],
    )


def test_kl_div_ignores_an_impossible_log_target():
    x, label = [-INF, -1, -2], [-INF, -INF, 0]
    check(F.kl_div, x, label, [0, 0, 2], [0, 0, -1], [0, 0, 3], log_target=True)


@pytest.mark.parametrize(("reduction", "due"), [("sum", 18), ("mean", 3), ("batchmean", 9)])
def test_kl_div_reductions(reduction, due):
    assert F.kl_div(ng.full([2, 3], -3.0), ng.ones([2, 3]), reduction).item() == due


def test_batchmean_survives_a_total_beyond_float16():
    x = ng.full([1000, 2], -100.0, "float16")
    loss = F.kl_div(x, ng.ones_like(x), "batchmean")
    assert (loss.dtype, loss.item()) == (ng.float16, 200)


@pytest.mark.parametrize("loss", [F.l1_loss, F.smooth_l1_loss, F.binary_cross_entropy, F.kl_div])
def test_a_nan_label_is_not_hidden(loss):
    assert np.isnan(loss(leaf([0.5]), leaf([np.nan])).item())
