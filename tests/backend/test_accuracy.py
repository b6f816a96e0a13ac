"""Our elementary functions, in units of the last place, and at every kind of special value."""

import mpmath
import numpy as np
import pytest
from scipy import special

import numbagrad as ng

# name: (NumPy's or SciPy's function, mpmath's, the most error allowed in ulps)
FUNCTIONS = {
    "exp": (np.exp, mpmath.exp, 1.2),
    "expm1": (np.expm1, mpmath.expm1, 2),
    "log": (np.log, mpmath.log, 1.2),
    "log1p": (np.log1p, mpmath.log1p, 2),
    "log2": (np.log2, lambda x: mpmath.log(x, 2), 0.6),
    "log10": (np.log10, mpmath.log10, 0.6),
    "sqrt": (np.sqrt, mpmath.sqrt, 0.5),
    "sin": (np.sin, mpmath.sin, 2),
    "cos": (np.cos, mpmath.cos, 2),
    "tan": (np.tan, mpmath.tan, 4),
    "asin": (np.arcsin, mpmath.asin, 3),
    "acos": (np.arccos, mpmath.acos, 3),
    "atan": (np.arctan, mpmath.atan, 2),
    "sinh": (np.sinh, mpmath.sinh, 3),
    "cosh": (np.cosh, mpmath.cosh, 2),
    "tanh": (np.tanh, mpmath.tanh, 3),
    "asinh": (np.arcsinh, mpmath.asinh, 3),
    "acosh": (np.arccosh, mpmath.acosh, 3),
    "atanh": (np.arctanh, mpmath.atanh, 3),
    "erf": (special.erf, mpmath.erf, 2),
    "sigmoid": (special.expit, lambda x: 1 / (1 + mpmath.exp(-x)), 3),
}
DTYPES = ["float32", "float64"]


def samples(rng, dtype, count):
    """Every magnitude, subnormals included, and more where the functions bend or overflow."""
    info = np.finfo(dtype)
    exponents = rng.uniform(info.minexp - info.nmant, info.maxexp - 1, count)
    edge = np.log(info.max) * 1.2
    spreads = [rng.uniform(-limit, limit, count) for limit in (1.1, 7, edge, 1e5)]
    near_one = 1 + rng.standard_normal(count) * 1e-4
    return np.concatenate([2**exponents * rng.choice([-1, 1], count), near_one, *spreads]).astype(
        dtype
    )


def special_values(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 3, info.max, np.inf]
    return np.array([*sizes, *(-np.array(sizes)), np.nan], dtype)


def worst_error(found, rough, exact, *inputs):
    """In ulps. float64 is exact enough to judge float32, and mpmath judges float64."""
    with np.errstate(all="ignore"):
        wide = rough(*(x.astype("float64") for x in inputs))
        rounded = wide.astype(found.dtype)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(found[~finite], rounded[~finite])
    found, ulps = found[finite], np.spacing(np.abs(rounded[finite])).astype("float64")
    if found.dtype == np.float32:
        return np.max(np.abs(found - wide[finite]) / ulps)
    with mpmath.workprec(100):
        points = zip(*(map(mpmath.mpf, x[finite].tolist()) for x in inputs), strict=True)
        triples = zip(found.tolist(), points, ulps.tolist(), strict=True)
        return max(float(abs(value - exact(*point)) / ulp) for value, point, ulp in triples)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_in_ulps(name, dtype, rng):
    rough, exact, allowed = FUNCTIONS[name]
    x = samples(rng, dtype, 50_000 if dtype == "float32" else 400)
    assert worst_error(getattr(ng, name)(ng.to_tensor(x)).numpy(), rough, exact, x) <= allowed


@pytest.mark.parametrize("dtype", DTYPES)
def test_pow_is_accurate_up_to_overflow(dtype, rng):
    count = 100_000 if dtype == "float32" else 2000
    x = np.exp(rng.standard_normal(count) * rng.choice([0.01, 0.5, 10], count)).astype(dtype)
    logs = np.log(x.astype("float64")) + 1e-9
    y = (rng.uniform(-1.1, 1.1, count) * np.log(np.finfo(dtype).max) / logs).astype(dtype)
    found = ng.pow(ng.to_tensor(x), ng.to_tensor(y)).numpy()
    assert worst_error(found, np.power, mpmath.power, x, y) <= 1.5


def assert_same_specials(found, expected):
    np.testing.assert_allclose(found, expected, rtol=4 * np.finfo(found.dtype).eps, atol=0)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(found[numbers]), np.signbit(expected[numbers]))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_zeros_subnormals_infinities_and_nan(name, dtype):
    x = special_values(dtype)
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[name][0](x.astype("float64")).astype(dtype)
    assert_same_specials(getattr(ng, name)(ng.to_tensor(x)).numpy(), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("op", "reference"),
    [
        (ng.pow, np.power),
        (ng.atan2, np.arctan2),
        (ng.hypot, np.hypot),
        (ng.remainder, np.remainder),
    ],
)
def test_every_pair_of_special_values(op, reference, dtype):
    x, y = (grid.ravel() for grid in np.meshgrid(special_values(dtype), special_values(dtype)))
    with np.errstate(all="ignore"):
        expected = reference(x.astype("float64"), y.astype("float64")).astype(dtype)
    assert_same_specials(op(ng.to_tensor(x), ng.to_tensor(y)).numpy(), expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_whole_logarithms_and_powers_come_out_whole(dtype):
    exponents = ng.arange(10, dtype=dtype)
    assert (10.0**exponents).tolist() == [10**k for k in range(10)]
    assert (10.0**exponents).log10().tolist() == list(range(10))
    assert (2.0**-exponents).log2().tolist() == [-k for k in range(10)]


@pytest.mark.parametrize("dtype", DTYPES)
def test_gelu_is_right_to_the_last_place_of_its_input(dtype):
    x = np.append(np.linspace(-12, 12, 10_001), [-1e30, 1e30]).astype(dtype)
    expected = x * special.ndtr(x.astype("float64"))
    found = ng.nn.functional.gelu(ng.to_tensor(x)).numpy()
    assert np.all(np.abs(found - expected) <= 2 * np.finfo(dtype).eps * np.abs(x))
