"""Values and gradients for inputs that are very large, very small, far from zero or infinite."""

import math

import numpy as np
import pytest
import scipy.linalg
import scipy.spatial
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import numbagrad as ng
from numbagrad import linalg, nn
from numbagrad.nn import functional as F
from numbagrad.primitives import distances

inf, nan = math.inf, math.nan
SCALES = [
    ("float32", 2.0**-100),
    ("float32", 2.0**100),
    ("float64", 2.0**-700),
    ("float64", 2.0**700),
]
X = np.array([[3.0, -4, 1], [0.5, 2, -1.25]])
Y = np.array([[1.0, 0.5, -2], [4, -1, 0.75]])


def leaf(values, dtype="float32"):
    return ng.to_tensor(np.asarray(values, dtype), stop_gradient=False)


def value_and_gradient(function, values, dtype="float32", upstream=1.0):
    x = leaf(values, dtype)
    result = function(x)
    result.backward(ng.to_tensor(np.broadcast_to(upstream, result.shape).astype(dtype)))
    return result.numpy().astype("float64"), x.grad.numpy().astype("float64")


def slopes(function, x, upstream=1.0, step=1e-6):
    nudges = step * np.eye(x.size).reshape(-1, *x.shape)
    rises = [((function(x + each) - function(x - each)) * upstream).sum() for each in nudges]
    return np.reshape(rises, x.shape) / (2 * step)


def unit(x):
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def other(x, scale):
    return ng.to_tensor(Y * scale, x.dtype)


def left_projector(x, svd):
    return svd(x)[0][:, 0] ** 2


# An op of x and the scale; its reference; and the power of the scale by which its result grows.
HOMOGENEOUS = {
    "norm": (lambda x, s: x.norm(axis=1), lambda x: np.linalg.norm(x, axis=1), 1),
    "order 50": (lambda x, s: x.norm(50, 1), lambda x: np.linalg.norm(x, 50, 1), 1),
    "order -3": (lambda x, s: x.norm(-3, 1), lambda x: np.linalg.norm(x, -3, 1), 1),
    "dist": (lambda x, s: x.dist(other(x, s)), lambda x: np.linalg.norm(x - Y), 1),
    "cdist": (
        lambda x, s: ng.cdist(x, other(x, s), 2, "use_mm_for_euclid_dist"),
        lambda x: scipy.spatial.distance.cdist(x, Y),
        1,
    ),
    "normalize": (lambda x, s: F.normalize(x, epsilon=0), unit, 0),
    "renorm": (lambda x, s: x.renorm(2, 0, s), unit, 1),
    "cosine": (
        lambda x, s: F.cosine_similarity(x, other(x, s), eps=0),
        lambda x: (unit(x) * unit(Y)).sum(1),
        0,
    ),
    "std": (lambda x, s: x.std(1), lambda x: x.std(1, ddof=1), 1),
    "corrcoef": (lambda x, s: linalg.corrcoef(x), np.corrcoef, 0),
    "svd": (
        lambda x, s: left_projector(x, linalg.svd),
        lambda x: left_projector(x, scipy.linalg.svd),
        0,
    ),
    "layer_norm": (
        lambda x, s: F.layer_norm(x, 3, epsilon=0),
        lambda x: unit(x - x.mean(1, keepdims=True)) * 3**0.5,
        0,
    ),
    "rms_norm": (lambda x, s: F.rms_norm(x, 3, eps=0)[0], lambda x: unit(x) * 3**0.5, 0),
}


@pytest.mark.parametrize(("dtype", "scale"), SCALES)
@pytest.mark.parametrize("name", HOMOGENEOUS)
def test_scaling_the_input_only_scales_the_result(name, dtype, scale, rng):
    op, reference, degree = HOMOGENEOUS[name]
    expected = reference(X)
    upstream = rng.uniform(0.5, 2, np.shape(expected))
    value, gradient = value_and_gradient(lambda x: op(x, scale), X * scale, dtype, upstream)
    assert_allclose(value / scale**degree, expected, rtol=1e-5)
    assert_allclose(gradient * scale ** (1 - degree), slopes(reference, X, upstream), atol=1e-5)


def test_a_vector_too_long_for_float32_has_a_direction():
    assert_allclose(F.normalize(ng.full([2, 3], 3e38)), np.full((2, 3), 3**-0.5), rtol=1e-6)


def test_ties_share_the_gradient_of_a_norm_of_very_high_order():
    value, gradient = value_and_gradient(lambda x: x.norm(1e9, 1), [[7, -7, 1], [0, 0, 0]])
    assert_allclose(value, [7, 0])
    assert_allclose(gradient, [[0.5, -0.5, 0], [0, 0, 0]], rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("p", [2, 3, 0.5])
def test_norms_pass_on_infinity_and_nan(p, dtype):
    assert_array_equal(leaf([[1, inf, 2], [1, nan, inf]], dtype).norm(p, 1).detach(), [inf, nan])


def test_weight_norm_of_huge_weights():
    layer = nn.Linear(2, 3)
    layer.weight.set_value((X * 1e25).astype("float32"))
    assert_allclose(nn.utils.weight_norm(layer).weight.detach(), X * 1e25, rtol=1e-6)


def test_the_determinant_has_a_gradient_where_it_overflows():
    _, gradient = value_and_gradient(linalg.det, np.array([[3, 1], [2, 4]]) * 1e25)
    assert_allclose(gradient, np.array([[4, -2], [-1, 3]]) * 1e25, rtol=1e-5)


@pytest.mark.parametrize(("dtype", "value"), [("float32", 3.3), ("float64", 1e300 / 3)])
def test_equal_values_have_no_spread(dtype, value):
    for op in (ng.std, ng.var):
        found, gradient = value_and_gradient(lambda x: op(x, 1), np.full((2, 3), value), dtype)  # noqa: B023
        assert_array_equal([*found, *gradient.flat], 0)


def test_spreads_of_values_far_from_zero():
    x = ng.to_tensor(np.float32(X + 2**21))
    assert_allclose(x.var(1), X.var(1, ddof=1), rtol=1e-6)
    assert_allclose(linalg.cov(x), np.cov(X), rtol=1e-6)


# Distances


@pytest.mark.parametrize("offset", [0, 1e6])
def test_cdist_by_matmul_is_exact_for_close_points(offset, rng):
    points = np.float32(rng.normal(size=(2, 30, 3)) + offset)
    points[:, 1] = np.nextafter(points[:, 0], np.float32(inf))
    value, gradient = value_and_gradient(lambda x: ng.cdist(x, ng.to_tensor(points[0])), points)
    gaps = points[:, :, None].astype("float64") - points[0]
    expected = np.linalg.norm(gaps, axis=-1, keepdims=True)
    assert_allclose(value, expected[..., 0], rtol=1e-6)
    assert_allclose(gradient, (gaps / np.where(expected, expected, 1)).sum(2), atol=1e-5)


@pytest.mark.parametrize("p", [1, 2, 3, inf])
def test_cdist_goes_through_tiles(p, rng, monkeypatch):
    tiles, take = [], distances._gaps
    monkeypatch.setattr(distances, "_TILE", 40)
    monkeypatch.setattr(distances, "_gaps", lambda *args: tiles.append(take(*args)) or tiles[-1])
    a, b, upstream = (rng.normal(size=shape) for shape in [(2, 7, 3), (5, 3), (2, 7, 5)])
    x, y = leaf(a, "float64"), leaf(b, "float64")
    result = ng.cdist(x, y, p)
    result.backward(ng.to_tensor(upstream))

    def reference(a, b):
        return np.linalg.norm(a[:, :, None] - b, p, -1)

    assert_allclose(result.detach(), reference(a, b))
    assert_allclose(x.grad, slopes(lambda a: reference(a, b), a, upstream), atol=1e-7)
    assert_allclose(y.grad, slopes(lambda b: reference(a, b), b, upstream), atol=1e-7)
    assert max(tile.size for tile in tiles) <= 40


# Standardising


def batch_norm(x):
    return F.batch_norm(x, ng.zeros([4]), ng.ones([4]), training=True, epsilon=1e-12)


STANDARDISERS = {
    "layer": (lambda x: F.layer_norm(x, 75, epsilon=1e-12), (2,)),
    "group": (lambda x: F.group_norm(x, 1, 1e-12), (1, 2)),
    "instance": (lambda x: F.instance_norm(x, eps=1e-12), (2,)),
    "batch": (batch_norm, (0, 2)),
}


@pytest.mark.parametrize("name", STANDARDISERS)
def test_equal_values_are_standardised_to_zero(name):
    for value in 3.3, -1e7 / 3, 1e30, float(np.finfo("float32").min):
        assert_array_equal(STANDARDISERS[name][0](ng.full([3, 4, 75], value)), 0)


@pytest.mark.parametrize("name", STANDARDISERS)
def test_standardising_values_far_from_zero(name, rng):
    op, axes = STANDARDISERS[name]
    values, upstream = np.float32(1e6 + rng.normal(size=(3, 4, 75))), rng.normal(size=(3, 4, 75))
    centred = values - values.mean(axes, "float64", keepdims=True)
    deviation = centred.std(axes, keepdims=True)
    standard = centred / deviation
    along = (upstream * standard).mean(axes, keepdims=True)
    expected = (upstream - upstream.mean(axes, keepdims=True) - standard * along) / deviation
    value, gradient = value_and_gradient(op, values, upstream=upstream)
    assert_allclose(value, standard, atol=1e-5)
    assert_allclose(gradient, expected, atol=1e-5)
    x = leaf(values)
    (recorded,) = ng.grad(op(x), x, ng.to_tensor(np.float32(upstream)), create_graph=True)
    assert_allclose(recorded.detach(), expected, atol=1e-5)


# Sums of exponentials


def test_logsumexp_at_infinities():
    rows = [[-inf, -inf, -inf], [-inf, 1e30, 1e30], [inf, 0, inf]]
    value, gradient = value_and_gradient(lambda x: x.logsumexp(1), rows)
    assert_allclose(value, [-inf, 1e30, inf], rtol=1e-6)
    assert_array_equal(gradient, [[0, 0, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]])


@pytest.mark.parametrize("offset", [0, -1e6, 1e30])
def test_the_gradient_of_logcumsumexp_is_a_sum_of_softmaxes(offset):
    values, upstream = np.float32(np.array([-inf, -inf, 1, 0, -inf, 2]) + offset), np.arange(6.0)
    _, gradient = value_and_gradient(ng.logcumsumexp, values, upstream=upstream)
    expected = np.zeros(6)
    for last in range(2, 6):
        expected[: last + 1] += last * scipy.special.softmax(np.float64(values[: last + 1]))
    assert_allclose(gradient, expected, rtol=1e-6)


def test_a_nan_in_an_ignored_row_reaches_no_derivative():
    x, weight = leaf([[nan, inf], [1, 2]]), leaf([1, 2])
    loss = F.cross_entropy(x, ng.to_tensor([0, 1]), weight, ignore_index=0, reduction="sum")
    for_x, for_weight = ng.grad(loss, [x, weight], create_graph=True)
    (second,) = ng.grad(for_x[1, 0], x)
    miss = scipy.special.expit(-1)
    assert_allclose(for_weight.detach(), [0, -math.log1p(-miss)], rtol=1e-6)
    assert_allclose(second, 2 * miss * (1 - miss) * np.array([[0, 0], [1, -1]]), rtol=1e-6)


# Cut-offs


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
def test_rounding_adds_no_rank(dtype, rng):
    exact = rng.normal(size=(40, 2)) @ rng.normal(size=(2, 30))
    x = ng.to_tensor(exact, dtype)
    assert linalg.matrix_rank(x).item() == linalg.lstsq(x, x)[2].item() == 2
    assert_allclose(linalg.pinv(x), scipy.linalg.pinv(exact, rtol=1e-9), atol=1e-3)


@pytest.mark.parametrize("driver", ["gels", "gelsy", "gelsd"])
def test_a_long_series_keeps_its_intercept(driver):
    design = np.stack([np.ones(50_000), np.arange(50_000)], 1)
    x, y = (ng.to_tensor(each, "float32") for each in (design, design @ [[7], [0.25]]))
    assert linalg.matrix_rank(x).item() == 2
    assert_allclose(linalg.lstsq(x, y, driver=driver)[0], [[7], [0.25]], rtol=1e-6)


def test_gels_drops_no_small_singular_value():
    x, y = ng.to_tensor([[1, 0], [0, 1e-9]]), ng.ones([2, 1])
    assert_allclose(linalg.lstsq(x, y, 0.1, "gels")[0], [[1], [1e9]], rtol=1e-6)
    assert_allclose(linalg.lstsq(x, y)[0], [[1], [0]])


# Edges and lengths


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_value_on_an_edge_falls_in_the_bin_that_starts_there(dtype):
    edges = ng.histogram_bin_edges(ng.zeros([1], dtype), 37, 0.1, 0.3)
    assert_allclose(edges, np.linspace(0.1, 0.3, 38), rtol=1e-7)
    assert ng.histogram(edges, 37, 0.1, 0.3).tolist() == [1] * 36 + [2]
    just_below = ng.to_tensor(np.nextafter(edges.numpy(), np.zeros((), dtype)))
    assert ng.histogram(just_below, 37, 0.1, 0.3).tolist() == [1] * 37


@pytest.mark.parametrize(("dtype", "large"), [("float32", 3e38), ("float64", 1.5e308)])
def test_histograms_of_large_values(dtype, large):
    spread, equal = ng.to_tensor([-large, 0, large], dtype), ng.full([3], large / 7, dtype)
    assert spread.histogram(3).tolist() == [1, 1, 1]
    assert equal.histogram(5).tolist() == [0, 0, 3, 0, 0]
    assert (ng.histogram_bin_edges(equal, 5).diff() > 0).all()
    assert ng.histogramdd(equal[:, None], 5)[0].tolist() == [0, 0, 3, 0, 0]


def test_histograms_of_a_range_that_float32_cannot_divide():
    assert ng.to_tensor([1e8, 1e8 + 8]).histogram(4).tolist() == [1, 0, 0, 1]
    assert ng.histogramdd(ng.arange(4)[:, None] + 2**30, 2)[0].tolist() == [2, 2]


def test_istft_fills_its_length_with_zeros(rng):
    x = rng.normal(size=(2, 23))
    restored = ng.signal.istft(ng.signal.stft(ng.to_tensor(x), 8, 6), 8, 6, length=25)
    assert_allclose(restored, np.pad(x[:, :22], [(0, 0), (0, 3)]), atol=1e-12)


def test_the_mean_of_bools_is_their_share():
    assert ng.to_tensor([[True, False, True, True]]).mean(1).tolist() == [0.75]


@pytest.mark.parametrize(
    "outer", [ng.outer, lambda x, y: ng.einsum("i,j->ij", x, y), lambda x, y: ng.tensordot(x, y, 0)]
)
def test_autocast_rounds_no_outer_product(outer):
    steps, rates = np.float32([257, 1999]), np.float32([1, 0.5623413])
    with ng.amp.auto_cast(dtype="bfloat16"):
        angles = outer(ng.to_tensor(steps), ng.to_tensor(rates))
    assert_array_equal(angles, np.outer(steps, rates))
