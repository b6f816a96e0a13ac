"""Each result of a convolution depends on its own terms alone, also by Winograd's method."""

import numpy as np
import pytest

import numbagrad as ng
from kernels_cpu.windows import plan as windows
from numbagrad.dispatch.running import _plans
from numbagrad.nn import functional as F
from tests.ops.windows import conv, conv_transpose, weight_grad

# The sizes of an image, and the taps.
SHAPES = {
    "3x3": ((9, 12), (3, 3)),
    "5x5": ((10, 11), (5, 5)),
    "3": ((21,), (3,)),
    "2x3x3": ((3, 8, 7), (2, 3, 3)),
}
BATCH, CHANNELS = 2, 18
LOWEST = np.finfo("float32").min

every_shape = pytest.mark.parametrize("name", SHAPES)
both_ways = pytest.mark.parametrize("transposed", [False, True], ids=["forward", "transposed"])


@pytest.fixture(autouse=True)
def always_in_tiles(monkeypatch):
    monkeypatch.setattr(windows, "_WINOGRAD_GAIN", 0)
    _plans.clear()
    yield
    _plans.clear()


def operands(rng, name):
    sizes, taps = SHAPES[name]
    shapes = (BATCH, CHANNELS, *sizes), (CHANNELS, CHANNELS, *taps)
    return [rng.normal(size=shape).astype("float32") for shape in shapes]


def ours(x, weight, transposed, bias=None):
    function = getattr(F, f"conv{x.ndim - 2}d{'_transpose' * transposed}")
    bias = None if bias is None else ng.to_tensor(bias)
    return function(ng.to_tensor(x), ng.to_tensor(weight), bias, padding=1).numpy()


def right(x, weight, transposed, bias=None):
    with np.errstate(invalid="ignore"):
        function = conv_transpose if transposed else conv
        return function(x.astype("float64"), weight.astype("float64"), bias, padding=1)


@every_shape
@both_ways
@pytest.mark.parametrize("value", [np.nan, np.inf, -3.4e9, LOWEST])
def test_odd_pixels_change_only_their_own_windows(name, transposed, value, rng):
    x, weight = operands(rng, name)
    weight, bias = np.abs(weight) / 64, weight.ravel()[:CHANNELS]
    usual, odd = ours(x, weight, transposed, bias), np.zeros(x.shape, bool)
    odd[(0, 3, *[slice(1, 3)] * (x.ndim - 2))] = odd[(1, 17, *[-1] * (x.ndim - 2))] = True
    x[odd] = value
    found, reached = ours(x, weight, transposed, bias), right(odd, weight, transposed) != 0
    np.testing.assert_array_equal(found[~reached], usual[~reached])
    slack = 1e-6 * abs(value) if np.isfinite(value) else 0
    expected = right(x, weight, transposed, bias)
    np.testing.assert_allclose(found[reached], expected[reached], rtol=0, atol=slack)


@every_shape
@both_ways
def test_a_window_of_zeros_gives_zero(name, transposed, rng):
    x, weight = operands(rng, name)
    x[..., 1:7] = 0
    empty = right(x, weight, transposed) == 0
    assert empty.any()
    assert not ours(x, weight, transposed)[empty].any()


@every_shape
@both_ways
def test_whole_numbers_stay_exact(name, transposed, rng):
    x, weight = (np.ceil(np.abs(each) * 150) for each in operands(rng, name))
    np.testing.assert_array_equal(ours(x, weight, transposed), right(x, weight, transposed))


@every_shape
@both_ways
@pytest.mark.parametrize("masked", [np.s_[..., -1], np.s_[2:5, 2:5, ..., 1]], ids=["tap", "some"])
def test_a_pixel_under_a_zero_weight_changes_no_bit(name, transposed, masked, rng):
    x, weight = operands(rng, name)
    weight[masked] = 0
    usual, odd = ours(x, weight, transposed), np.zeros(x.shape, bool)
    odd[:, 3, ..., 3::7] = True
    x[odd] = LOWEST
    unreached = right(odd, np.abs(weight), transposed) == 0
    assert right(odd, np.ones_like(weight), transposed)[unreached].any()
    np.testing.assert_array_equal(ours(x, weight, transposed)[unreached], usual[unreached])


def test_the_method_follows_the_weight_from_call_to_call(rng):
    x, weight = operands(rng, "3x3")
    first = ours(x, weight, False)
    ours(np.full_like(x, np.nan), weight, False)
    ours(x, np.ones_like(weight), False)
    np.testing.assert_array_equal(ours(x, weight, False), first)


def weight_grads(x, grad, taps, last=False, **settings):
    """Ours, and the right one."""
    shape = (grad.shape[1], x.shape[1] // settings.get("groups", 1), *taps)
    weight = ng.to_tensor(np.zeros(shape, "float32"), stop_gradient=False)
    image, seed = (ng.to_tensor(np.moveaxis(a, 1, -1 if last else 1)) for a in (x, grad))
    axes = ("L", "HW", "DHW")[len(taps) - 1]
    data_format = f"N{axes}C" if last else f"NC{axes}"
    y = getattr(F, f"conv{len(taps)}d")(image, weight, data_format=data_format, **settings)
    with np.errstate(invalid="ignore"):
        expected = weight_grad(x.astype("float64"), grad.astype("float64"), shape, **settings)
    return ng.grad(y, weight, seed)[0].numpy(), expected


def image_and_grad(rng, name):
    (x, _), (sizes, taps) = operands(rng, name), SHAPES[name]
    counts = np.subtract(sizes, taps) + 1
    return x, rng.normal(size=(BATCH, CHANNELS, *counts)).astype("float32"), taps


@every_shape
@pytest.mark.parametrize("value", [np.nan, np.inf, -3.4e9])
def test_a_pixel_spoils_only_the_gradients_of_taps_that_see_it(name, value, rng):
    x, grad, taps = image_and_grad(rng, name)
    x[(0, 3, *[1] * len(taps))] = value
    found, expected = weight_grads(x, grad, taps)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-4)


@every_shape
def test_a_weight_gradient_of_whole_numbers_is_exact(name, rng):
    x, grad, taps = image_and_grad(rng, name)
    np.testing.assert_array_equal(*weight_grads(np.rint(9 * x), np.rint(9 * grad), taps))


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("channels", [np.s_[:], 20], ids=["many", "few"])
def test_a_tiny_tap_is_summed_from_its_own_terms(channels, last, rng):
    """In some filters the middle column of taps sees only zeros, and the last one tiny values."""
    x, grad = (rng.normal(size=(2, 36, *s)).astype("float32") for s in ((5, 6, 7), (3, 6, 7)))
    x[:, channels] *= [0, 0, 1, 0, 1e-7, 0, 0]
    grad[:, channels] *= [0, 0, 0, 1, 0, 0, 0]
    settings = {"stride": [2, 1, 1], "padding": 1, "groups": 2}
    found, expected = weight_grads(x, grad, (2, 3, 3), last, **settings)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert not found[20, 2, ..., 1].any()
    np.testing.assert_allclose(found[20, 2, ..., 2], expected[20, 2, ..., 2], rtol=0, atol=1e-12)
