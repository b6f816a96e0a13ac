"""The CPU's convolution and pooling, at sizes that take several blocks, chunks and vectors."""

import numpy as np
import pytest

import numbagrad as ng
from kernels_cpu.windows import blocks as window_blocks, jobs as window_jobs, plan as windows
from numbagrad.backend import memo
from numbagrad.nn import functional as F
from tests.ops.windows import (
    CONVOLUTIONS,
    POOLINGS,
    check_convolution,
    check_max_pool,
    conv_transpose,
)

TILED = {
    "3x3": ((9, 33, 13, 18), (50, 33, 3, 3), {"padding": 1}),
    "3x3 deep": ((16, 150, 8, 8), (70, 150, 3, 3), {"padding": [2, 0, 0, 1]}),
    "5x5 last": ((4, 15, 16, 32), (64, 32, 5, 5), {"padding": 2, "data_format": "NHWC"}),
    "3-D": ((2, 32, 9, 12, 16), (32, 32, 2, 3, 3), {"padding": 1, "stride": [2, 1, 1]}),
    "1-D groups": ((16, 128, 200), (256, 64, 5), {"groups": 2}),
}


@pytest.fixture
def methods(monkeypatch):
    """Whether each convolution that is planned from now on takes Winograd's method."""
    found, in_tiles = [], windows._in_tiles

    def spy(*args):
        cut = in_tiles(*args)
        found.append(cut is not None)
        return cut

    monkeypatch.setattr(windows, "_in_tiles", spy)
    memo.forget_all()
    return found


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_direct_convolution(name, rng):
    check_convolution(rng, *CONVOLUTIONS[name])


@pytest.mark.parametrize("name", TILED)
def test_winograd_convolution(name, rng, methods):
    check_convolution(rng, *TILED[name])
    assert methods == [True] * (2 if 5 in TILED[name][1][2:] else 3)


@pytest.mark.parametrize("settings", [{"stride": 2}, {"stride": 3}, {"dilation": 2}], ids=str)
def test_windows_with_gaps_are_convolved_directly(settings, rng, methods):
    check_convolution(rng, (4, 32, 24, 24), (32, 32, 3, 3), settings)
    assert methods == [False] * 3


def test_float64_is_never_approximated(rng, methods):
    check_convolution(rng, *TILED["3x3"], dtype="float64", tolerance=1e-13)
    assert methods == [False] * 3


@pytest.mark.parametrize(
    "name", ["depthwise strided", "depthwise 5x5", "depthwise last, long rows"]
)
def test_depthwise_convolution_in_float64(name, rng):
    check_convolution(rng, *CONVOLUTIONS[name], dtype="float64", tolerance=1e-13)


@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
@pytest.mark.parametrize("stride", [1, 2])
def test_a_nan_stays_in_its_own_channel(data_format, stride):
    """Vectors run past the ends of rows, and overlap at the ends of pixels."""
    last = data_format == "NHWC"
    odd = np.arange(19) % 2 == 1
    values = np.ones((2, 19, 3, 35)) * np.where(odd, np.nan, 1)[:, None, None]
    x = ng.to_tensor(np.moveaxis(values, 1, 3 if last else 1), "float32", stop_gradient=False)
    weight = ng.to_tensor(np.ones((19, 1, 3, 3)), "float32", stop_gradient=False)
    y = F.conv2d(x, weight, None, stride, 1, 1, 19, data_format)
    for result in (y, *ng.grad(y, [x, weight], y)):
        axis = 0 if result.shape == weight.shape else 3 if last else 1
        assert (np.isnan(np.moveaxis(result.numpy(), axis, -1)) == odd).all()


@pytest.mark.parametrize("name", POOLINGS)
def test_max_pool(name, rng):
    check_max_pool(rng, *POOLINGS[name])


def test_small_scratch_changes_only_rounding(rng, monkeypatch):
    monkeypatch.setattr(window_blocks, "_MOST_VECTORS", 300)  # no other test has these shapes
    check_convolution(rng, (3, 37, 9, 23), (41, 37, 2, 3), {"stride": [1, 2], "padding": 3})


def test_a_window_too_large_for_scratch_takes_the_composite(rng):
    check_convolution(rng, (1, 2, 210, 205), (2, 2, 2, 2), {"dilation": 200})


def test_the_shape_of_the_register_tile_changes_no_bit(monkeypatch):
    x, weight = ng.randn([2, 40, 9, 11]), ng.randn([150, 40, 2, 3])
    x.stop_gradient = weight.stop_gradient = False

    def bits():
        memo.forget_all()
        y = F.conv2d(x, weight)
        return [z.numpy() for z in (y, *ng.grad(y, [x, weight], y))]

    usual = bits()
    monkeypatch.setattr(window_jobs, "_tile_shapes", lambda kind: ((3, 1),))
    for narrow, expected in zip(bits(), usual, strict=True):
        np.testing.assert_array_equal(narrow, expected)


def three_forms(x, weight, bias, grad, settings):
    x, weight = (each.detach().requires_grad_() for each in (x, weight))
    y = getattr(F, f"conv{x.ndim - 2}d")(x, weight, bias, **settings)
    return [y, *ng.grad(y, [x, weight], grad(y))]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        (name, "bfloat16")
        for name in CONVOLUTIONS
        if name not in ("depthwise narrow", "depthwise 1-D")
    ]
    + [pytest.param(name, "float16", marks=pytest.mark.full) for name in CONVOLUTIONS],
)
def test_half_types_round_exact_sums_once(name, dtype):
    """On small whole numbers, whose sums are exact in any order."""
    image, weight, settings = CONVOLUTIONS[name]
    operands = [ng.randint(-4, 5, shape) for shape in (image, weight, weight[:1])]

    def grad(y):
        return (ng.arange(y.size) % 7 - 3).reshape(y.shape).astype(y.dtype)

    found, wide = (
        three_forms(*(x.astype(t) for x in operands), grad, settings) for t in (dtype, "float32")
    )
    for half, right in zip(found, wide, strict=True):
        assert half.equal_all(right.astype(dtype))


@pytest.mark.parametrize(
    "scales", [(1, 1, 1), (2.0**-64, 2.0**-64, 2.0**-64), (2.0**-128, 64, 64), (64, 2.0**-128, 64)]
)
def test_bfloat16_has_the_same_bits_without_the_instruction_for_pairs(scales, monkeypatch):
    shapes = [3, 37, 6, 7], [21, 37, 3, 3], [3, 21, 4, 5]
    x, weight, grad = (
        (ng.randn(s) * scale).astype("bfloat16") for s, scale in zip(shapes, scales, strict=True)
    )
    memo.forget_all()
    usual = three_forms(x, weight, None, lambda y: grad, {})
    monkeypatch.setattr(window_jobs, "multiplies_pairs", lambda dtype: False)
    memo.forget_all()
    for found, expected in zip(
        usual, three_forms(x, weight, None, lambda y: grad, {}), strict=True
    ):
        assert found.astype("bool").any()
        assert found.equal_all(expected)


def test_an_odd_channel_has_no_partner_that_could_turn_inf_into_nan():
    x = ng.full([1, 3, 4, 20], float("inf"), "bfloat16")
    assert F.conv2d(x, ng.ones([2, 3, 1, 1], "bfloat16")).isinf().all()


@pytest.mark.parametrize("rows", [1, 5])
def test_a_transpose_of_one_window_adds_each_channel_its_own_bias(rows, rng):
    x, weight, bias = (rng.normal(size=shape) for shape in ([2, 4, rows, 1], [4, 2, 2, 7], [2]))
    found = F.conv2d_transpose(*(ng.to_tensor(each, "float32") for each in (x, weight, bias)))
    np.testing.assert_allclose(found.numpy(), conv_transpose(x, weight, bias), atol=1e-5)
