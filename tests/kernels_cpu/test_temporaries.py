"""No buffer that an op makes on its way is much larger than its operands and its result."""

import numpy as np
import pytest

import numbagrad as ng
from kernels_cpu.device import CpuDevice
from numbagrad.backend import memo
from numbagrad.nn import functional as F


@pytest.fixture
def allocations(monkeypatch):
    """Their sizes. A plan holds its allocator, so none is kept from before or for afterwards."""
    sizes, allocate = [], CpuDevice.allocate
    monkeypatch.setattr(
        CpuDevice, "allocate", staticmethod(lambda size: sizes.append(size) or allocate(size))
    )
    memo.forget_all()
    yield sizes
    memo.forget_all()


def linear_weights(old, new):
    places = np.linspace(0, old - 1, new)
    return np.stack([np.interp(places, np.arange(old), unit) for unit in np.eye(old)], 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [((2, 150, 3), (140, 2, 4)), ((150, 2, 3), (2, 140, 4)), ((2, 3, 90), (80, 3, 2))],
)
def test_an_axis_shrinks_before_another_grows(old, new, allocations, rng):
    array, upstream = rng.standard_normal((2, 3, *old)), rng.standard_normal((2, 3, *new))
    x = ng.to_tensor(array, stop_gradient=False)
    found = F.interpolate(x, new, mode="trilinear", align_corners=True, data_format="NCDHW")
    found.backward(ng.to_tensor(upstream))
    assert max(allocations) <= 4 * max(array.nbytes, upstream.nbytes)
    weights = [*map(linear_weights, old, new)]
    result = np.einsum("ncdhw,Dd,Hh,Ww->ncDHW", array, *weights, optimize=True)
    gradient = np.einsum("ncDHW,Dd,Hh,Ww->ncdhw", upstream, *weights, optimize=True)
    np.testing.assert_allclose(found.numpy(), result, atol=1e-11)
    np.testing.assert_allclose(x.grad.numpy(), gradient, atol=1e-11)


@pytest.mark.parametrize("flips", [False, True])
def test_a_product_of_all_pairs_has_no_gradient_for_each_pair(flips, allocations, rng):
    a, b = rng.standard_normal((20, 1, 3, 64)), rng.standard_normal((21, 64, 4))
    upstream = rng.standard_normal((20, 21, 3, 4))
    x, y = (ng.to_tensor(each.mT if flips else each, stop_gradient=False) for each in (a, b))
    ng.matmul(x, y, flips, flips).backward(ng.to_tensor(upstream))
    assert max(allocations) <= b.nbytes
    expected = (upstream @ b.mT).sum(1, keepdims=True), (a.mT @ upstream).sum(0)
    for operand, gradient in zip((x, y), expected, strict=True):
        np.testing.assert_allclose(operand.grad, gradient.mT if flips else gradient, atol=1e-11)
