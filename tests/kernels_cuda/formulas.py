"""Formulas that several test files use, so that each is compiled once."""

from numbagrad.backend import maths, philox
from numbagrad.backend.dtypes import complex128, computed_in, float32, float64, int64
from numbagrad.backend.expr import cast, index
from numbagrad.backend.formula import Formula


def add(dtype):
    wide = computed_in(dtype)
    return Formula.trace(lambda a, b: cast(cast(a, wide) + cast(b, wide), dtype), [dtype] * 2)


def _adam(weight, grad, mean, square, rate, beta1, beta2):
    rate, beta1, beta2 = (cast(x, float32) for x in (rate, beta1, beta2))
    mean = beta1 * mean + (1 - beta1) * grad
    square = beta2 * square + (1 - beta2) * grad * grad
    return weight - rate * mean / (maths.sqrt(square) + 1e-8), mean, square


def _normals(key):
    return philox.normals(philox.random_words(key, index, cast(0, int64)), float32)


ADAM = Formula.trace(_adam, [float32] * 4, [float64] * 3)
POWER = Formula.trace(maths.power, [float64] * 2)
COMPLEX_DIVIDE = Formula.trace(lambda a, b: a / b, [complex128] * 2)
NORMALS = Formula.trace(_normals, [], [int64])
