"""The convolution and pooling layers, and the corners of their functions."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.nn import functional as F
from tests.ops import windows


def test_parameters_have_paddles_names_shapes_and_spread():
    layer = nn.Conv2D(32, 64, [3, 5], groups=2)
    assert {name: p.shape for name, p in layer.named_parameters()} == {
        "weight": [64, 16, 3, 5],
        "bias": [64],
    }
    assert layer.weight.numpy().std() == pytest.approx((2 / (32 * 15)) ** 0.5, rel=0.05)
    assert not layer.bias.numpy().any()
    assert nn.Conv3DTranspose(4, 6, 2, groups=2).weight.shape == [4, 3, 2, 2, 2]
    assert nn.Conv1d(1, 1, 1, bias=False).bias is None
    assert repr(layer) == "Conv2D(32, 64, kernel_size=[3, 5], groups=2, data_format=NCHW)"


@pytest.mark.parametrize(
    ("mode", "numpy_mode"), [("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")]
)
def test_padding_modes(mode, numpy_mode, rng):
    layer = nn.Conv2D(2, 3, 3, padding=[1, 2], padding_mode=mode, data_format="NHWC")
    x = rng.normal(size=(1, 4, 5, 2)).astype("float32")
    padded = np.pad(x, [(0, 0), (1, 1), (2, 2), (0, 0)], numpy_mode)
    expected = windows.conv(padded, layer.weight.numpy(), data_format="NHWC")
    np.testing.assert_allclose(layer(ng.to_tensor(x)).numpy(), expected, atol=1e-5)


def test_a_transposed_layer_takes_an_output_size():
    layer, x = nn.Conv1DTranspose(2, 4, 3, 3, 0, 1, 2), ng.ones([1, 2, 2])
    assert (layer(x).shape, layer(x, output_size=8).shape) == ([1, 4, 7], [1, 4, 8])


@pytest.mark.parametrize(
    "settings", [{"groups": 2}, {"stride": 0}, {"padding": "SAME", "padding_mode": "reflect"}]
)
def test_a_layer_refuses_bad_settings_at_once(settings):
    with pytest.raises(ValueError, match=r"^Conv2D: "):
        nn.Conv2D(3, 4, 3, **settings)


def test_same_padding_warns_that_it_drops_the_dilation():
    x, weight = ng.rand([1, 1, 11]), ng.rand([1, 1, 3])
    with pytest.warns(UserWarning, match="dilation") as caught:
        y = F.conv1d(x, weight, padding="same", dilation=2)
    assert caught[0].filename == __file__
    assert y.tolist() == F.conv1d(x, weight, padding=1).tolist()


def test_pooling_layers_invert_one_another():
    x = ng.arange(16, dtype="float32").reshape([1, 1, 4, 4])
    restored = nn.MaxUnPool2D(2)(*nn.MaxPool2D(2, return_mask=True)(x))
    assert restored[0, 0, 1::2].tolist() == [[0, 5, 0, 7], [0, 13, 0, 15]]
    assert nn.Fold(4, 2, 1, 0, 2)(nn.Unfold(2, 1, 0, 2)(x)).tolist() == x.tolist()


def test_the_first_maximum_or_nan_wins(device):
    x = ng.to_tensor([[[1, 1, 0, np.nan, np.nan, 2, -np.inf, -np.inf, -np.inf]]], "float32")
    x.stop_gradient = False
    y, mask = F.max_pool1d(x, 3, return_mask=True)
    y.backward()
    np.testing.assert_array_equal(y.numpy(), [[[1, np.nan, -np.inf]]])
    assert mask.tolist() == [[[0, 3, 6]]]
    assert x.grad.tolist() == [[[1, 0, 0, 1, 0, 0, 1, 0, 0]]]


def test_ceil_mode_adds_only_a_window_that_holds_a_pixel():
    x, settings = ng.to_tensor([[[1.0, 2, 3, 4, 5]]]), {"padding": 1, "ceil_mode": True}
    assert F.max_pool1d(x, 2, **settings).tolist() == [[[1, 3, 5]]]
    assert F.avg_pool1d(x, 2, **settings).tolist() == [[[1, 2.5, 4.5]]]
    assert F.max_pool1d(x, 2, ceil_mode=True).tolist() == [[[2, 4, 5]]]
    assert F.max_pool1d(x, 1, 3, ceil_mode=True).tolist() == [[[1, 4]]]


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_lp_pool_neither_overflows_nor_underflows(scale):
    x = ng.to_tensor([[[3 * scale, 4 * scale]]], stop_gradient=False)
    y = F.lp_pool1d(x, 2, 2)
    y.backward()
    np.testing.assert_allclose([y.item() / scale, *x.grad.flatten().tolist()], [5, 0.6, 0.8], 1e-6)


def test_a_window_of_padding_alone():
    x = ng.to_tensor([[[1.0, 2, 3, 4, 5]]])
    y, mask = F.max_pool1d(x, 2, padding=[1, 2], return_mask=True)
    assert y.tolist() == [[[1, 3, 5, np.finfo("float32").min]]]
    assert mask.tolist() == [[[0, 2, 4, -1]]]
    assert F.avg_pool1d(x, 2, padding=[1, 2]).tolist() == [[[1, 2.5, 4.5, 0]]]


def test_an_image_without_pixels_has_no_maxima():
    assert [x.shape for x in F.max_pool1d(ng.zeros([1, 2, 0]), 2, return_mask=True)] == [
        [1, 2, 0]
    ] * 2


def test_the_norm_of_zeros_has_a_finite_gradient():
    x = ng.to_tensor([[[0.0, 0, 3, 4]]], stop_gradient=False)
    F.lp_pool1d(x, 2, 2).backward()
    np.testing.assert_allclose(x.grad.numpy(), [[[0, 0, 0.6, 0.8]]], rtol=1e-6)


def test_fractional_pooling_draws_its_shift_from_the_seeded_generator():
    x = ng.rand([1, 1, 23, 23])

    def masks():
        ng.seed(1)
        return [F.fractional_max_pool2d(x, 9, return_mask=True)[1].tolist() for _ in range(4)]

    first = masks()
    assert first == masks()
    assert any(mask != first[0] for mask in first)
