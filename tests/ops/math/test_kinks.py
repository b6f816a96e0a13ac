"""Where there is no derivative, finite differences say nothing, and Paddle's choice stands."""

import pytest

import numbagrad as ng
from numbagrad.nn import functional as F

KINKS = {
    "abs": (ng.abs, [0], [0]),
    "relu": (F.relu, [0], [0]),
    "relu6": (F.relu6, [0, 6], [0, 0]),
    "hardtanh": (F.hardtanh, [-1, 1], [0, 0]),
    "hardswish": (F.hardswish, [-3, 3], [0, 1]),
    "hardsigmoid": (lambda x: F.hardsigmoid(x, 0.25, 0.5), [-2, 2], [0, 0]),
    "leaky_relu": (F.leaky_relu, [0], [1]),
    "elu": (lambda x: F.elu(x, 2), [0], [2]),
    "clip": (lambda x: x.clip(-1, 1), [-1, 1], [1, 1]),
    "copysign": (lambda x: x.copysign(1), [0], [0]),
    "maximum": (lambda x: x.maximum(1), [1], [0.5]),
    "minimum": (lambda x: x.minimum(1), [1], [0.5]),
    "max": (ng.max, [1, 1, 0], [0.5, 0.5, 0]),
    "min": (ng.min, [0, 0, 1], [0.5, 0.5, 0]),
    # Paddle gives nan for these two; they take the slope of abs, which they generalise.
    "hypot": (lambda x: x.hypot(0), [0], [0]),
    "std": (ng.std, [1, 1], [0, 0]),
}

# Smooth functions whose formulas have a seam, or would divide by zero: first and second slopes.
SEAMS = {
    "softplus": (F.softplus, 0.5, 0.25),
    "log_sigmoid": (F.log_sigmoid, 0.5, -0.25),
    "logaddexp": (lambda x: x.logaddexp(0), 0.5, 0.25),
    "sigmoid": (ng.sigmoid, 0.25, 0),
    "silu": (F.silu, 0.5, 0.5),
    "tanh": (ng.tanh, 1, 0),
    "asinh": (ng.asinh, 1, 0),
    "cosh": (ng.cosh, 0, 1),
    "x**0": (lambda x: x**0, 0, 0),
    "x**1": (lambda x: x**1, 1, 0),
    "x**tensor(2)": (lambda x: x ** ng.to_tensor(2.0), 0, 2),
    "0**(x+1)": (lambda x: 0 ** (x + 1), 0, 0),
}


@pytest.mark.parametrize(("op", "points", "slopes"), KINKS.values(), ids=KINKS)
def test_slope_at_a_kink(op, points, slopes):
    x = ng.to_tensor(points, "float32", stop_gradient=False)
    assert ng.grad(op(x), x)[0].tolist() == slopes


@pytest.mark.parametrize(("op", "first", "second"), SEAMS.values(), ids=SEAMS)
def test_slopes_at_zero(op, first, second):
    x = ng.to_tensor(0.0, "float64", stop_gradient=False)
    (slope,) = ng.grad(op(x), x, create_graph=True)
    (curvature,) = ng.grad(slope + 0 * x, x)  # so that a constant slope still depends on x
    assert (slope.item(), curvature.item()) == pytest.approx((first, second), abs=1e-15)


@pytest.mark.parametrize(("factors", "slopes"), [([0, 2, 3], [6, 0, 0]), ([0, 0, 3], [0, 0, 0])])
def test_prod_with_zeros(factors, slopes):
    x = ng.to_tensor(factors, "float32", stop_gradient=False)
    assert ng.grad(x.prod(), x)[0].tolist() == slopes


def test_where_selects_its_gradient_rather_than_multiplying():
    x = ng.to_tensor([1.0, 2.0], stop_gradient=False)
    chosen = ng.where(x > 1, x, 0)
    assert ng.grad(chosen, x, ng.to_tensor([float("inf"), 3.0]))[0].tolist() == [0, 3]


def test_round_takes_ties_to_even():
    assert ng.to_tensor([0.5, 1.5, 2.5, -2.5]).round().tolist() == [0, 2, 2, -2]
    assert ng.to_tensor([15, 25, -25]).round(-1).tolist() == [20, 20, -20]
