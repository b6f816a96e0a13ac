"""Signs, comparisons, division with rounding, and roots."""

from __future__ import annotations

import math

from numbagrad.backend.dtypes import Kind, bool_
from numbagrad.backend.expr import (
    Expr,
    bitcast,
    cast,
    fma,
    imag,
    machine,
    make_complex,
    rarely,
    real,
    where,
    with_gradient,
    with_slope,
)
from numbagrad.backend.maths.floats import bits_of, fabs, format_of, with_sign_of


def isnan(x: Expr) -> Expr:
    return x != x


def isinf(x: Expr) -> Expr:
    if x.is_complex:
        return isinf(real(x)) | isinf(imag(x))
    return fabs(x) == math.inf if x.is_inexact else cast(False, bool_)


def isfinite(x: Expr) -> Expr:
    if x.is_complex:
        return isfinite(real(x)) & isfinite(imag(x))
    return fabs(x) < math.inf if x.is_inexact else cast(True, bool_)


def sign(x: Expr) -> Expr:
    """-1, 0 or 1; for a complex number, the point of its direction on the unit circle."""
    if x.is_complex:
        size = absolute(x)
        return where(size == 0, 0, make_complex(real(x) / size, imag(x) / size))
    return _real_sign(x)


@with_gradient(lambda grad, out, x: None)
def _real_sign(x: Expr) -> Expr:
    return where(isnan(x), x, cast(x > 0, x.dtype) - cast(x < 0, x.dtype))


@with_gradient(lambda grad, out, x: grad * sign(x), real=True)
def absolute(x: Expr) -> Expr:
    if x.is_complex:
        return hypot(real(x), imag(x))
    if x.is_inexact:
        return fabs(x)
    return where(x < 0, -x, x) if x.dtype.signed else x


@with_gradient(lambda grad, out, x, y: (grad * sign(x) * sign(out), None))
def copysign(x: Expr, y: Expr) -> Expr:
    return with_sign_of(fabs(x), y)


def _or_nan(value: Expr, y: Expr) -> Expr:
    """Setting every bit makes a nan, and is quicker in a reduction's inner loop than selecting."""
    if not value.is_inexact:
        return value
    return bitcast(bits_of(value) | where(isnan(y), -1, 0), value.dtype)


def _share(grad: Expr, wins: Expr, ties: Expr) -> Expr:
    return where(wins, grad, where(ties, grad * 0.5, 0))


@with_gradient(lambda grad, out, x, y: (_share(grad, x > y, x == y), _share(grad, y > x, x == y)))
def maximum(x: Expr, y: Expr) -> Expr:
    """The larger, or nan if either is."""
    return _or_nan(where(y > x, y, x), y)


@with_gradient(lambda grad, out, x, y: (_share(grad, x < y, x == y), _share(grad, y < x, x == y)))
def minimum(x: Expr, y: Expr) -> Expr:
    """The smaller, or nan if either is."""
    return _or_nan(where(y < x, y, x), y)


def _truncated_rest(x: Expr, y: Expr) -> Expr:
    """C's fmod, which is exact.

    While the floats hold every integer, the rounded quotient's floor is right or one too large,
    and in both cases the fused product leaves a rest that needs no rounding.
    """
    a, b = fabs(x), fabs(y)
    times = machine("floor", a / b)
    rest = fma(-times, b, a)
    rest = with_sign_of(where(rest < 0, rest + b, rest), x)
    is_usual = (times < 2.0 ** format_of(x)[1]) & (b < math.inf)
    return rarely(~is_usual, "fmod", (x, y), rest)


def _divide_with_floor(x: Expr, y: Expr) -> tuple[Expr, Expr]:
    """Python's divmod, with (0, 0) for an integer divisor of zero."""
    if x.dtype.kind is Kind.FLOAT:
        rest = _truncated_rest(x, y)
        quotient = machine("rint", (x - rest) / y)
    else:
        # The machine traps on 0, and on the least integer over -1.
        negates = (y == -1) & x.dtype.signed
        quotient = x / where((y == 0) | negates, 1, y)
        quotient = where(y == 0, 0, where(negates, -x, quotient))
        rest = where(y == 0, 0, x - quotient * y)
    wraps = (rest != 0) & ((rest < 0) != (y < 0))
    return where(wraps, quotient - 1, quotient), where(wraps, rest + y, rest)


@with_gradient(lambda grad, out, x, y: (None, None))
def floor_divide(x: Expr, y: Expr) -> Expr:
    quotient, _ = _divide_with_floor(x, y)
    return where(y == 0, x / y, copysign(quotient, x / y)) if x.is_inexact else quotient


@with_gradient(lambda grad, out, x, y: (grad, -grad * floor_divide(x, y)))
def remainder(x: Expr, y: Expr) -> Expr:
    _, rest = _divide_with_floor(x, y)
    return copysign(rest, y) if x.is_inexact else rest


@with_gradient(lambda grad, out, x, y: [where(out == 0, 0, grad * (v / out)) for v in (x, y)])
def hypot(x: Expr, y: Expr) -> Expr:
    # Exact scaling by a power of two keeps the squares in range.
    bias = format_of(x).bias
    edge, step = 2.0 ** (bias * 2 // 5), 2.0 ** (bias * 3 // 4)
    larger = where(fabs(x) > fabs(y), fabs(x), fabs(y))
    scale = cast(where(larger > edge, 1 / step, where(larger < 1 / edge, step, 1.0)), x.dtype)
    a, b = x * scale, y * scale
    return where(isinf(x) | isinf(y), math.inf, machine("sqrt", a * a + b * b) / scale)


@with_slope(lambda x, out: 0.5 / out)
def sqrt(x: Expr) -> Expr:
    if not x.is_complex:
        return machine("sqrt", x)
    re, im = real(x), imag(x)
    major = sqrt(0.5 * fabs(re) + 0.5 * absolute(x))
    minor = where(major == 0, im, im / (2 * major))
    return where(
        re >= 0, make_complex(major, minor), make_complex(fabs(minor), copysign(major, im))
    )
