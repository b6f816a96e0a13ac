"""The exponential of numbers that are not positive, as in a softmax, in half the steps of exp."""

from __future__ import annotations

import math

from numbagrad.backend.expr import Expr, bitcast, cast, fma, where
from numbagrad.backend.maths import coefficients
from numbagrad.backend.maths.approximations import LN2
from numbagrad.backend.maths.floats import bits_of, format_of, pieces, polynomial

HEADROOM = 60  # so that no result is subnormal, and no sum of results overflows


def raised_exp(x: Expr) -> Expr:
    """``exp(x) * 2**HEADROOM``, for ``x <= 0`` or nan. It has no gradient."""
    _, mantissa, bias = format_of(x)
    vanishes = x < -(bias + mantissa + 1) * math.log(2)
    x = where(vanishes, 0, x)
    # Beside this number the last place is worth 1, so the sum's low bits are the biased exponent.
    shifter = cast(1.5 * 2.0**mantissa + bias + HEADROOM, x.dtype)
    shifted = fma(x, 1 / math.log(2), shifter)
    n, (high, low) = shifted - shifter, pieces(LN2, x)
    r = fma(n, -low, fma(n, -high, x))
    scale = bitcast(bits_of(shifted) << mantissa, x.dtype)
    return where(vanishes, 0, fma(fma(r * r, polynomial(r, coefficients.EXP), r), scale, scale))
