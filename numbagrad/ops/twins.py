"""The in-place twins: each ``name_`` is derived from the method ``name``.

``twins.pyi``, written by ``tools/generate_stubs.py``, shows them to type checkers.
"""

from __future__ import annotations

from numbagrad.core.tensor import Operand, Tensor, method
from numbagrad.ops.arguments import tensor_op
from numbagrad.ops.inplace import (
    map_twin,
    overwrite,
    predicate_twin,
    reshaping_twin,
    scan_twin,
    twin,
)
from numbagrad.ops.logic import where

_MAPS = """
    abs acos acosh add asin asinh atan atanh bitwise_and bitwise_invert bitwise_left_shift
    bitwise_not bitwise_or bitwise_right_shift bitwise_xor ceil clamp clip copysign cos cosh digamma
    div divide erf erfinv exp expm1 floor floor_divide floor_mod frac gammaln hypot i0 ldexp lgamma
    log log10 log1p log2 logit mod mul multiply nan_to_num neg polygamma pow reciprocal remainder
    round rsqrt scale sigmoid sin sinc sinh sqrt square sub subtract tan tanh trunc
"""
_PREDICATES = """
    equal greater_equal greater_than less less_equal less_than logical_and logical_not logical_or
    logical_xor not_equal
"""
_OTHERS = """
    addmm baddbmm fill_diagonal_tensor gammainc gammaincc gcd index_add index_fill index_put lcm
    lerp masked_fill masked_scatter multigammaln put_along_axis renorm scatter scatter_add tril triu
"""
_FAMILIES = {
    map_twin: _MAPS,
    predicate_twin: _PREDICATES,
    twin: _OTHERS,
    reshaping_twin: "cast flatten reshape squeeze t transpose unsqueeze",
    scan_twin: "cumprod cumsum",
}


@tensor_op
def where_(
    condition: Tensor, x: Tensor | None = None, y: Operand | None = None, name: str | None = None
) -> Tensor:
    """``where`` in place; returns ``x``, which it changed."""
    if x is None or y is None:
        raise ValueError("x and y must both be given")
    return overwrite(x, lambda: where(condition, x, y))


__all__ = ["where_"]

for _derive, _names in _FAMILIES.items():
    for _name in _names.split():
        if hasattr(Tensor, _name):
            _twin = vars(Tensor.__base__).get(f"{_name}_") or _derive(getattr(Tensor, _name))
            globals()[f"{_name}_"] = method(f"{_name}_")(_twin)
            __all__ += [f"{_name}_"]
