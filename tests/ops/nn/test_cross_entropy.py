"""What the table's moderate inputs and reference leave open."""

import math

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.nn import functional as F

LOG_2 = pytest.approx(math.log(2))


def loss_and_gradient(logits, labels, **options):
    x = ng.to_tensor(logits, "float32", stop_gradient=False)
    loss = F.cross_entropy(x, ng.to_tensor(labels), **options)
    return loss.tolist(), ng.grad(loss, x)[0].tolist()


@pytest.mark.parametrize("smoothing", [0, 0.5])
@pytest.mark.parametrize("padding", [0, math.nan, -math.inf])
def test_an_ignored_row_counts_for_nothing_whatever_it_holds(smoothing, padding):
    loss, grad = loss_and_gradient([[0, 0], [padding] * 2], [0, -100], label_smoothing=smoothing)
    assert loss == LOG_2
    assert grad == [[(smoothing - 1) / 2, (1 - smoothing) / 2], [0, 0]]


@pytest.mark.parametrize("weight", [None, [1.0, 2.0]])
def test_the_mean_of_only_ignored_labels_is_zero(weight):
    weight = weight and ng.to_tensor(weight)
    assert loss_and_gradient([[1, 2]], [-100], weight=weight) == (0, [[0, 0]])


@pytest.mark.parametrize(
    "options", [{"labels": [0]}, {"labels": [[1.0, 0, 0]], "soft_label": True}]
)
def test_a_masked_class_takes_no_part(options):
    assert loss_and_gradient([[0, 0, -math.inf]], **options) == (LOG_2, [[-0.5, 0.5, 0]])


def test_a_large_shift_costs_no_precision(device):
    assert loss_and_gradient([[1e30, 1e30]], [1]) == (LOG_2, [[0.5, -0.5]])


def test_a_zero_probability_matters_only_at_the_label():
    assert loss_and_gradient([[0, 0.5]], [1], use_softmax=False) == (LOG_2, [[0, -2]])


def test_float_labels_are_soft_when_smoothed():
    given = loss_and_gradient([[1, 3]], [[0.0, 1.0]], label_smoothing=0.25)
    expected = loss_and_gradient([[1, 3]], [1], label_smoothing=0.25)
    for actual, wanted in zip(given, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_the_mean_of_many_half_losses_is_rounded_once(dtype):
    loss = F.cross_entropy(ng.zeros([100_000, 2], dtype), ng.zeros([100_000], "int64"))
    assert loss.item() == ng.full([], math.log(2), dtype).item()


@pytest.mark.parametrize("classes", [1, 17, 1000])
def test_the_fused_kernel_agrees_with_the_composite(device, rng, classes):
    logits, labels = rng.normal(0, 5, (9, classes)), rng.integers(classes, size=9)
    fused = loss_and_gradient(logits, labels)
    composite = loss_and_gradient(logits, np.eye(classes, dtype="float32")[labels], soft_label=True)
    for actual, expected in zip(fused, composite, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-7)
