"""The special functions over their whole domains, against mpmath and at special values."""

import mpmath
import numpy as np
import pytest
from scipy import special

import numbagrad as ng

SIZES = np.concatenate([np.geomspace(1e-12, 600, 40), np.linspace(0.31, 26.3, 60), [1 + 1e-9]])
BOTH_SIGNS = np.concatenate([SIZES, -SIZES[SIZES < 599]])
CHANCES = np.concatenate([np.geomspace(1e-300, 0.1, 20), 1 - np.geomspace(2e-16, 0.95, 80)])


def relative_error(found, exact, *inputs, floor=0):
    with mpmath.workprec(150):
        due = [exact(*map(mpmath.mpf, point)) for point in zip(*inputs, strict=True)]
        pairs = zip(found.tolist(), due, strict=True)
        return max(float(abs(value - right) / max(abs(right), floor)) for value, right in pairs)


@pytest.mark.parametrize(
    ("op", "exact", "points", "floor"),
    [
        (ng.lgamma, mpmath.loggamma, SIZES, 0),
        (ng.lgamma, lambda x: mpmath.loggamma(x).real, BOTH_SIGNS, 1),
        (ng.digamma, mpmath.digamma, BOTH_SIGNS, 1),
        (lambda x: ng.polygamma(x, 1), lambda x: mpmath.psi(1, x), BOTH_SIGNS, 0),
        (lambda x: ng.polygamma(x, 2), lambda x: mpmath.psi(2, x), BOTH_SIGNS, 0),
        (ng.erfinv, mpmath.erfinv, CHANCES, 0),
        (ng.i0, lambda x: mpmath.besseli(0, x), BOTH_SIGNS, 0),
        (ng.i1e, lambda x: mpmath.besseli(1, x) * mpmath.exp(-abs(x)), BOTH_SIGNS, 0),
        (ng.sinc, mpmath.sincpi, BOTH_SIGNS, 1e-9),
    ],
)
def test_float64_is_right_to_a_few_places(op, exact, points, floor):
    assert relative_error(op(ng.to_tensor(points)), exact, points, floor=floor) < 4e-15


def test_erfinv_of_float32_is_right_to_half_a_place():
    near_one = 1 - np.arange(1, 3000) * 2.0**-24
    sizes = np.concatenate([np.geomspace(1e-37, 1, 3000)[:-1], np.linspace(0, 1, 9000)[1:-1]])
    points = np.concatenate([sizes, near_one, -sizes, -near_one]).astype("float32")
    due, found = special.erfinv(points.astype("float64")), ng.erfinv(ng.to_tensor(points)).numpy()
    assert np.max(np.abs((found - due) / np.spacing(found))) < 0.5001
    edges = np.array([0, -0.0, 1, -1, 1.0000001, -2, np.inf, np.nan], "float32")
    found = ng.erfinv(ng.to_tensor(edges)).numpy()
    np.testing.assert_array_equal(found, special.erfinv(edges))
    assert np.signbit(found[:2]).tolist() == [False, True]


def test_polygamma_of_a_high_order():
    points = np.array([0.5, 7, 30, 2000, -3.25])
    found = ng.polygamma(ng.to_tensor(points), 100)
    assert relative_error(found, lambda x: mpmath.psi(100, x), points) < 1e-13


@pytest.mark.parametrize("name", ["gammainc", "gammaincc"])
def test_the_incomplete_gamma_function_at_every_scale(name):
    a = np.geomspace(0.02, 1e5, 30)[:, None]
    x = np.abs(a + np.linspace(-4, 12, 33) * np.sqrt(a + 1))
    found = getattr(ng, name)(ng.to_tensor(a), ng.to_tensor(x))
    np.testing.assert_allclose(found, getattr(special, name)(a, x), 2e-12)


@pytest.mark.parametrize("name", ["gammaln", "digamma", "erfinv", "i0e", "i1e", "logit"])
def test_special_values(name):
    points = np.array([0, -0.0, 1, -1, -2, 2, 1e300, np.inf, np.nan])
    np.testing.assert_allclose(
        getattr(ng, name)(ng.to_tensor(points)), getattr(special, name)(points), 1e-14
    )


def test_the_ends_of_the_incomplete_gamma_function():
    a, x = np.array([[0, 0, 2, 2, np.inf, np.nan, 2], [1, 5, 0, np.inf, 5, 5, np.nan]])
    found = ng.gammainc(ng.to_tensor(a), ng.to_tensor(x))
    np.testing.assert_allclose(found, [1, 1, 0, 1, 0, np.nan, np.nan], 1e-14)


def test_derivatives_at_a_removable_singularity():
    x = ng.zeros([1], "float64")
    x.stop_gradient = False
    (slope,) = ng.grad(ng.sinc(x) + ng.i1(x), x, create_graph=True)
    assert (slope.item(), ng.grad(slope, x)[0].item()) == pytest.approx((0.5, -(np.pi**2) / 3))
