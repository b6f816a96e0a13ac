"""Windows that are wide, or span an axis: their values, and what they cost."""

import math

import numpy as np
import pytest

import numbagrad as ng
from kernels_cpu.runtime.memory import pool
from kernels_cpu.windows import plan as cpu_windows
from numbagrad.dispatch.running import _plans
from numbagrad.nn import functional as F
from numbagrad.primitives.nn import patches, pooling as pooling_ops
from tests.ops.windows import CONVOLUTIONS, POOLINGS, avg_pool, check_convolution, check_max_pool


@pytest.fixture
def cpu():
    """The device, which plans everything anew in this test and after it."""
    _plans.clear()
    yield ng.empty([0])._layout.device
    _plans.clear()


@pytest.fixture
def unfused(cpu, monkeypatch):
    """As a back end without fused kernels, with pieces so small that there are several."""
    for name in ("plan_convolution", "plan_max_pool", "plan_max_pool_grad"):
        monkeypatch.setattr(type(cpu), name, lambda *args: None)
    monkeypatch.setattr(patches, "_PIECE", 5000)


@pytest.fixture
def allocations(cpu, monkeypatch):
    """The bytes of each buffer that is taken from the pool."""
    sizes, take = [], pool.take
    monkeypatch.setattr(pool, "take", lambda nbytes: sizes.append(nbytes) or take(nbytes))
    return sizes


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolution_in_pieces(name, rng, unfused):
    check_convolution(rng, *CONVOLUTIONS[name])


@pytest.mark.parametrize("name", POOLINGS)
def test_max_pool_in_pieces(name, rng, unfused):
    check_max_pool(rng, *POOLINGS[name])


WIDE = {
    "conv1d": lambda x: F.conv1d(x.reshape([1, 1, -1]), x[0, :, :5].reshape([1, 1, -1])),
    "conv2d": lambda x: F.conv2d(x, x[..., :21, :21], padding=10),
    "max_pool1d": lambda x: F.max_pool1d(x.reshape([1, 1, -1]), 301, 1),
    "max_pool2d": lambda x: F.max_pool2d(x, 21, 1, 10),
    "max_pool3d": lambda x: F.max_pool3d(x.reshape([1, 1, 16, 12, 12]), 7, 1, 3),
    "avg_pool2d": lambda x: F.avg_pool2d(x, 21, 1, 10),
    "fractional": lambda x: F.fractional_max_pool2d(x, 25, 21),
}


@pytest.mark.parametrize("name", WIDE)
def test_the_image_is_not_copied_for_each_tap(name, unfused, allocations):
    x = ng.randn([1, 1, 48, 48])
    x.stop_gradient = False
    (grad,) = ng.grad(WIDE[name](x).square().sum(), x, create_graph=True)
    grad.sum().backward()
    assert 0 < max(allocations) <= 4 * x.size * 4


SPANNING = {
    "sentences": ((3, 1, 12, 50), (20, 1, 5, 50), {"padding": [4, 0]}),
    "whole image": ((5, 18, 4, 4), (40, 18, 4, 4), {}),
    "last": ((2, 9, 30, 4), (24, 2, 3, 29), {"groups": 2, "data_format": "NHWC"}),
    "1-D": ((2, 1, 300), (1, 1, 290), {}),
}


@pytest.mark.parametrize("name", SPANNING)
def test_a_spanning_window_is_not_slid_over_every_pixel(name, rng, cpu, monkeypatch):
    terms, problem_of = [], cpu_windows.problem_of

    def spy(*args):
        problem = problem_of(*args)
        terms.append(math.prod(walk.cells * walk.taps for walk in problem.walks))
        return problem

    monkeypatch.setattr(cpu_windows, "problem_of", spy)
    check_convolution(rng, *SPANNING[name])
    assert max(terms) == terms[0]  # that of the forward pass


SEPARABLE = {
    "2-D": ((2, 3, 17, 19), [11, 9], {"stride": 1, "padding": [5, 3]}),
    "last": ((2, 30, 31, 3), 19, {"stride": [1, 2], "padding": 9, "data_format": "NHWC"}),
    "3-D": ((1, 2, 7, 8, 9), 5, {"stride": 1, "padding": 2}),
}


@pytest.mark.parametrize("name", SEPARABLE)
def test_wide_pooling_goes_axis_by_axis(name, rng, device, monkeypatch):
    image, taps, settings = SEPARABLE[name]
    counts, passes = [], pooling_ops._passes
    monkeypatch.setattr(
        pooling_ops, "_passes", lambda w: counts.append(len(passes(w))) or passes(w)
    )
    check_max_pool(rng, image, taps, settings)
    x = rng.normal(size=image).astype("float32")
    means = getattr(F, f"avg_pool{x.ndim - 2}d")(ng.to_tensor(x), taps, **settings)
    np.testing.assert_allclose(means.numpy(), avg_pool(x, taps, **settings), atol=1e-6)
    assert counts == [x.ndim - 2] * 2


def test_max_pool_over_a_whole_axis(rng):
    check_max_pool(rng, (2, 3, 40, 2), [40, 1], {"stride": 1})


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
@pytest.mark.parametrize("taps", [3, 11])
def test_the_gradient_of_minus_infinity_follows_the_mask(taps, data_format, create_graph, device):
    x = ng.full([1, 16, 16, 16], -math.inf)
    x[0, 5, 5, 5] = 0
    x.stop_gradient = False
    y, mask = F.max_pool2d(x, taps, 1, taps // 2, True, data_format=data_format)
    (grad,) = ng.grad(y.sum(), x, create_graph=create_graph)
    mask, grad = (np.moveaxis(a.numpy(), data_format.index("C"), 0) for a in (mask, grad))
    counts = [np.bincount(plane.ravel(), minlength=256) for plane in mask]
    np.testing.assert_array_equal(grad.reshape(16, 256), counts)
