"""Plans one pass of a reduction over ``[outer, length, inner]``.

The shape alone picks the order of the sum: across the lanes of a row when the reduced axis is last
and long, and otherwise straight down each column. Strides only pick how the values are fetched.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable

from kernels_cpu.map.plan import element_work, lowered
from kernels_cpu.runtime import abi, threads
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, ceil_div, round_up
from numbagrad.backend.reducers import Reducer
from numbagrad.backend.seam import Signature
from numbagrad.backend.staging import with_copied_operand

_WORTH_A_KERNEL = 1 << 16
_LEAST_BLOCK = 256  # columns; shorter stretches of a row are slow to fetch


def row_lanes(dtype: DType) -> int:
    return abi.ROW_LANE_BYTES // max(dtype.itemsize, 4)


class _Pass:
    """What no shape changes. It is hashed by identity, and so is quick to find kernels by."""

    def __init__(self, formula: Formula, reducer: Reducer, output: DType | None) -> None:
        self.reduction = reducer.lower(formula, output, lowered)
        value = self.reduction.value
        self.lanes, self.work = row_lanes(value.outputs[0]), element_work(value)


_pass = functools.cache(_Pass)


@functools.cache
def _function(of: _Pass, builder: str, *form: Hashable) -> int:
    return kernel_address("reduce.jit", builder, of.reduction, *form)


def plan_pass(
    formula: Formula, reducer: Reducer, output: Layout | None, inputs: list[Layout], divisor: int
) -> tuple[Kernel, Layout]:
    outer, length, inner = inputs[0].shape
    dtype = formula.outputs[0].dtype
    along_rows = inner == 1 and length >= row_lanes(dtype)
    segments = ceil_div(length, abi.ROW_SEGMENT if along_rows else abi.COLUMN_SEGMENT)
    finishes = output is not None and segments == 1
    if output is None or not finishes:
        output = inputs[0].dense((outer, segments, inner), reducer.carried_in(dtype))
    of = _pass(formula, reducer, output.dtype if finishes else None)
    plan = _plan_rows if along_rows else _plan_columns
    return plan(of, output, inputs, segments, divisor), output


def _plan_rows(
    of: _Pass, output: Layout, inputs: list[Layout], segments: int, divisor: int
) -> Kernel:
    outer, length, _ = inputs[0].shape
    fetched = [x if x.strides[1] in (0, 1) else x.dense() for x in inputs]
    repeats = tuple([x.strides[1] == 0 for x in fetched])
    function = _function(of, "build_rows", of.lanes, repeats)
    kernel = _bind(of, function, output, fetched, outer * segments, length, segments, 1, 1, divisor)
    for position, (given, used) in enumerate(zip(inputs, fetched, strict=True), start=1):
        if used is not given:
            kernel = with_copied_operand(kernel, position, given, used)
    return kernel


def _plan_columns(
    of: _Pass, output: Layout, inputs: list[Layout], segments: int, divisor: int
) -> Kernel:
    lanes = of.lanes // 2
    run = abi.RUN if inputs[0].shape[2] < lanes else abi.COLUMN_RUN  # few columns make few streams
    if inputs[0].shape[2] == 1 and segments == 1:  # short rows are the columns of the transpose
        inputs = [x.permuted((2, 1, 0)) for x in inputs]
    outer, length, inner = inputs[0].shape
    if any(x.strides[2] not in (0, 1) for x in inputs):
        lanes = 1
    elif inner < lanes:  # a narrower vector is another kernel to compile, so it must pay
        lanes = 1 << inner.bit_length() - 1 if inputs[0].size >= _WORTH_A_KERNEL else 1
    repeats = tuple([lanes > 1 and x.strides[2] == 0 for x in inputs])
    function = _function(of, "build_columns", lanes, repeats, run)
    for_idle_threads = min(threads.DEFAULT_COUNT // (outer * segments), inner // _LEAST_BLOCK)
    blocks = max(ceil_div(inner, abi.MAX_COLUMN_BLOCK), for_idle_threads)
    block = round_up(ceil_div(inner, blocks), lanes)
    items = outer * segments * ceil_div(inner, block)
    return _bind(of, function, output, inputs, items, length, segments, inner, block, divisor)


def _bind(
    of: _Pass, function: int, output: Layout, inputs: list[Layout], items: int, *rest: int
) -> Kernel:
    """``rest`` is the job from its length on."""
    task_items = ceil_div(items, task_count(inputs[0].size * of.work))
    words = [*abi.ReduceJob(items, task_items, *rest)]
    words += [x.strides[axis] * x.dtype.itemsize for axis in range(3) for x in inputs]
    signature = Signature("reduce", (output, *inputs), scalars=of.reduction.value.scalars)
    return bind(function, words, ceil_div(items, task_items), signature)
