"""A typed formula as an op: mapped over tensors, or mapped and reduced in one pass.

The gradient of either is again a mapped formula, so derivatives of any order are fused.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from numbagrad.autograd.dispatch import Plans, dispatch, keep, run
from numbagrad.autograd.op import Grads, Op, Scalars, Tensors, Wanted, launch
from numbagrad.backend.dtypes import DType
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.reducers import MEAN, SUM, Reducer
from numbagrad.core.maps import do_nothing, filled, plan_map
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import broadcast_shapes
from numbagrad.ops.views import broadcast_view, reshaped


class _Derivative(NamedTuple):
    passed: dict[int, int]  # inputs whose gradient is that of an output, with no kernel at all
    computed: list[int]  # the inputs whose gradients the formula gives
    formula: Formula | None
    saved: list[int]


@functools.cache
def _derivative(
    formula: Formula, given: tuple[int, ...], wanted: Wanted, keeps_output: bool
) -> _Derivative:
    inputs = [position for position, needed in enumerate(wanted) if needed]
    whole, saved = formula.gradient(given, inputs, keeps_output)
    sources = [whole.copies(output) for output in range(len(inputs))]
    passed = {x: at for x, at in zip(inputs, sources, strict=True) if at is not None}
    computed = [x for x in inputs if x not in passed]
    if not computed:
        return _Derivative(passed, computed, None, [])
    if passed:
        whole, saved = formula.gradient(given, computed, keeps_output)
    return _Derivative(passed, computed, whole, saved)


class _FormulaOp(Op):
    formula: Formula
    keeps_output: bool

    def __init__(self, name: str, formula: Formula) -> None:
        self.name, self.formula = name, formula
        self._everything = tuple(range(len(formula.outputs)))
        self._derivatives: dict[Wanted, _Derivative] = {}
        self._gradient_ops: Plans = {}

    def saves(self, wanted: Wanted) -> Sequence[int]:
        try:
            return self._derivatives[wanted].saved
        except KeyError:
            return self._derive(wanted).saved

    def _derive(self, wanted: Wanted) -> _Derivative:
        given = [at for at in self._everything if self.formula.outputs[at].is_inexact]
        derivative = _derivative(self.formula, tuple(given), wanted, self.keeps_output)
        return self._derivatives.setdefault(wanted, derivative)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        key: Any
        if type(grad) is dict:
            given = tuple(sorted(grad))
            inputs = [grad[position] for position in given]
            passed, computed, formula, needs = _derivative(self.formula, given, wanted, False)
            key = (formula, *[x._layout for x in inputs])
        else:
            passed, computed, formula, needs = self._derivatives.get(wanted) or self._derive(wanted)
            inputs, key = [grad], (formula, grad._layout)
        grads: list[Tensor | None] = [None] * len(wanted)
        for position in passed:
            grads[position] = inputs[passed[position]]
        if formula is not None:
            for position in needs:
                inputs.append(saved[position])
            op = self._gradient_ops.get(key)
            if op is None:
                layouts = [x._layout for x in inputs]
                op = keep(self._gradient_ops, key, map_op(f"{self.name}_grad", formula, *layouts))
            results = run(op, inputs, scalars)
            if len(computed) == 1:
                grads[computed[0]] = results
            else:
                for position, result in zip(computed, results, strict=True):
                    grads[position] = result
        return grads


class _Map(_FormulaOp):
    keeps_output = True

    def __init__(self, name: str, formula: Formula, *inputs: Layout) -> None:
        super().__init__(name, formula)
        shape = broadcast_shapes(layout.shape for layout in inputs)
        self.outputs = [inputs[0].dense(shape, value.dtype) for value in formula.outputs]
        self.output, self.kernel = self.outputs[0], plan_map(formula, self.outputs, inputs)


class _MapToSeveral(_Map):
    def forward(self, inputs: Tensors, scalars: Scalars) -> tuple[Tensor, ...]:
        return launch(self.kernel, self.outputs, inputs, scalars)


def map_op(name: str, formula: Formula, *inputs: Layout) -> Op:
    """``formula`` at each element of inputs that broadcast together."""
    return (_Map if len(formula.outputs) == 1 else _MapToSeveral)(name, formula, *inputs)


def apply_formula(name: str, formula: Formula, inputs: Tensors, *scalars: complex) -> Tensor:
    result: Tensor = dispatch(map_op, inputs, name, formula, scalars=scalars)
    return result


class Reduce(_FormulaOp):
    """``formula`` reduced along ``axes``. It has a gradient if the reducer adds."""

    keeps_output = False

    def __init__(
        self,
        name: str,
        formula: Formula,
        reducer: Reducer,
        axes: tuple[int, ...],
        keepdim: bool,
        dtype: DType,
        *inputs: Layout,
    ) -> None:
        super().__init__(name, formula)
        self.reducer, self.axes = reducer, axes
        self.shape = shape = broadcast_shapes(layout.shape for layout in inputs)
        self.count = math.prod(shape[axis] for axis in axes)
        self.kept: Shape = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
        dropped = tuple(size for axis, size in enumerate(shape) if axis not in axes)
        self.output = inputs[0].dense(self.kept if keepdim else dropped, dtype)
        self.kernel = do_nothing
        if self.count and self.output.size:
            stretched = [layout.broadcast_to(shape) for layout in inputs]
            self.kernel = self.output.device.plan_reduce(
                formula, reducer, self.output, stretched, axes
            )

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        if self.count:
            return Op.forward(self, inputs, scalars)
        empty = math.nan if self.reducer is MEAN else self.reducer.neutral(self.output.dtype)
        return filled(self.output, empty)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        if self.reducer not in (SUM, MEAN):
            return Op.backward(self, grad, wanted, saved, scalars)
        grad = grad.astype(self.formula.outputs[0].dtype)
        if self.reducer is MEAN:
            grad = grad / self.count
        spread = broadcast_view(reshaped(grad, self.kept), self.shape)
        return super().backward(spread, wanted, saved, scalars)
