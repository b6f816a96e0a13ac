"""A typed formula as an op: mapped over tensors, or mapped and reduced in one pass.

The gradient of either is again a mapped formula, so derivatives of any order are fused.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.reducers import MEAN, SUM, Reducer
from numbagrad.core.maps import filled, plan_map
from numbagrad.core.tensor import Tensor, tensor_over
from numbagrad.dispatch.arguments import broadcast_shapes
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.interceptors import in_use
from numbagrad.dispatch.launchers import gradient_launcher
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch, run
from numbagrad.primitives.views import broadcast_view, reshaped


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
        self._given = tuple(at for at, value in enumerate(formula.outputs) if value.is_inexact)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return _derivative(self.formula, self._given, wanted, self.keeps_output).saved

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        key: Any
        if type(grad) is dict:
            given = tuple(sorted(grad))
            inputs = [grad[position] for position in given]
            derivative = _derivative(self.formula, given, wanted, False)
            key = (derivative.formula, *[x._layout for x in inputs])
        else:
            derivative = _derivative(self.formula, self._given, wanted, self.keeps_output)
            inputs, key = [grad], (derivative.formula, grad._layout)
        passed, computed, formula, needs = derivative
        grads: list[Tensor | None] = [None] * len(wanted)
        for position in passed:
            grads[position] = inputs[passed[position]]
        if formula is not None:
            inputs += [saved[position] for position in needs]
            op = self.gradient_plan(key, self._plan_gradient, derivative, wanted, inputs)
            results = run(op, inputs, scalars)
            for at, position in enumerate(computed):
                grads[position] = results[at] if len(computed) > 1 else results
        return grads

    def _plan_gradient(self, derivative: _Derivative, wanted: Wanted, inputs: Tensors) -> Map:
        assert derivative.formula is not None
        return Map(f"{self.name}_grad", derivative.formula, *[x._layout for x in inputs])

    def _add_shortcut(self, derivative: _Derivative, wanted: Wanted, grad: Layout, op: Map) -> None:
        passed, computed, _, saved = derivative
        sources = {**dict.fromkeys(passed, -1), **{x: at for at, x in enumerate(computed)}}
        grads = [sources.get(position) for position in range(len(wanted))]
        shortcut = gradient_launcher(
            op.kernel, op.outputs, len(saved), len(self.formula.scalars), grads
        )
        self.shortcuts = {**(self.shortcuts or {}), (wanted, grad): shortcut}


class _Overwrite(Op):
    def __init__(self, name: str, kernel: Kernel) -> None:
        self.name, self.kernel = name, kernel

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        target = inputs[0]
        memory: list[Any] = [target._storage, target._offset]
        for x in inputs:
            memory += (x._storage, x._offset)
        self.kernel(*memory, *scalars)
        return target


class Map(_FormulaOp):
    """``formula`` at each element of inputs that broadcast together."""

    keeps_output = True

    def __init__(self, name: str, formula: Formula, *inputs: Layout) -> None:
        super().__init__(name, formula)
        shape = broadcast_shapes(layout.shape for layout in inputs)
        self.outputs = [inputs[0].dense(shape, value.dtype) for value in formula.outputs]
        self.kernel = plan_map(formula, self.outputs, inputs)
        self.launches(self.kernel, self.outputs, len(inputs), len(formula.scalars))
        self.saves = functools.cache(self.saves)  # type: ignore[method-assign]

    @functools.cached_property
    def in_place(self) -> Op:
        """The same kernel, writing over its first input, which must have the output's layout."""
        return _Overwrite(f"{self.name}_", self.kernel)

    def _plan_gradient(self, derivative: _Derivative, wanted: Wanted, inputs: Tensors) -> Map:
        op, grad = super()._plan_gradient(derivative, wanted, inputs), inputs[0]._layout
        if len(self.outputs) == 1:
            self._add_shortcut(derivative, wanted, grad, op)
        return op


def apply_formula(name: str, formula: Formula, inputs: Tensors, *scalars: complex) -> Tensor:
    result: Tensor = dispatch(Map, inputs, name, formula, scalars=scalars)
    return result


class Reduce(_FormulaOp):
    """``formula`` reduced along ``axes``. It has a gradient if the reducer adds.

    ``keepdim`` may also be the very shape to give the result.
    """

    keeps_output = False

    def __init__(
        self,
        name: str,
        formula: Formula,
        reducer: Reducer,
        axes: tuple[int, ...],
        keepdim: bool | Shape,
        dtype: DType,
        *inputs: Layout,
    ) -> None:
        super().__init__(name, formula)
        self.reducer, self.axes = reducer, axes
        self.shape = shape = broadcast_shapes(layout.shape for layout in inputs)
        self.count = math.prod(shape[axis] for axis in axes)
        self.kept: Shape = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
        dropped = tuple(size for axis, size in enumerate(shape) if axis not in axes)
        result = keepdim if isinstance(keepdim, tuple) else self.kept if keepdim else dropped
        self.output = inputs[0].dense(result, dtype)
        if self.count and self.output.size:
            stretched = [layout.broadcast_to(shape) for layout in inputs]
            kernel = self.output.device.plan_reduce(formula, reducer, self.output, stretched, axes)
            self.launches(kernel, [self.output], len(inputs), len(formula.scalars))

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        """When there is nothing to reduce."""
        empty = math.nan if self.reducer is MEAN else self.reducer.neutral(self.output.dtype)
        return filled(self.output, empty)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        if self.reducer not in (SUM, MEAN):
            return Op.backward(self, grad, wanted, saved, scalars)
        given, needed = grad, self.needed(wanted)
        if grad._layout.dtype is not self.formula.outputs[0].dtype:
            grad = grad.astype(self.formula.outputs[0].dtype)
        if self.reducer is MEAN:
            grad = grad / self.count
        if is_recording() or in_use:
            spread = broadcast_view(reshaped(grad, self.kept), self.shape)
            return super().backward(spread, needed, saved, scalars)
        spread = self.spread(grad)
        grads = super().backward(spread, needed, saved, scalars)
        derivative = _derivative(self.formula, self._given, needed, False)
        # The same kernel then serves straight on the gradient's memory.
        is_new = (wanted, grad._layout) not in (self.shortcuts or ())
        if grad is given and is_new and derivative.computed and not derivative.passed:
            inputs = [spread, *(saved[position] for position in derivative.saved)]
            key = derivative.formula, spread._layout
            op = self.gradient_plan(key, self._plan_gradient, derivative, needed, inputs)
            self._add_shortcut(derivative, wanted, grad._layout, op)
        return grads

    def needed(self, wanted: Wanted) -> Wanted:
        """Those of the wanted gradients that are not known to be zero."""
        return wanted

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return super().saves(self.needed(wanted))

    def spread(self, grad: Tensor) -> Tensor:
        """The result's gradient repeated along the axes, outside the graph."""
        layout = self.gradient_plan(grad._layout, self._spread, grad._layout)
        return tensor_over(grad._storage, grad._offset, layout)

    def _spread(self, grad: Layout) -> Layout:
        steps = iter(
            [step for size, step in zip(grad.shape, grad.strides, strict=True) if size != 1]
        )
        return grad.strided(self.shape, [0 if size == 1 else next(steps) for size in self.kept])
