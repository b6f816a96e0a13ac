"""Second names of ops, most of which Paddle took from PyTorch."""

from numbagrad.core.errors import alias
from numbagrad.core.tensor import method
from numbagrad.ops import arithmetic, logic

__all__ = [
    "bitwise_invert",
    "clamp",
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
    "sub",
]

bitwise_invert = method()(alias("bitwise_invert", logic.bitwise_not))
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
