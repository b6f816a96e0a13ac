"""Linear interpolation, with the precision and the roundings of its gradients spelled out."""

from __future__ import annotations

import functools

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, conj, fma, real, where, with_gradient
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core import flags
from numbagrad.core.dtype import SCALAR_KINDS, result_type
from numbagrad.core.tensor import Scalar, Tensor
from numbagrad.dispatch.arguments import as_number
from numbagrad.dispatch.keywords import UNARY
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.formulas import Map
from numbagrad.primitives.inplace import by_copy
from numbagrad.primitives.pointwise import INEXACT, admit


@op("tensor.math", method=True, inplace=by_copy, keywords=UNARY)
def lerp(x: Tensor, y: Tensor, weight: Tensor | Scalar, name: str | None = None) -> Tensor:
    """``x + weight * (y - x)``: exactly ``x`` at weight 0, and exactly ``y`` at weight 1.

    All three broadcast and get gradients. For an upstream ``g``, ``y`` gets ``weight * g`` and
    ``x`` the rest of ``g``. That is computed in float64 if the weight is a number or has one
    element, otherwise in float32 at least, and rounded once.

    If ``FLAGS_use_accuracy_compatible_kernel`` is set at the call, ``1 - weight`` and ``weight``
    are instead rounded to the result's dtype, and each then multiplies ``g``.
    """
    inputs: tuple[Tensor, ...]
    if isinstance(weight, Tensor):
        inputs, numbers = (x, y, weight), []
    else:
        number = as_number("weight", weight)
        inputs, numbers = (x, y), [number if isinstance(number, complex) else float(number)]
    settings = flags.is_set(flags.ACCURACY_COMPATIBLE), tuple(map(type, numbers))
    result: Tensor = dispatch(_plan, inputs, *settings, scalars=numbers)
    return result


def _plan(rounds_weights: bool, numbers: tuple[type, ...], *layouts: Layout) -> Op:
    """``numbers`` holds the type of a Python weight, or nothing if that is the last tensor."""
    dtype = admit(INEXACT, result_type([*layouts, *numbers]))
    one_weight = bool(numbers) or layouts[-1].size == 1
    formula = _formula(
        tuple(layout.dtype for layout in layouts),
        tuple(dtypes.WIDEST[SCALAR_KINDS[each]] for each in numbers),
        dtype,
        dtypes.WIDEST[dtype.kind] if one_weight else dtypes.computed_in(dtype),
        rounds_weights,
    )
    return Map("lerp", formula, *layouts)


@functools.cache
def _formula(
    tensors: tuple[DType, ...],
    scalars: tuple[DType, ...],
    dtype: DType,
    wide: DType,
    rounds_weights: bool,
) -> Formula:
    """The result has ``dtype``; the weight and the gradients are worked on in ``wide``."""
    working = dtypes.computed_in(dtype)

    def gradient(grad: Expr, out: Expr, x: Expr, y: Expr, weight: Expr) -> list[Expr]:
        for_weight = grad * conj(y - x)
        if rounds_weights:
            shares = [cast(cast(share, dtype), wide) for share in (1 - weight, weight)]
            return [*(grad * conj(share) for share in shares), for_weight]
        for_y = grad * conj(weight)
        return [grad - for_y, for_y, for_weight]

    @with_gradient(gradient)
    def between(x: Expr, y: Expr, weight: Expr) -> Expr:
        # Stepping from the nearer end keeps a small end from being lost beside a large one.
        x, y, nearer_x = cast(x, working), cast(y, working), real(weight) < 0.5
        end, step = where(nearer_x, x, y), cast(where(nearer_x, weight, weight - 1), working)
        return where(step == 0, end, fma(step, y - x, end))  # y - x may be infinite

    def interpolate(*operands: Expr) -> Expr:
        return cast(cast(between(*(cast(each, wide) for each in operands)), working), dtype)

    return Formula.trace(interpolate, tensors, scalars)
