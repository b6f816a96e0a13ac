"""The ops that run as sweeps, on shapes that reach each of a back end's routes."""

import numpy as np
import pytest
import scipy.special

import numbagrad as ng
from numbagrad.core.place import device_at
from numbagrad.dispatch import running as dispatch
from numbagrad.nn import functional as F
from numbagrad.ops.nn import norms


@pytest.fixture(params=["fused", "passes"])
def route(request, monkeypatch):
    """Once on the back end's own kernels, and once as on a back end without them."""
    if request.param == "passes":
        monkeypatch.setattr(type(device_at()), "plan_sweep", lambda *_: None)
        monkeypatch.setattr(dispatch, "_plans", {})
        monkeypatch.setattr(norms, "_over_last_axes", norms._over_last_axes.__wrapped__)


def check(op, arrays, upstream, expected, tolerance=2e-5, dtype="float32"):
    """``expected`` is the result, and then each array's gradient."""
    dtypes = [dtype] + ["float32"] * (len(arrays) - 1)
    tensors = [ng.to_tensor(a, t, stop_gradient=False) for a, t in zip(arrays, dtypes, strict=True)]
    result = op(*tensors)
    found = [result, *ng.grad(result, tensors, ng.to_tensor(upstream, result.dtype))]
    for actual, due, like in zip(found, expected, [tensors[0], *tensors], strict=True):
        assert actual.dtype is like.dtype
        floor = tolerance * np.abs(due).max() + 1e-30
        np.testing.assert_allclose(actual.numpy().astype(float), due, rtol=0, atol=floor)


def draw(rng, *shape):
    """Numbers that bfloat16 holds exactly."""
    return rng.integers(-100, 100, shape) / 32


def check_softmax(rng, shape, axis):
    x, g = 4 * draw(rng, *shape), draw(rng, *shape)
    y = scipy.special.softmax(x, axis)
    gradient = y * (g - (g * y).sum(axis, keepdims=True))
    check(lambda x: F.softmax(x, axis), [x], g, [y, gradient])


def check_norm(rng, op, shape, grouped, axes, channel, shift=0, **options):
    """Seen as ``grouped``, ``axes`` share statistics. The parameters lie along ``channel``."""
    x, g = draw(rng, *shape) + shift, draw(rng, *shape)
    others = tuple(axis for axis in range(len(shape)) if axis != channel)
    w, b = (np.expand_dims(draw(rng, shape[channel]), others) for _ in range(2))

    def mean(a):
        return np.broadcast_to(a.reshape(grouped).mean(axes, keepdims=True), grouped).reshape(shape)

    deviation = np.sqrt(mean((x - mean(x)) ** 2) + 1e-5)
    z = (x - mean(x)) / deviation
    for_x = (g * w - mean(g * w) - z * mean(g * w * z)) / deviation
    expected = [z * w + b, for_x, (g * z).sum(others), g.sum(others)]
    check(op, [x, w.ravel(), b.ravel()], g, expected, **options)


def check_layer_norm(rng, shape, **options):
    def op(x, weight, bias):
        return F.layer_norm(x, shape[1], weight, bias)

    check_norm(rng, op, shape, shape, 1, 1, **options)


def check_batch_norm(rng, shape):
    def op(x, weight, bias):
        return F.batch_norm(x, ng.zeros_like(bias), ng.ones_like(bias), weight, bias, True)

    check_norm(rng, op, shape, shape, (0, 2), 1)


def check_group_norm(rng, channels_last):
    def op(x, weight, bias):
        return F.group_norm(x, 3, 1e-5, weight, bias, "NLC" if channels_last else "NCL")

    if channels_last:
        check_norm(rng, op, (5, 37, 6), (5, 37, 3, 2), (1, 3), 2)
    else:
        check_norm(rng, op, (5, 6, 37), (5, 3, 74), 2, 1)


@pytest.mark.parametrize("shape", [(70, 3), (33, 16), (5, 77), (2, 4099)])
def test_softmax_of_rows(device, rng, shape):
    check_softmax(rng, shape, 1)


@pytest.mark.parametrize(
    ("shape", "axis"), [((3, 21, 5), 1), ((2, 9, 1100), 1), ((600, 3), 0), ((140_000,), 0)]
)
def test_softmax_of_columns_and_of_one_long_row(rng, shape, axis):
    check_softmax(rng, shape, axis)


@pytest.mark.parametrize("shape", [(1, 48), (300, 7), (37, 70), (3, 1000)])
def test_layer_norm(device, rng, shape):
    check_layer_norm(rng, shape)


@pytest.mark.parametrize("shape", [(70, 5, 9), (3, 19, 700)])
def test_batch_norm_of_planes(device, rng, shape):
    check_batch_norm(rng, shape)


@pytest.mark.parametrize("shape", [(19, 600, 1), (2100, 17, 1), (768, 3, 1), (700, 2, 200)])
def test_batch_norm_of_columns_and_in_bands(rng, shape):
    check_batch_norm(rng, shape)


@pytest.mark.parametrize("channels_last", [False, True])
def test_group_norm(rng, channels_last):
    check_group_norm(rng, channels_last)


@pytest.mark.parametrize(
    ("batch", "pixels", "groups", "width"),
    [(1, 45, 3, 5), (2, 530, 17, 3), (1, 50, 110, 10), (2, 260, 2, 64), (8, 600, 20, 1)],
)
def test_group_norm_of_strips_of_columns(rng, batch, pixels, groups, width):
    def op(x, weight, bias):
        return F.group_norm(x, groups, 1e-5, weight, bias, "NLC")

    check_norm(rng, op, (batch, pixels, groups * width), (batch, pixels, groups, width), (1, 3), 2)


def test_layer_norm_on_either_route(route, rng):
    check_layer_norm(rng, (37, 70))


@pytest.mark.parametrize("classes", [1, 10, 1001])
def test_cross_entropy_on_either_route(route, rng, classes):
    x, g, labels = 10 * draw(rng, 9, classes), draw(rng, 9), rng.integers(classes, size=9)
    hot, logs = np.eye(classes)[labels], scipy.special.log_softmax(x, 1)
    labels[3], hot[3] = -100, 0
    expected = [-(hot * logs).sum(1), (np.exp(logs) * hot.sum(1)[:, None] - hot) * g[:, None]]
    check(lambda x: F.cross_entropy(x, ng.to_tensor(labels), reduction="none"), [x], g, expected)


def test_a_large_mean_does_not_cancel_the_variance(rng):
    check_layer_norm(rng, (4, 64), shift=4096, tolerance=2e-4)


def test_half_input_takes_float32_parameters(device, rng):
    check_layer_norm(rng, (37, 70), dtype="bfloat16", tolerance=2**-8)


def test_softmax_reaches_the_subnormals_and_passes_nan_on(device):
    nan, inf = np.nan, np.inf
    x = np.array([[0, -100, -inf], [-200, 0, -1e30], [nan, 1, 2], [1, inf, 2], [-inf] * 3])
    with np.errstate(invalid="ignore"):
        terms = np.exp(x - x.max(1, keepdims=True))
    expected = (terms / terms.sum(1, keepdims=True)).astype("float32")
    np.testing.assert_array_equal(F.softmax(ng.to_tensor(x, "float32")).numpy(), expected)


def test_a_row_has_the_same_bits_wherever_it_lies(rng):
    x = ng.to_tensor(rng.normal(size=(150, 77)), "float32")
    for op in (F.softmax, lambda x: F.layer_norm(x, 77)):
        whole = op(x)
        assert op(x[149:]).equal_all(whole[149:])
        assert op(x.T.contiguous().T).equal_all(whole)
