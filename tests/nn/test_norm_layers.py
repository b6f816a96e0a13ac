import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn


def test_batch_norm_tracks_the_biased_variance_and_then_uses_it(device, rng):
    x = rng.normal(3, 2, (4, 3, 5)).astype("float32")
    layer = nn.BatchNorm1D(3, momentum=0.75)
    layer(ng.to_tensor(x))
    mean, variance = 0.25 * x.mean((0, 2)), 0.75 + 0.25 * x.var((0, 2))
    expected = (x - mean[:, None]) / np.sqrt(variance[:, None] + 1e-5)
    np.testing.assert_allclose(layer.eval()(ng.to_tensor(x)).numpy(), expected, atol=1e-5)
    np.testing.assert_allclose(layer._mean.numpy(), mean, rtol=1e-6)
    np.testing.assert_allclose(layer._variance.numpy(), variance, rtol=1e-6)


@pytest.mark.parametrize(
    ("make", "learns"),
    [
        (lambda: nn.BatchNorm1D(3, use_global_stats=True), False),
        (lambda: nn.BatchNorm1D(3, use_global_stats=False).eval(), True),
        (lambda: nn.BatchNorm(3), True),
        (lambda: nn.BatchNorm(3, is_test=True), False),
        (lambda: nn.BatchNorm(3, is_test=True, trainable_statistics=True), True),
    ],
)
def test_which_statistics_batch_norm_uses(make, learns):
    layer = make()
    assert layer(ng.randn([4, 3, 5]) + 9).mean().item() == pytest.approx(9 * (not learns), abs=1)
    assert layer._mean.any().item() == learns


def test_an_empty_or_refused_batch_leaves_the_statistics_alone():
    layer = nn.BatchNorm2D(3)
    assert layer(ng.ones([0, 3, 2, 2])).shape == [0, 3, 2, 2]
    with pytest.raises(ValueError, match="BatchNorm2D: expected 4 axes"):
        layer(ng.ones([2, 3, 2]))
    with pytest.raises(ValueError, match=r"batch_norm: running_mean must have shape \[2\]"):
        layer(ng.ones([2, 2, 2, 2]))
    assert (layer._mean.tolist(), layer._variance.tolist()) == ([0] * 3, [1] * 3)


@pytest.mark.parametrize(
    ("make", "trained", "frozen"),
    [
        (lambda: nn.LayerNorm([2, 3]), "weight bias", ""),
        (lambda: nn.LayerNorm(6, bias=False), "weight", ""),
        (lambda: nn.GroupNorm(2, 6, affine=False), "", ""),
        (lambda: nn.InstanceNorm2D(6), "scale bias", ""),
        (lambda: nn.BatchNorm3D(6), "weight bias", "_mean _variance"),
        (lambda: nn.SpectralNorm([6, 2, 3]), "", "weight_u weight_v"),
    ],
)
def test_parameters_have_paddles_names(make, trained, frozen):
    found = [(name, p.shape, p.trainable) for name, p in make().state_dict().items()]
    assert found == [(name, [6], name in trained) for name in f"{trained} {frozen}".split()]


def test_spectral_norm_divides_by_the_largest_singular_value(rng):
    weight, upstream = rng.normal(size=(2, 2, 3, 4))
    layer = nn.SpectralNorm([2, 3, 4], dim=1, power_iters=200, dtype="float64")
    x = ng.to_tensor(weight, stop_gradient=False)
    y = layer(x)
    left, (largest, *_), right = np.linalg.svd(weight.swapaxes(0, 1).reshape(3, 8))
    slope = np.outer(left[:, 0], right[0]).reshape(3, 2, 4).swapaxes(0, 1)
    expected = upstream / largest - (upstream * weight).sum() / largest**2 * slope
    np.testing.assert_allclose(y.numpy(), weight / largest)
    np.testing.assert_allclose(ng.grad(y, x, ng.to_tensor(upstream))[0].numpy(), expected, 1e-6)


def test_a_frozen_weight_still_passes_the_gradient():
    layer, upstream = nn.LayerNorm(5), ng.randn([3, 5])
    x = ng.to_tensor(ng.randn([3, 5]), stop_gradient=False)
    expected, _ = ng.grad(layer(x), [x, layer.weight], upstream)
    layer.weight.trainable = layer.bias.trainable = False
    assert ng.grad(layer(x), x, upstream)[0].equal_all(expected)
