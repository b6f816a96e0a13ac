"""A cell run over a whole sequence, as one op.

All inputs are projected by one matrix product. Each step is then two kernels, the recurrent product
and the cell's formula, which write into buffers for the whole sequence. Backward walks the same
way, and finds each weight's gradient with one more product.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.autograd.functional import pull_back
from numbagrad.backend import dtypes
from numbagrad.backend.device import Kernel, PackedMatmul, Steps
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import PLAN_LIMIT, copy_into, copy_of, filled, memory_of, plan_map
from numbagrad.core.tensor import Tensor, allocate, tensor_over
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.joining import divided, stacked
from numbagrad.primitives.nn.cells import Cell, Exprs, Weights, step
from numbagrad.primitives.slicing import window_of
from numbagrad.primitives.views import reshaped

Stepper = Callable[[int], object]

_STEPS_WORTH_PACKING = 4


def _groups(values: Exprs, *counts: int) -> list[Exprs]:
    """Consecutive groups of so many, and then the rest."""
    starts = [sum(counts[:at]) for at in range(len(counts) + 1)]
    return [values[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True)]


def _if_live(live: Exprs, values: Sequence[Any], otherwise: Sequence[Any]) -> list[Any]:
    if not live:
        return list(values)
    return [where(live[0], *pair) for pair in zip(values, otherwise, strict=True)]


@functools.cache
def _advancing(cell: Cell, dtype: DType, masked: bool) -> Formula:
    def advance(*symbols: Expr) -> Exprs:
        x, h, old, live = _groups(symbols, cell.gates, cell.gates, cell.states)
        new, notes = cell.advance(x, h, old)
        return [*_if_live(live, new, old), *notes]

    count = 2 * cell.gates + cell.states
    return Formula.trace(advance, [dtype] * count + [dtypes.bool_] * masked)


@functools.cache
def _retreating(cell: Cell, dtype: DType, masked: bool) -> Formula:
    counts = (2, cell.states, cell.notes, cell.states, cell.states)

    def retreat(*symbols: Expr) -> Exprs:
        (given, recurrent), carried, notes, old, new, live = _groups(symbols, *counts)
        grads = [given + recurrent + carried[0], *carried[1:]]
        for_gates, for_old = cell.retreat(grads, notes, old, new)
        results = _if_live(live, [*for_gates, *for_old], [*[0] * len(for_gates), *grads])
        return [cast(result, dtype) for result in results]

    return Formula.trace(retreat, [dtype] * sum(counts) + [dtypes.bool_] * masked)


_window_of = functools.lru_cache(PLAN_LIMIT)(window_of)


def _part(x: Tensor, *picks: int | range) -> Tensor:
    """A view outside the graph."""
    _, part, shift = _window_of(x._layout, picks)
    return tensor_over(x._storage, x._offset + shift, part)


@functools.lru_cache(PLAN_LIMIT)
def _matrix(x: Layout, flip: bool) -> Layout:
    layout = x.dense((x.size // x.shape[-1], x.shape[-1]))
    return layout.permuted((1, 0)) if flip else layout


def _rows(x: Tensor, flip: bool = False) -> Tensor:
    """A contiguous tensor as a matrix, or the transpose of that, outside the graph."""
    return tensor_over(x._storage, x._offset, _matrix(x._layout, flip))


@functools.lru_cache(PLAN_LIMIT)
def _gate(x: Layout, hidden: int) -> tuple[Layout, range]:
    """The layout of one gate in a contiguous buffer, and where each starts."""
    size = x.dtype.itemsize
    return x.strided((*x.shape[:-1], hidden), x.strides), range(
        0, x.shape[-1] * size, hidden * size
    )


@functools.lru_cache(PLAN_LIMIT)
def _at_one_step(x: Layout) -> tuple[Layout, int]:
    """And the bytes between steps. An operand with three axes has a slice for each step."""
    if len(x.shape) < 3:
        return x, 0
    return x.strided(x.shape[1:], x.strides[1:]), x.strides[0] * x.dtype.itemsize


def _stepper(kernel: Kernel, operands: Tensors) -> Stepper:
    arguments: list[Any] = [part for x in operands for part in (x._storage, x._offset)]
    strides = [_at_one_step(x._layout)[1] for x in operands]
    moving = [(2 * at + 1, x._offset, strides[at]) for at, x in enumerate(operands) if strides[at]]

    def launch(time: int) -> None:
        for slot, offset, stride in moving:
            arguments[slot] = offset + time * stride
        kernel(*arguments)

    return launch


@functools.lru_cache(PLAN_LIMIT)
def _plan_map(formula: Formula, *operands: Layout) -> Kernel:
    layouts, outputs = [_at_one_step(x)[0] for x in operands], len(formula.outputs)
    return plan_map(formula, layouts[:outputs], layouts[outputs:])


def _mapper(formula: Formula, *operands: Tensor) -> Stepper:
    return _stepper(_plan_map(formula, *[x._layout for x in operands]), operands)


@functools.lru_cache(PLAN_LIMIT)
def _plan_product(
    output: Layout, a: Layout, b: Layout, bias: Layout | None = None
) -> Kernel | PackedMatmul:
    often, a = len(a.shape) == 3 and a.shape[0] >= _STEPS_WORTH_PACKING, _at_one_step(a)[0]
    packed = a.device.plan_packed_matmul(output, a, b, bias) if often else None
    return packed or a.device.plan_matmul(output, a, b, bias)


def _multiplier(output: Tensor, a: Tensor, b: Tensor, *bias: Tensor) -> Stepper:
    plan = _plan_product(*[x._layout for x in (output, a, b, *bias)])
    if not isinstance(plan, PackedMatmul):
        return _stepper(plan, [output, a, b, *bias])
    return _stepper(plan.multiply, [output, a, _packed(plan, b), *bias])


def _packed(plan: PackedMatmul, b: Tensor) -> Tensor:
    packed = allocate(plan.packed)
    plan.pack(packed._storage, 0, b._storage, b._offset)
    return packed


@functools.lru_cache(PLAN_LIMIT)
def _plan_steps(steps: Steps) -> PackedMatmul | None:
    often = len(steps.times) >= _STEPS_WORTH_PACKING
    return steps.product[0].device.plan_steps(steps) if often else None


def _recur(
    times: range, product_first: bool, product: Tensors, formula: Formula, *operands: Tensor
) -> None:
    """What ``Steps`` describes."""
    factors, elements = (tuple([x._layout for x in each]) for each in (product, operands))
    if plan := _plan_steps(Steps(times, product_first, factors, formula, elements)):
        output, a, b, *bias = product
        plan.multiply(*memory_of([output, a, _packed(plan, b), *bias, *operands]))
        return
    stages = [_multiplier(*product), _mapper(formula, *operands)]
    first, second = stages if product_first else stages[::-1]
    for time in times:
        first(time)
        second(time)


@functools.lru_cache(PLAN_LIMIT)
def _plan_whole(lead: tuple[int, ...], a: Layout, b: Layout, bias: Layout | None = None) -> Any:
    output = a.dense((*(lead or a.shape[:1]), b.shape[1]))
    kernel = a.device.plan_matmul(_matrix(output, False), a, b, bias)
    return launcher(kernel, [output], 2 if bias is None else 3)


def _product(a: Tensor, b: Tensor, *bias: Tensor, lead: tuple[int, ...] = ()) -> Tensor:
    """Of two matrices, with the result's rows in the shape ``lead``."""
    result: Tensor = _plan_whole(lead, *[x._layout for x in (a, b, *bias)])((a, b, *bias), ())
    return result


class Recurrence(Op):
    """Of contiguous ``x``, weights, initial states and perhaps ``live``, in float32 or float64.

    It gives each step's output and the final states; then, for backward alone, the history of each
    state and the cell's notes.
    """

    def __init__(self, cell: Cell, reverse: bool, x: Layout, *others: Layout) -> None:
        self.name, self.cell, self.reverse, self.inputs = cell.name, cell, reverse, 1 + len(others)
        self.lead, self.hidden = x.shape[:2], others[1].shape[1]
        steps, batch = self.lead
        self.times = range(steps)[:: -1 if reverse else 1]
        self.spans = (range(steps), range(1, steps + 1))[:: -1 if reverse else 1]  # old and new
        self.state = x.dense((batch, self.hidden))
        self.history = x.dense((steps + 1, batch, self.hidden))
        self.block = x.dense((steps, batch, self.hidden))
        self.gates = x.dense((steps, batch, cell.gates * self.hidden))
        self.first_history = self.inputs + 1 + cell.states

    def _blocks(self, *buffers: Tensor) -> list[Tensor]:
        """A view of each gate."""
        return [
            tensor_over(x._storage, x._offset + start, layout)
            for x in buffers
            for layout, starts in [_gate(x._layout, self.hidden)]
            for start in starts
        ]

    def forward(self, inputs: Tensors, scalars: Scalars) -> tuple[Tensor, ...]:
        cell, (x, weight_ih, weight_hh, bias_ih, bias_hh, *rest) = self.cell, inputs
        live = rest[cell.states :]
        projected = _product(_rows(x), _rows(weight_ih, flip=True), bias_ih, lead=self.lead)
        # The notes take the place of the projected inputs, as far as those go.
        notes = [projected] + [allocate(self.block) for _ in range(cell.gates, cell.notes)]
        notes = notes if cell.notes else []
        histories = [allocate(self.history) for _ in range(cell.states)]
        old, new = ([_part(history, span) for history in histories] for span in self.spans)
        for state, initial in zip(old, rest, strict=False):
            copy_into(_part(state, self.times[0]), initial)

        recurrent = allocate(_at_one_step(self.gates)[0])
        _recur(
            *(self.times, True, (recurrent, old[0], _rows(weight_hh, flip=True), bias_hh)),
            _advancing(cell, x._layout.dtype, bool(live)),
            *(*new, *self._blocks(*notes)),
            *(*self._blocks(projected, recurrent), *old, *live),
        )
        finals = [copy_of(_part(state, self.times[-1])) for state in new]
        return new[0], *finals, *histories, *notes

    def saves(self, wanted: Wanted) -> Sequence[int]:
        cell = self.cell
        count = cell.states + (cell.notes and 1 + cell.notes - cell.gates)
        return [*range(self.inputs), *range(self.first_history, self.first_history + count)]

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        cell, inputs = self.cell, [saved[at] for at in range(self.inputs)]
        if is_recording():
            return self._differentiable_backward(grad, wanted, inputs)
        (x, weight_ih, weight_hh), live = inputs[:3], inputs[5 + cell.states :]
        kept = [saved[at] for at in self.saves(wanted)[self.inputs :]]
        old, new = ([_part(each, span) for each in kept[: cell.states]] for span in self.spans)
        recurrent = filled(self.state, 0)
        given = grad[0] if 0 in grad else filled(self.state, 0)
        carried = [
            copy_of(grad[at]) if at in grad else filled(self.state, 0)
            for at in range(1, 1 + cell.states)
        ]

        for_gates = [allocate(self.gates) for _ in range(1 + cell.apart)]
        _recur(
            *(self.times[::-1], False, (recurrent, for_gates[-1], weight_hh)),
            _retreating(cell, x._layout.dtype, bool(live)),
            *(*self._blocks(*for_gates), *carried),
            *(given, recurrent, *carried, *self._blocks(*kept[cell.states :]), *old, *new, *live),
        )

        totals = [_rows(each).sum(0) for each in for_gates] if any(wanted[3:5]) else []
        return [
            _product(_rows(for_gates[0]), weight_ih, lead=self.lead) if wanted[0] else None,
            _product(_rows(for_gates[0], flip=True), _rows(x)) if wanted[1] else None,
            _product(_rows(for_gates[-1], flip=True), _rows(old[0])) if wanted[2] else None,
            totals[0] if wanted[3] else None,
            copy_of(totals[-1]) if wanted[4] else None,
            recurrent + carried[0] if wanted[5] else None,
            *carried[1:],
            *[None] * len(live),
        ]

    def _differentiable_backward(self, grad: Any, wanted: Wanted, inputs: Tensors) -> Grads:
        # Aliases, because one input may depend on another, and that path is the engine's.
        x, *rest = aliases = [reshaped(each, each._layout.shape) for each in inputs]
        states, live = rest[4:][: self.cell.states], rest[4 + self.cell.states :]
        results = _stepwise(self.cell, self.reverse, x, Weights(*rest[:4]), states, *live)
        sources = [alias for alias, needed in zip(aliases, wanted, strict=True) if needed]
        found = iter(pull_back([results[at] for at in grad], sources, list(grad.values()), True))
        return [next(found) if needed else None for needed in wanted]


def each_step(x: Tensor) -> list[Tensor]:
    """``list(x)`` as copies, whose gradients are joined once and not each padded to the whole."""
    return [reshaped(part, x._layout.shape[1:]) for part in divided(x, [1] * len(x), 0)]


def _stepwise(
    cell: Cell,
    reverse: bool,
    x: Tensor,
    weights: Weights,
    states: Tensors,
    live: Tensor | None = None,
    projection: Tensor | None = None,
) -> list[Tensor]:
    """The composite."""
    outputs, order = [], -1 if reverse else 1
    for time, each in list(enumerate(each_step(x)))[::order]:
        new = step(cell, each, states, weights)
        if projection is not None:
            new[0] = new[0] @ projection
        if live is not None:
            new = [live[time].where(*pair) for pair in zip(new, states, strict=True)]
        outputs.append(new[0])
        states = new
    return [stacked(outputs[::order]), *states]


def run_cell(
    cell: Cell,
    reverse: bool,
    x: Tensor,
    weights: Weights,
    states: Tensors,
    live: Tensor | None = None,
    projection: Tensor | None = None,
) -> list[Tensor]:
    """The outputs, ``[steps, batch, hidden]``, and then the final states.

    ``x`` is ``[steps, batch, inputs]``, with at least one step. Where the bools ``live``, of shape
    ``[steps, batch, 1]``, are false, the states stay as they were. Half types run in float32.
    """
    gates, hidden = weights.weight_hh._layout.shape
    expected = [(gates, x._layout.shape[2]), (cell.gates * hidden, hidden), (gates,), (gates,)]
    expected += [(x._layout.shape[1], hidden)] * cell.states
    operands = [x, *weights, *states]
    if projection is not None or not x.size or [t._layout.shape for t in operands[1:]] != expected:
        return _stepwise(cell, reverse, x, weights, states, live, projection)
    dtype = functools.reduce(dtypes.promote, [each._layout.dtype for each in operands])
    wide = dtypes.computed_in(dtype)
    operands = [
        each
        if each._layout.dtype is wide and each._layout.contiguous
        else each.astype(wide).contiguous()
        for each in operands
    ]
    results = dispatch(Recurrence, operands + ([] if live is None else [live]), cell, reverse)
    return [x if dtype is wide else x.astype(dtype) for x in results[: 1 + cell.states]]
