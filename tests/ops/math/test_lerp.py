import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numbagrad as ng
from tests.autograd.support import leaf

ACCURATE = "FLAGS_use_accuracy_compatible_kernel"


@pytest.fixture(params=[False, True], ids=["default", "accuracy_compatible"])
def compatible(request):
    before = ng.get_flags(ACCURATE)
    ng.set_flags({ACCURATE: request.param})
    yield request.param
    ng.set_flags(before)


def summed_to(array, shape):
    array = array.sum(tuple(range(array.ndim - len(shape))))
    return array.sum(tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True)


def check_gradients(rng, shapes):
    a, b, w = arrays = [rng.random(shape) for shape in shapes]
    upstream = rng.random(np.broadcast_shapes(*shapes))
    leaves = [leaf(array, "float64") for array in arrays]
    ng.lerp(*leaves).backward(ng.to_tensor(upstream))
    for x, slope, shape in zip(leaves, (1 - w, w, b - a), shapes, strict=True):
        assert_allclose(x.grad.numpy(), summed_to(upstream * slope, shape), 1e-10, strict=True)


def test_shapes_that_differ_only_in_rank_are_summed_over(device, rng):
    check_gradients(rng, [(2,), (3, 2), ()])


@pytest.mark.parametrize(
    "shapes",
    [
        [(3, 2), (2,), (3, 2)],
        [(2, 1), (3,), (1,)],
        [(2,), (2,), (3, 1)],
        [(2, 1, 2, 1, 2, 1, 2, 1), (2, 1, 2, 1, 2, 1, 2), (2, 2)],
    ],
    ids=["smaller y", "outer", "only the weight widens", "rank 8"],
)
def test_each_gradient_is_summed_over_its_broadcast_axes(shapes, compatible, rng):
    check_gradients(rng, shapes)


def test_the_ends_are_exact(device):
    x, y = np.float32([[1e8, 1, np.inf, 3e38], [1, 1e8, 2, -3e38]])
    for weight, end in [(0.0, x), (1.0, y)]:
        assert_array_equal(ng.lerp(ng.to_tensor(x), ng.to_tensor(y), weight).numpy(), end)


def test_a_python_weight_stays_in_float64(device):
    x, y = leaf([1e9]), leaf([0.0])
    result = ng.lerp(x, y, 1 - 1e-9)
    result.backward()
    assert (result.dtype, x.grad.dtype) == (ng.float32, ng.float32)
    assert_allclose([result.item(), x.grad.item(), y.grad.item()], [1, 1e-9, 1], 1e-6)


def test_a_0d_float64_weight_is_neither_rounded_nor_widening(compatible):
    x, weight = leaf([1.0]), leaf(1 - 1e-9, "float64")
    result = ng.lerp(x, ng.to_tensor([4.0]), weight)
    result.backward()
    assert (result.dtype, weight.grad.dtype) == (ng.float32, ng.float64)
    assert_allclose([x.grad.item(), weight.grad.item()], [1e-9, 3], 1e-6)


def test_an_empty_result_gives_zero_gradients(device):
    x, y = leaf(np.ones((0, 2))), leaf([3.0, 5.0])
    ng.lerp(x, y, 0.25).sum().backward()
    assert (x.grad.shape, y.grad.tolist()) == ([0, 2], [0, 0])


def check_roundings(rng, compatible, dtype, one_weight):
    upstream, weights = rng.random((2, 200)).astype(dtype)
    weight = np.float64(0.7) if one_weight else weights.astype("float32")
    if compatible:
        due = [share.astype(dtype) * upstream for share in (1 - weight, weight)]
    else:
        due = [(upstream - weight * upstream).astype(dtype), (weight * upstream).astype(dtype)]
    x, y = (leaf(np.ones(200), dtype) for _ in range(2))
    ng.lerp(x, y, 0.7 if one_weight else ng.to_tensor(weights)).backward(ng.to_tensor(upstream))
    assert_array_equal([x.grad.numpy(), y.grad.numpy()], due, strict=True)


@pytest.mark.parametrize("one_weight", [True, False])
def test_the_flag_selects_the_roundings_in_float16(device, compatible, one_weight, rng):
    check_roundings(rng, compatible, "float16", one_weight)


@pytest.mark.parametrize("one_weight", [True, False])
def test_the_flag_selects_the_roundings_in_float32(compatible, one_weight, rng):
    check_roundings(rng, compatible, "float32", one_weight)


def test_a_complex_weight_makes_a_complex_result():
    x = leaf([1.0])
    result = ng.lerp(x, ng.to_tensor([3.0]), 0.25 + 1j)
    result.real().backward()
    assert (result.dtype, result.item(), x.grad.item()) == (ng.complex64, 1.5 + 2j, 0.75)
