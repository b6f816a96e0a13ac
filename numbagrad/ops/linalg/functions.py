"""Functions of square matrices: determinants, powers and the exponential."""

from __future__ import annotations

import math

from numbagrad.backend import dtypes
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int
from numbagrad.dispatch.keywords import INPUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.replaying import replayed
from numbagrad.ops.linalg.norms import matrix_norm
from numbagrad.ops.linalg.solving import inv
from numbagrad.ops.math.logic import where
from numbagrad.primitives.linalg.determinants import determinant, log_determinant
from numbagrad.primitives.linalg.matrices import as_matrices, identity, widened
from numbagrad.primitives.pointwise import Pointwise


@op("linalg", keywords=UNARY | {"A": "x"})
def det(x: Tensor, name: str | None = None) -> Tensor:
    """The determinant of each square matrix. A singular one has a gradient too."""
    return determinant(as_matrices(x, square=True))


@op("linalg", method=True, keywords=UNARY | {"A": "x"})
def slogdet(x: Tensor, name: str | None = None) -> Tensor:
    """The determinant's sign and the log of its magnitude, stacked on a new first axis."""
    return log_determinant(as_matrices(x, square=True))


@op("linalg", method=True, keywords=UNARY | {"A": "x"}, replays=True)
def matrix_power(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """Each square matrix, or its inverse if ``n`` is negative, multiplied by itself ``n`` times."""
    x, count = as_matrices(x, square=True), as_int("n", n)
    if count == 0:  # a constant, but one that stays in the graph
        return x.tril(-1).triu() + identity(x)
    power = base = inv(x) if count < 0 else x
    for bit in f"{abs(count):b}"[1:]:
        power = power @ power @ base if bit == "1" else power @ power
    return power.clone() if power is x else power


_four_terms = Pointwise(
    "matrix_exp", lambda a, b, c, d, one, x, x2, x3, rest: a * one + b * x + c * x2 + d * x3 + rest
)
_COEFFICIENTS = [1 / math.factorial(power) for power in range(20)]


@replayed("matrix_exp")
def _taylor(x: Tensor) -> Tensor:
    """The first 20 terms of the exponential, in 7 products (Paterson and Stockmeyer)."""
    square = x @ x
    powers, fourth = [identity(x), x, square, square @ x], square @ square
    total = _four_terms(*_COEFFICIENTS[16:], *powers, 0)
    for first in (12, 8, 4, 0):
        total = _four_terms(*_COEFFICIENTS[first : first + 4], *powers, fourth @ total)
    return total


@op("linalg", keywords=INPUT | {"A": "x"})
def matrix_exp(x: Tensor, name: str | None = None) -> Tensor:
    """The exponential of each square matrix, by scaling and squaring in double precision."""
    if not x.ndim:
        return widened(x).exp()
    x = as_matrices(x, square=True)
    wide = x.astype(dtypes.WIDEST[x.dtype.kind])
    size = matrix_norm(wide.detach(), 1, keepdim=True)
    halvings = where(size.isfinite(), size.log2().ceil().clip(0), 0)
    power = _taylor(wide * 0.5**halvings)
    counts = halvings.numpy()
    for step in range(int(counts.max(initial=0))):
        if step < counts.min():
            power = power @ power
            continue
        # A matrix that is finished must not be squared even idly, since that may overflow.
        active = halvings > step
        factor = where(active, power, 0)
        power = where(active, factor @ factor, power)
    return power.astype(x.dtype)
