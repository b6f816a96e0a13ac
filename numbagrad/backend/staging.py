"""Building one kernel out of several, for back ends: copies before it, and passes after it."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import types
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, index, where
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, merge_axes
from numbagrad.backend.reducers import SUM, Reducer


def plan_copy(target: Layout, source: Layout) -> Kernel:
    """Copies, converting to the target's dtype."""
    return target.device.plan_map(conversion(source.dtype, target.dtype), [target], [source])


def with_copied_operand(kernel: Kernel, position: int, source: Layout, copy: Layout) -> Kernel:
    """``kernel``, which expects ``copy`` as its buffer at ``position``, but fed ``source``."""
    allocate, fill, at = copy.device.allocate, plan_copy(copy, source), 2 * position

    def staged(*args: Any) -> None:
        temporary = allocate(copy.nbytes)
        fill(temporary, 0, args[at], args[at + 1])
        kernel(*args[:at], temporary, 0, *args[at + 2 :])

    return staged


def chained(first: Kernel, between: Layout, second: Kernel) -> Kernel:
    """Runs ``first`` into a temporary, which is the only input of ``second``."""
    return types.MethodType(_run_chained, (first, between, second))  # lighter than a closure


def _run_chained(parts: tuple[Kernel, Layout, Kernel], output: Any, at: int, *args: Any) -> None:
    first, between, second = parts
    temporary = between.device.allocate(between.nbytes)
    first(temporary, 0, *args)
    second(output, at, temporary, 0)


def plan_total(parts: Layout) -> Kernel:
    """Sums over the first axis, into a contiguous output."""
    as_is, total = conversion(parts.dtype, parts.dtype), parts.dense(parts.shape[1:])
    return parts.device.plan_reduce(as_is, SUM, total, [parts], [0])


# Plans one pass over inputs of shape [outer, length, inner]. With the given output it must finish
# the reduction; with None, or if it cannot, it leaves totals of shape [outer, segments, inner].
PassPlanner = Callable[[Formula, Reducer, Layout | None, list[Layout], int], tuple[Kernel, Layout]]


def plan_passes(
    plan_pass: PassPlanner,
    formula: Formula,
    reducer: Reducer,
    output: Layout,
    inputs: Sequence[Layout],
    axes: Sequence[int],
    divisor: int | None = None,
) -> Kernel:
    """Any reduction, as passes that each reduce the last run of neighbouring axes."""
    shape = inputs[0].shape
    divisor = divisor or math.prod([shape[axis] for axis in axes])
    reduced = [axis for axis in axes if shape[axis] > 1]
    start = stop = max(reduced, default=-1) + 1
    while start > 0 and (start - 1 in reduced or shape[start - 1] == 1):
        start -= 1
    groups = [slice(0, start), slice(start, stop), slice(stop, None)]
    earlier = [axis for axis in reduced if axis < start]

    sizes = tuple([math.prod(shape[group]) for group in groups])
    views, copied = [], []
    for position, x in enumerate(inputs, start=1):
        view = x.dense(sizes) if x.contiguous else _merged(x, groups)
        if len(view.shape) > len(groups):  # a group has no single stride
            source = _distinct(x, groups)
            view = _merged(source.dense().broadcast_to(shape), groups)
            copied.append((position, source))
        views.append(view)
    kernel, totals = plan_pass(formula, reducer, None if earlier else output, views, divisor)
    for position, source in copied:
        kernel = with_copied_operand(kernel, position, source, source.dense())
    if totals is output:
        return kernel
    totals = totals.dense((*shape[:start], *totals.shape[1:]))
    as_is = conversion(totals.dtype, totals.dtype)
    rest = plan_passes(plan_pass, as_is, reducer, output, [totals], [*earlier, start], divisor)
    return chained(kernel, totals, rest)


def _merged(layout: Layout, groups: Sequence[slice]) -> Layout:
    parts = [merge_axes(layout.shape[group], [layout.strides[group]]) for group in groups]
    return layout.strided([n for ns, _ in parts for n in ns], [s for _, (ss,) in parts for s in ss])


def _distinct(layout: Layout, groups: Sequence[slice]) -> Layout:
    """What a copy must hold: a group that only repeats its values need not be written out."""
    shape = [n if any(layout.strides[g]) else 1 for g in groups for n in layout.shape[g]]
    return layout.strided(shape, layout.strides)


def plan_matmul_in(
    dtype: DType, output: Layout, a: Layout, b: Layout, bias: Layout | None
) -> Kernel:
    """A product computed on copies of the operands in a wider ``dtype``, and rounded once."""
    operands = [a, b] if bias is None else [a, b, bias]
    sources = [x.unbroadcast() for x in operands]
    copies = [source.dense(dtype=dtype) for source in sources]
    wide = [copy.broadcast_to(x.shape) for copy, x in zip(copies, operands, strict=True)]
    product = output.dense(dtype=dtype)
    kernel = output.device.plan_matmul(product, wide[0], wide[1], wide[2] if bias else None)
    for position, (source, copy) in enumerate(zip(sources, copies, strict=True), start=1):
        kernel = with_copied_operand(kernel, position, source, copy)
    return chained(kernel, product, plan_copy(output, product))


def plan_matmul_by_reduction(output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel:
    """A product of any dtype, as a sum over the middle axis of ``[..., M, K, N]``."""
    *batch, rows, columns = output.shape
    shape = (*batch, rows, a.shape[-1], columns)
    inputs = [
        a.strided(shape, (*a.strides, 0)),
        b.strided(shape, (*b.strides[:-2], 0, *b.strides[-2:])),
    ]
    if bias is not None:
        inputs.append(bias.broadcast_to(shape))
    formula = _term(output.dtype, len(inputs))
    if rows == 1 or math.prod(batch) == 1:
        return output.device.plan_reduce(formula, SUM, output, inputs, [len(shape) - 2])

    # One matrix at a time: to merge the batch with M, B would be written out M times.
    matrices = [x.strided(x.shape[-3:], x.strides[-3:]) for x in inputs]
    kernel = output.device.plan_reduce(formula, SUM, output.dense((rows, columns)), matrices, [1])
    steps = [
        [s * output.dtype.itemsize for s in x.strides[: len(batch)]] for x in (output, *inputs)
    ]

    def each_matrix(*args: Any) -> None:
        moved = list(args)
        for position in itertools.product(*map(range, batch)):
            shifts = [sum(map(operator.mul, position, each)) for each in steps]
            moved[1::2] = map(operator.add, args[1::2], shifts)
            kernel(*moved)

    return each_matrix


@functools.cache
def _term(dtype: DType, operands: int) -> Formula:
    def term(a: Expr, b: Expr, bias: Expr | None = None) -> Expr:
        return a * b if bias is None else where(index == 0, a * b + bias, a * b)

    return Formula.trace(term, [dtype] * operands)
