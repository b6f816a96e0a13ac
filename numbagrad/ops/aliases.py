"""Second names of ops, most of which Paddle took from PyTorch."""

from __future__ import annotations

from numbagrad.core.dtype import DTypeLike
from numbagrad.core.errors import alias, named_in_errors
from numbagrad.core.tensor import Tensor, method
from numbagrad.ops import activation, arithmetic, joining, logic

__all__ = [
    "bitwise_invert",
    "cat",
    "clamp",
    "concatenate",
    "div",
    "eq",
    "floor_mod",
    "ge",
    "greater",
    "gt",
    "le",
    "less",
    "lt",
    "mul",
    "ne",
    "negative",
    "sgn",
    "softmax",
    "sub",
]

bitwise_invert = method()(alias("bitwise_invert", logic.bitwise_not))
cat = alias("cat", joining.concat)
concatenate = alias("concatenate", joining.concat)
clamp = method()(alias("clamp", arithmetic.clip))
div = method()(alias("div", arithmetic.divide))
eq = method()(alias("eq", logic.equal))
floor_mod = method()(alias("floor_mod", arithmetic.remainder))
ge = method()(alias("ge", logic.greater_equal))
greater = method()(alias("greater", logic.greater_than))
gt = method()(alias("gt", logic.greater_than))
le = method()(alias("le", logic.less_equal))
less = method()(alias("less", logic.less_than))
lt = method()(alias("lt", logic.less_than))
mul = method()(alias("mul", arithmetic.multiply))
ne = method()(alias("ne", logic.not_equal))
negative = method()(alias("negative", arithmetic.neg))
sgn = method()(alias("sgn", arithmetic.sign))
sub = method()(alias("sub", arithmetic.subtract))


@named_in_errors
def softmax(input: Tensor, dim: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """``nn.functional.softmax``, but by default along axis 0 of 0, 1 or 3 axes, and else axis 1."""
    usual = 0 if input.ndim in (0, 1, 3) else 1
    return activation.softmax(input, usual if dim is None else dim, dtype)
