"""Arithmetic, signs and bounds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from numbagrad.backend import maths
from numbagrad.backend.dtypes import Kind
from numbagrad.backend.expr import Expr, cast, machine, where
from numbagrad.core.maps import check_fits
from numbagrad.core.tensor import Operand, Scalar, Tensor
from numbagrad.dispatch.arguments import as_number, as_tensor_list, one_of
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.definition import Shortcut
from numbagrad.dispatch.keywords import BINARY, INPUT, OUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.inplace import by_map
from numbagrad.primitives.pointwise import (
    ANY,
    FLOATING,
    INEXACT,
    NUMBER,
    ORDERED,
    REAL,
    Pointwise,
    pointwise,
)

_add = Pointwise("add", lambda x, y: x + y)
_add_multiple = Pointwise("add", lambda x, y, alpha: x + alpha * y, NUMBER)
_subtract = Pointwise("subtract", lambda x, y: x - y, NUMBER)
_subtract_multiple = Pointwise("subtract", lambda x, y, alpha: x - alpha * y, NUMBER)


@op(
    "tensor.math",
    method=True,
    operator="add",
    inplace=by_map,
    keywords=BINARY,
    shortcut=Shortcut(_add.plans, 2),
)
def add(x: Operand, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
    """``x + alpha * y``"""
    factor = as_number("alpha", alpha)
    return _add(x, y) if factor == 1 else _add_multiple(x, y, factor)


@op(
    "tensor.math",
    method=True,
    operator="sub",
    inplace=by_map,
    aliases=["sub", "sub_"],
    keywords=BINARY,
    shortcut=Shortcut(_subtract.plans, 2),
)
def subtract(x: Operand, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
    """``x - alpha * y``"""
    factor = as_number("alpha", alpha)
    return _subtract(x, y) if factor == 1 else _subtract_multiple(x, y, factor)


@pointwise(
    ANY,
    "tensor.math",
    method=True,
    operator="mul",
    inplace=by_map,
    aliases=["mul", "mul_"],
    keywords=BINARY,
)
def multiply(x: Expr, y: Expr) -> Expr:
    """``x * y``"""
    return x * y


def _truncated_quotient(x: Expr, y: Expr) -> Expr:
    if x.is_inexact:
        return machine("trunc", x / y)
    inexact = (maths.remainder(x, y) != 0) & ((x < 0) != (y < 0))
    return maths.floor_divide(x, y) + cast(inexact, x.dtype)


_divide = Pointwise("divide", lambda x, y: x / y, INEXACT)
_truncating_divide = Pointwise("divide", _truncated_quotient, REAL)


@op(
    "tensor.math",
    method=True,
    operator="truediv",
    inplace=by_map,
    aliases=["div", "div_"],
    keywords=BINARY,
    shortcut=Shortcut(_divide.plans, 2),
)
def divide(
    x: Operand, y: Operand, name: str | None = None, *, rounding_mode: str | None = None
) -> Tensor:
    """``x / y``. Integers give float32, unless ``rounding_mode`` is "trunc" or "floor"."""
    if rounding_mode is None:
        return _divide(x, y)
    floors = one_of("rounding_mode", rounding_mode, ("trunc", "floor")) == "floor"
    _check_divisor(x, y)
    return (_floor_divide if floors else _truncating_divide)(x, y)


@op("tensor.math", method=True, keywords=OUT, replays=True)
def true_divide(input: Operand, other: Operand) -> Tensor:
    """``input / other``; integers give float32."""
    return _divide(input, other)


@op("tensor.math", method=True, replays=True)
def add_n(inputs: Tensor | list[Tensor], name: str | None = None) -> Tensor:
    """The sum of a list of tensors of one shape, from left to right."""
    first, *rest = as_tensor_list("inputs", [inputs] if isinstance(inputs, Tensor) else inputs)
    total = first if rest else first.clone()
    for x in rest:
        if x._layout.shape != first._layout.shape:
            raise ValueError(f"expected tensors of one shape, got {first.shape} and {x.shape}")
        total = total + x
    return total


_floor_divide = Pointwise("floor_divide", maths.floor_divide, REAL)
_remainder = Pointwise("remainder", maths.remainder, REAL)


def _is_integral(x: Any) -> bool:
    if isinstance(x, Tensor):
        return x.dtype.kind <= Kind.INTEGER
    return isinstance(x, int) or (isinstance(x, np.ndarray | np.generic) and x.dtype.kind in "biu")


def _check_divisor(x: Any, y: Any) -> None:
    if _is_integral(x) and _is_integral(y) and not (y.all() if hasattr(y, "all") else y):
        raise ZeroDivisionError("an integer divisor is zero")
    if isinstance(x, Tensor) and x.is_integer() and isinstance(y, int | np.integer):
        check_fits(int(y), x.dtype)  # or it would wrap around, perhaps to zero


@op("tensor.math", method=True, operator="floordiv", inplace=by_map, keywords=BINARY, replays=True)
def floor_divide(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x // y``, rounded towards minus infinity. An integer divisor must not be zero."""
    _check_divisor(x, y)
    return _floor_divide(x, y)


@op(
    "tensor.math",
    method=True,
    operator="mod",
    inplace=by_map,
    aliases=["floor_mod", "floor_mod_", "mod", "mod_"],
    keywords=BINARY,
    replays=True,
)
def remainder(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x % y``, which has the sign of ``y``. An integer divisor must not be zero."""
    _check_divisor(x, y)
    return _remainder(x, y)


_power = Pointwise("pow", maths.power, NUMBER)
_SIMPLE_POWERS = {
    2: Pointwise("pow", lambda x: x * x, NUMBER),
    3: Pointwise("pow", lambda x: x * x * x, NUMBER),
    0.5: Pointwise("pow", maths.sqrt, INEXACT),
    -0.5: Pointwise("pow", lambda x: 1 / maths.sqrt(x), INEXACT),
    -1: Pointwise("pow", lambda x: 1 / x, INEXACT),
}


@op(
    "tensor.math",
    method=True,
    operator="pow",
    inplace=by_map,
    keywords=UNARY | {"exponent": "y"},
    autocast=FLOAT32,
    replays=True,
)
def pow(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x ** y``. With integers, a negative power is truncated towards zero."""
    if isinstance(y, int | float) and isinstance(x, Tensor) and x.dtype.kind >= Kind.FLOAT:
        simple = _SIMPLE_POWERS.get(y)
        if simple is not None:
            return simple(x)
    return _power(x, y)


@pointwise(
    NUMBER,
    "tensor.math",
    method=True,
    operator="neg",
    inplace=by_map,
    aliases=["negative"],
    keywords=UNARY,
)
def neg(x: Expr) -> Expr:
    """``-x``"""
    return -x


@op("tensor.math", operator="pos", keywords=INPUT)
def positive(x: Tensor, name: str | None = None) -> Tensor:
    """``+x``, which is ``x`` itself."""
    if not isinstance(x, Tensor):
        raise TypeError(f"expected a Tensor, got {type(x).__name__}")
    return x


@pointwise(NUMBER, "tensor.ops", method=True, operator="abs", inplace=by_map, keywords=UNARY)
def abs(x: Expr) -> Expr:
    """``|x|``, with slope 0 at 0."""
    return maths.absolute(x)


@pointwise(NUMBER, "tensor.math", method=True, aliases=["sgn"], keywords=UNARY)
def sign(x: Expr) -> Expr:
    """-1, 0 or 1; for a complex number, ``x / |x|``."""
    return maths.sign(x)


@pointwise(FLOATING, "tensor.math", method=True, inplace=by_map, keywords=BINARY)
def copysign(x: Expr, y: Expr) -> Expr:
    """``|x|`` with the sign of ``y``."""
    return maths.copysign(x, y)


@pointwise(NUMBER, "tensor.ops", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def square(x: Expr) -> Expr:
    """``x * x``"""
    return x * x


@pointwise(INEXACT, "tensor.ops", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def reciprocal(x: Expr) -> Expr:
    """``1 / x``"""
    return 1 / x


@pointwise(ORDERED, "tensor.math", method=True, keywords=BINARY)
def maximum(x: Expr, y: Expr) -> Expr:
    """The larger of each pair, or nan if either is. A tie shares the gradient equally."""
    return maths.maximum(x, y)


@pointwise(ORDERED, "tensor.math", method=True, keywords=BINARY)
def minimum(x: Expr, y: Expr) -> Expr:
    """The smaller of each pair, or nan if either is. A tie shares the gradient equally."""
    return maths.minimum(x, y)


def at_least(x: Expr, low: Expr | float) -> Expr:
    """Unlike ``maximum``, this hides an infinite slope of ``x`` below ``low``."""
    return where(x < low, low, x)


def _at_most(x: Expr, high: Expr) -> Expr:
    return where(x > high, high, x)


_clip = Pointwise("clip", lambda x, low, high: _at_most(at_least(x, low), high), REAL)
_clip_below, _clip_above = Pointwise("clip", at_least, REAL), Pointwise("clip", _at_most, REAL)


@op(
    "tensor.math",
    method=True,
    inplace=by_map,
    aliases=["clamp", "clamp_"],
    keywords=UNARY,
    replays=True,
)
def clip(
    x: Tensor, min: Operand | None = None, max: Operand | None = None, name: str | None = None
) -> Tensor:
    """``x`` held between ``min`` and ``max``, either of which may be left out."""
    if isinstance(min, int | float) and isinstance(max, int | float) and min > max:
        raise ValueError(f"min must not exceed max, got {min} and {max}")
    if x.is_integer():  # a bound beyond the dtype's range must not wrap around
        limits = np.iinfo(x.dtype.numpy)
        min, max = (
            sorted([limits.min, bound, limits.max])[1] if isinstance(bound, int) else bound
            for bound in (min, max)
        )
    if min is None:
        return x.clone() if max is None else _clip_above(x, max)
    return _clip_below(x, min) if max is None else _clip(x, min, max)


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": lambda x: (x <= 0).where(0, x),
    "sigmoid": lambda x: x.sigmoid(),
    "softmax": lambda x: x.softmax(),
    "tanh": lambda x: x.tanh(),
}
_scale = Pointwise("scale", lambda x, scale, bias: x * scale + bias, NUMBER)
_shift_and_scale = Pointwise("scale", lambda x, scale, bias: (x + bias) * scale, NUMBER)


@op("tensor.math", method=True, inplace=by_map, replays=True)
def scale(
    x: Tensor,
    scale: Operand = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """``x * scale + bias``, or ``(x + bias) * scale``, in the dtype of ``x``.

    ``act`` names a function to apply afterwards: "relu", "sigmoid", "softmax" or "tanh".
    """
    if act is not None:
        finish = _ACTIVATIONS[one_of("act", act, list(_ACTIVATIONS))]
        return finish(x.clone().scale(scale, bias, bias_after_scale))
    if x.is_integer():
        factors = [int(v) if isinstance(v, float) and v.is_integer() else v for v in (scale, bias)]
        source = x if all(isinstance(v, int) for v in factors) else x.astype("float64")
    else:
        source, factors = x, [scale, bias]
    return (_scale if bias_after_scale else _shift_and_scale)(source, *factors).astype(x.dtype)
