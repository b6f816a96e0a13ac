"""Unit vectors and the cosines between them, in one sweep each way.

They serve floats up to float32, whose squares and products all fit in float64.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from numbagrad.backend import maths
from numbagrad.backend.dtypes import DType, float32, float64
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.sweep import Sweep, total
from numbagrad.backend.sweep_plans import plan_sweep, with_dense_inputs
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Wanted
from numbagrad.primitives.nn.fused import Fused, PullBack

_Rule = Callable[..., Sequence[Expr]]


def _inverse(length: Expr, floor: Expr) -> Expr:
    return 1 / where(length < floor, floor, length)


def _unit(x: Expr, floor: Expr) -> list[Expr]:
    return [x * _inverse(maths.sqrt(total(x * x)), floor)]


def _unit_gradient(grad: Expr, x: Expr, floor: Expr) -> list[Expr]:
    length = maths.sqrt(squares := total(x * x))
    return [
        (grad - x * where(length < floor, 0, total(grad * x) / squares)) * _inverse(length, floor)
    ]


def _cosine(x: Expr, y: Expr, floor: Expr) -> list[Expr]:
    return [total(x * y) * _inverse(maths.sqrt(total(x * x) * total(y * y)), floor)]


def _cosine_gradient(grad: Expr, x: Expr, y: Expr, floor: Expr) -> list[Expr]:
    lengths = maths.sqrt(total(x * x) * total(y * y))
    return [
        (b - a * where(lengths < floor, 0, total(x * y) / total(a * a)))
        * (grad * _inverse(lengths, floor))
        for a, b in ((x, y), (y, x))
    ]


@functools.cache
def _sweep(rule: _Rule, dtype: DType, grouped: tuple[bool, ...]) -> Sweep:
    def typed(*operands: Expr) -> list[Expr]:
        return [cast(cast(y, float32), dtype) for y in rule(*[cast(x, float64) for x in operands])]

    return Sweep(Formula.trace(typed, [dtype] * len(grouped), [float64]), grouped)


class Directions(Fused):
    """The unit vectors of one tensor, or the cosines of two of one shape and dtype; not empty.

    The scalar is the least divisor.
    """

    def __init__(
        self, name: str, composite: Callable[..., Tensor], axis: int, *inputs: Layout
    ) -> None:
        self.name, self.axis, self.inputs, x = name, axis, inputs, inputs[0].dense()
        self.composite = lambda *operands: composite(*operands, axis)
        self.is_pair, self.seen, output = len(inputs) == 2, x, x
        if self.is_pair:
            before, after = x.shape[:axis], x.shape[axis + 1 :]
            self.seen, output = x.dense((*before, 1, *after)), x.dense(before + after)
        sweep = _sweep(_cosine if self.is_pair else _unit, x.dtype, (False,) * len(inputs))
        kernel = plan_sweep(sweep, x.shape, (axis,), [self.seen, *[x] * len(inputs)])
        self.launches(with_dense_inputs(kernel, 1, inputs), [output], len(inputs), 1)

    def plan_backward(self, grad: Layout, wanted: Wanted) -> PullBack:
        x, count = self.inputs[0].dense(), len(self.inputs)
        rule = _cosine_gradient if self.is_pair else _unit_gradient
        sweep = _sweep(rule, x.dtype, (self.is_pair, *[False] * count))
        kernel = plan_sweep(sweep, x.shape, (self.axis,), [*[x] * count, self.seen, *[x] * count])
        kernel = with_dense_inputs(kernel, count, (grad, *self.inputs))
        return launcher(kernel, [x] * count, 1 + count, 1)
