"""Special functions. Most are worked out in float64, as are their derivatives, and rounded once."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, index, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.maths import gamma, special
from numbagrad.backend.reducers import MAXIMUM
from numbagrad.core.dtype import result_type
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import MAX_INTS, as_int, as_real, broadcast_shapes
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import BINARY, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.replaying import replaying
from numbagrad.dispatch.running import on_one_place
from numbagrad.primitives.counting import counting
from numbagrad.primitives.generating import generated
from numbagrad.primitives.index_checks import summary
from numbagrad.primitives.inplace import by_copy, by_map
from numbagrad.primitives.pointwise import FLOATING, Pointwise, admit, pointwise
from numbagrad.primitives.views import reshaped

_HIGHEST_ORDER = 100  # somewhat above it, the coefficients of polygamma overflow


def _in_double(function: Callable[[Expr], Expr], x: Expr) -> Expr:
    return cast(function(cast(x, dtypes.float64)), x.dtype)


@pointwise(
    FLOATING,
    "tensor.math",
    method=True,
    inplace=by_map,
    aliases=["gammaln", "gammaln_"],
    keywords=UNARY,
)
def lgamma(x: Expr) -> Expr:
    """The logarithm of the gamma function's absolute value."""
    return _in_double(gamma.lgamma, x)


@pointwise(FLOATING, "tensor.math", method=True, inplace=by_map, keywords=UNARY)
def digamma(x: Expr) -> Expr:
    """The derivative of ``lgamma``."""
    return _in_double(gamma.polygamma(0), x)


@functools.cache
def _polygamma(order: int) -> Pointwise:
    return Pointwise("polygamma", lambda x: _in_double(gamma.polygamma(order), x), FLOATING)


@op("tensor.math", method=True, inplace=by_map, keywords=UNARY, replays=True)
def polygamma(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """Derivative number ``n`` of ``digamma``, for ``n`` from 0 to 100."""
    order = as_int("n", n)
    if not 0 <= order <= _HIGHEST_ORDER:
        raise ValueError(f"n must be from 0 to {_HIGHEST_ORDER}, got {order}")
    return _polygamma(order)(x)


_lgamma_below = Pointwise("multigammaln", lambda x, at: gamma.lgamma(x - at / 2), FLOATING)


@op("tensor.math", method=True, inplace=by_copy, keywords=UNARY, replays=True)
def multigammaln(x: Tensor, p: int, name: str | None = None) -> Tensor:
    """The logarithm of the multivariate gamma function of dimension ``p``."""
    count, dtype = as_int("p", p), admit(FLOATING, x._layout.dtype)
    if not 1 <= count <= MAX_INTS:
        raise ValueError(f"p must be from 1 to {MAX_INTS}, got {count}")
    wide = reshaped(x.astype("float64"), (*x._layout.shape, 1))
    steps = counting(wide._layout.dense((count,)))
    total = _lgamma_below.summed(wide, steps, axes=[x.ndim])
    return (total + count * (count - 1) / 4 * math.log(math.pi)).astype(dtype)


def _integrand(a: Expr, x: Expr, node: Expr, weight: Expr) -> Expr:
    """Of the smaller tail, over ``u = log(t / x)``, in units of the length on which it decays."""
    gap = where(x >= a, x - a, a - x)
    length = 1 / (gap + maths.sqrt(x))
    u = where(x >= a, node, -node) * length
    value = weight * length * maths.exp(a * u - x * maths.expm1(u))
    return where((x < 1.5) | maths.isinf(a) | maths.isinf(x), 0, value)


def _tail(upper: Expr, a: Expr, x: Expr, integral: Expr) -> Expr:
    total = cast(1, x.dtype)
    for k in range(24, 0, -1):
        total = 1 + total * x / (a + k)
    by_series = maths.power(x, a) * maths.exp(-x - gamma.lgamma(a + 1)) * total

    # The logarithm of x^a e^-x / gamma(a). For a large a its terms would cancel.
    excess = (x - a) / a
    log_ratio = where(excess > -0.5, maths.log1p(excess), maths.log(x / a))
    large = a * (log_ratio - excess) + 0.5 * maths.log(a / (2 * math.pi)) - gamma.stirling_error(a)
    density = where(a < gamma.STIRLING_FROM, a * maths.log(x) - x - gamma.lgamma(a), large)
    by_integral = where(maths.isinf(a) | maths.isinf(x), 0, maths.exp(density) * integral)

    found = where(x < 1.5, by_series, by_integral)
    return where(((x >= a) & (x >= 1.5)) == (upper != 0), found, 1 - found)


_integral = Pointwise("gammainc", _integrand, FLOATING)
_from_integral = Pointwise("gammainc", _tail, FLOATING, raw=1)


_NODES, _FIRST_NODE, _NODE_STEP = 99, -46, 0.08


def _rule() -> list[Expr]:
    t = cast(index + _FIRST_NODE, dtypes.float64) * _NODE_STEP
    node = maths.exp(t - maths.exp(-t))
    return [node, _NODE_STEP * node * (1 + maths.exp(-t))]


@functools.cache
def _rule_part(at: int) -> Formula:
    return Formula.trace(lambda: _rule()[at], [])


@functools.partial(replaying, "gammainc")
def _by_quadrature(x: Tensor, y: Tensor, upper: bool) -> Tensor:
    """A double-exponential rule: its cost is fixed, and both arguments get gradients."""
    dtype = admit(FLOATING, result_type([x._layout, y._layout]))
    shape = broadcast_shapes([x._layout.shape, y._layout.shape])
    a, limit = on_one_place([x.astype("float64"), y.astype("float64")])
    rule = [generated(_rule_part(at), a._layout.dense((_NODES,))) for at in (0, 1)]
    columns = [reshaped(each, (*each.shape, 1)) for each in (a, limit)]
    integral = _integral.summed(*columns, *rule, axes=[len(shape)])
    return _from_integral(upper, a, limit, integral).astype(dtype)


@functools.cache
def _negative(dtype: DType) -> Formula:
    return Formula.trace(lambda x: cast(cast(x, dtypes.float64) < 0, dtypes.int32), [dtype])


def _incomplete_gamma(x: Tensor, y: Tensor, upper: bool) -> Tensor:
    for each in (x, y):
        admit(FLOATING, each._layout.dtype)
        if each._layout.size and summary(_negative, MAXIMUM, each._layout)(each):
            raise ValueError("x and y must not be negative")
    result: Tensor = _by_quadrature(x, y, upper)
    return result


@op("tensor.math", method=True, inplace=by_copy, keywords=BINARY)
def gammainc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The regularised lower incomplete gamma function of shape ``x``, integrated up to ``y``."""
    return _incomplete_gamma(x, y, upper=False)


@op("tensor.math", method=True, inplace=by_copy, keywords=BINARY)
def gammaincc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """``1 - gammainc(x, y)``, accurate in the far tail."""
    return _incomplete_gamma(x, y, upper=True)


@pointwise(FLOATING, "tensor.math", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def erfinv(x: Expr) -> Expr:
    """The inverse of ``erf``; nan beyond -1 and 1."""
    return _in_double(special.erfinv if x.dtype is dtypes.float64 else special.erfinv_of_single, x)


@pointwise(FLOATING, "tensor.math", method=True, inplace=by_map, keywords=UNARY)
def i0(x: Expr) -> Expr:
    """The modified Bessel function of the first kind, of order 0."""
    return _in_double(special.bessel_i(0, False), x)


@pointwise(FLOATING, "tensor.math", method=True, keywords=UNARY)
def i0e(x: Expr) -> Expr:
    """``i0(x) * exp(-|x|)``, without overflow on the way."""
    return _in_double(special.bessel_i(0, True), x)


@pointwise(FLOATING, "tensor.math", method=True, keywords=UNARY)
def i1(x: Expr) -> Expr:
    """The modified Bessel function of the first kind, of order 1."""
    return _in_double(special.bessel_i(1, False), x)


@pointwise(FLOATING, "tensor.math", method=True, keywords=UNARY)
def i1e(x: Expr) -> Expr:
    """``i1(x) * exp(-|x|)``, without overflow on the way."""
    return _in_double(special.bessel_i(1, True), x)


@pointwise(FLOATING, "tensor.math", method=True, inplace=by_map, keywords=UNARY)
def sinc(x: Expr) -> Expr:
    """``sin(pi x) / (pi x)``, and 1 at 0."""
    return _in_double(special.sinc(0), x)


def _log_odds(p: Expr) -> Expr:
    return where((p > 0.3) & (p < 0.7), maths.log1p((2 * p - 1) / (1 - p)), maths.log(p / (1 - p)))


def _clipped_log_odds(p: Expr, eps: Expr) -> Expr:
    return _log_odds(where(p < eps, eps, where(p > 1 - eps, 1 - eps, p)))


_logit = Pointwise("logit", _log_odds, FLOATING)
_clipped_logit = Pointwise("logit", _clipped_log_odds, FLOATING)


@op("tensor.math", method=True, inplace=by_map, keywords=UNARY, replays=True)
def logit(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    """``log(x / (1 - x))``; with ``eps``, ``x`` is first held between ``eps`` and ``1 - eps``."""
    margin = 0.0 if eps is None else as_real("eps", eps)
    return _clipped_logit(x, margin) if margin else _logit(x)
