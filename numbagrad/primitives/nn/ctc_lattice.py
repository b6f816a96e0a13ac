"""CTC's recursion over time as one op, with a launch for each step in either direction.

The states of all samples lie in one line. Each sample's have ``MARGIN`` cells that never live on
both sides, so that a step may read its neighbours without a test.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

from numbagrad.backend import maths
from numbagrad.backend.dtypes import DType, bool_
from numbagrad.backend.expr import Expr, where, with_gradient
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import byte_strides
from numbagrad.core.maps import copy_into, copy_of, filled, map_call
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import is_grad_enabled
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import run
from numbagrad.primitives.formulas import apply_formula
from numbagrad.primitives.joining import stacked
from numbagrad.primitives.nn.padding import surrounded
from numbagrad.primitives.views import broadcast_view

NEVER = -math.inf
MARGIN = 2


def _either_gradient(grad: Expr, out: Expr, a: Expr, b: Expr) -> list[Expr]:
    # Not from `out`, which rounds the smaller part away when both are far from 0.
    pairs = (a, b), (b, a)
    return [where(own == NEVER, 0, grad * maths.sigmoid(own - other)) for own, other in pairs]


@with_gradient(_either_gradient)
def either(a: Expr, b: Expr) -> Expr:
    """The sum of two probabilities, as logarithms. Both may be impossible."""
    top = maths.maximum(a, b)
    return where(top == NEVER, top, top + maths.log1p(maths.exp(-maths.absolute(a - b))))


@functools.cache
def _advancing(dtype: DType) -> Formula:
    def step(live: Expr, skips: Expr, own: Expr, last: Expr, earlier: Expr, emit: Expr) -> Expr:
        return where(live, emit + either(either(own, last), where(skips, earlier, NEVER)), own)

    return Formula.trace(step, [bool_] * 2 + [dtype] * 4)


@functools.cache
def _sharing(dtype: DType) -> Formula:
    """A step's slopes by the three states that it reads."""

    def shares(live: Expr, skips: Expr, own: Expr, last: Expr, earlier: Expr) -> list[Expr]:
        terms = own, last, where(skips, earlier, NEVER)
        top = functools.reduce(maths.maximum, terms)
        parts = [where(term == NEVER, 0, maths.exp(term - top)) for term in terms]
        scale = where(top == NEVER, 0, 1 / (parts[0] + parts[1] + parts[2]))
        return [where(live, part * scale, int(at == 0)) for at, part in enumerate(parts)]

    return Formula.trace(shares, [bool_] * 2 + [dtype] * 3)


@functools.cache
def _carrying(dtype: DType) -> Formula:
    def carried(total: Expr, *operands: Expr) -> Expr:
        for share, grad in zip(operands[:3], operands[3:], strict=True):
            total += where(share == 0, 0, share * grad)  # a nan must not cross the margin
        return total

    return Formula.trace(carried, [dtype] * 7)


def _row_by_row(formula: Formula, *operands: Tensor) -> None:
    """``map_into`` for matrices, where a row may read the rows that were written before it."""
    kernel, walks = map_call(formula, [x[0] for x in operands])[0], list[Any]()
    for x in operands:
        down = byte_strides(x._layout)[0]
        walks += itertools.repeat(x._storage), itertools.count(x._offset, down)
    for memory in itertools.islice(zip(*walks, strict=True), len(operands[0])):
        kernel(*memory)


def _sources(x: Tensor) -> list[Tensor]:
    """For the cells from ``MARGIN`` on: itself, the one before, and the one before that."""
    return [x[..., 2:], x[..., 1:-1], x[..., :-2]]


def _carried_back(grad: Tensor, shares: Sequence[Tensor]) -> Tensor:
    """The whole gradient of each cell, through all later steps."""
    formula, inner = _carrying(grad.dtype), slice(MARGIN, -MARGIN)
    shares = [shares[0][:, :-2], shares[1][:, 1:-1], shares[2][:, 2:]]
    if is_grad_enabled() and grad.size:
        rows = [grad[-1]]
        for time in reversed(range(len(grad) - 1)):
            later = _sources(rows[-1][MARGIN:])[::-1]
            operands = [grad[time, inner], *(share[time] for share in shares), *later]
            rows.append(surrounded(apply_formula("ctc_loss", formula, operands), ((2, 2),)))
        return stacked(rows[::-1])
    whole = copy_of(grad)
    own, later = whole[:-1, inner], _sources(whole[1:, MARGIN:])[::-1]
    _row_by_row(formula, *(x[::-1] for x in (own, own, *shares, *later)))
    return whole


class _Lattice(Op):
    name = "ctc_loss"

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        live, skips, start, emitted = (x.detach().contiguous() for x in inputs)
        steps, cells = shape = emitted._layout.shape
        table = filled(emitted._layout.dense((steps + 1, cells)), NEVER)
        copy_into(table[0], start)
        tests = live[:, MARGIN:], broadcast_view(skips, shape)[:, MARGIN:]
        operands = table[1:, MARGIN:], *tests, *_sources(table[:-1]), emitted[:, MARGIN:]
        _row_by_row(_advancing(table.dtype), *operands)
        return table

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1, 4)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        live, skips, table = saved[0], saved[1], saved[4]
        operands = live[:, MARGIN:], skips[MARGIN:], *_sources(table[:-1])
        shares: Any = apply_formula("ctc_loss_grad", _sharing(table.dtype), operands)
        return None, None, None, live.where(_carried_back(grad, shares)[1:], 0)


def final_chances(live: Tensor, skips: Tensor, start: Tensor, emitted: Tensor) -> Tensor:
    """The log-probability of each cell after the last step, given those at the constant ``start``.

    ``live`` and ``emitted`` are ``[steps, cells]``. A cell that is not live keeps its value, and
    one that ``skips`` can also be reached from two cells before.
    """
    chances: Tensor = run(_Lattice(), (live, skips, start, emitted))[-1] if len(emitted) else start
    return chances
