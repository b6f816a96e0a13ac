"""What the op table does not ask of reductions."""

import numpy as np
import pytest

import numbagrad as ng


def test_sum_takes_keepdim_in_the_place_of_dtype():
    x = ng.ones([2, 3])
    assert (x.sum(1, True).tolist(), x.sum(1, False).tolist()) == ([[3], [3]], [3, 3])


@pytest.mark.parametrize(
    ("values", "mean"),
    [
        ([2**63 - 1] * 3, 2**63 - 1),
        ([-(2**63)] * 3, -(2**63)),
        ([2**62, 2**62, 2**62 + 5], 2**62 + 1),
        ([-3, -4, -4], -3),
        ([-1, 0, 0], 0),
    ],
)
def test_the_mean_of_int64_is_truncated_and_never_overflows(values, mean):
    assert ng.to_tensor(values).mean().item() == mean


@pytest.mark.parametrize(
    ("factors", "slopes"),
    [
        ([2.0, -4.0], [-4.0, 2.0]),
        ([0.0, 3.0], [3.0, 0.0]),
        ([2.0**-100, 2.0**-90], [2.0**-90, 2.0**-100]),
        ([2.0**100, 2.0**90], [2.0**90, 2.0**100]),
    ],
)
def test_a_product_has_its_gradient_even_if_it_leaves_the_range(factors, slopes):
    x = ng.to_tensor(factors, "float32", stop_gradient=False)
    x.prod().backward()
    assert x.grad.tolist() == slopes


@pytest.mark.parametrize(
    ("reduce", "slopes"),
    [
        (lambda x: x.mean(1), lambda x: np.full_like(x, 1 / 4)),
        (lambda x: x.var(1), lambda x: 2 * (x - x.mean(1, keepdims=True)) / 3),
        (lambda x: x.norm(axis=1), lambda x: x / np.linalg.norm(x, axis=1, keepdims=True)),
        (lambda x: x.max(1), lambda x: x == x.max(1, keepdims=True)),
    ],
)
def test_gradients_stay_right_when_a_call_keeps_coming(reduce, slopes):
    rng = np.random.default_rng(0)
    for turn in range(40):
        values, upstream = rng.standard_normal((3, 4), "f"), rng.standard_normal(6, "f")
        x, picked = ng.to_tensor(values, stop_gradient=False), slice(0, 3 << turn % 2, 1 + turn % 2)
        reduce(x).backward(ng.to_tensor(upstream)[picked])
        expected = slopes(values) * upstream[picked, None]
        np.testing.assert_allclose(x.grad.numpy(), expected, rtol=1e-5, atol=1e-6)
