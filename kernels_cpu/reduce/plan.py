"""Plans one pass of a reduction over ``[outer, length, inner]``.

The shape alone picks the order of the sum: across the lanes of a row when the reduced axis is last
and long, and otherwise straight down each column. Strides only pick how the values are fetched.
"""

from __future__ import annotations

from kernels_cpu.map.plan import element_work, lowered
from kernels_cpu.runtime import abi, threads
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, round_up
from numbagrad.backend.reducers import Reducer, Reduction
from numbagrad.backend.seam import Signature
from numbagrad.backend.staging import with_copied_operand

_WORTH_A_KERNEL = 1 << 16
_LEAST_BLOCK = 256  # columns; shorter stretches of a row are slow to fetch


def row_lanes(dtype: DType) -> int:
    return abi.ROW_LANE_BYTES // max(dtype.itemsize, 4)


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
    reduction = reducer.lower(formula, output.dtype if finishes else None, lowered)
    plan = _plan_rows if along_rows else _plan_columns
    return plan(reduction, output, inputs, segments, divisor), output


def _plan_rows(
    reduction: Reduction, output: Layout, inputs: list[Layout], segments: int, divisor: int
) -> Kernel:
    outer, length, _ = inputs[0].shape
    fetched = [x if x.strides[1] in (0, 1) else x.dense() for x in inputs]
    repeats = tuple(x.strides[1] == 0 for x in fetched)
    lanes = row_lanes(reduction.value.outputs[0])
    function = kernel_address("reduce.jit", "build_rows", reduction, lanes, repeats)
    job = abi.ReduceJob(outer * segments, 0, length, segments, 1, 1, divisor)
    kernel = _bind(function, job, reduction, output, fetched)
    for position, (given, used) in enumerate(zip(inputs, fetched, strict=True), start=1):
        if used is not given:
            kernel = with_copied_operand(kernel, position, given, used)
    return kernel


def _plan_columns(
    reduction: Reduction, output: Layout, inputs: list[Layout], segments: int, divisor: int
) -> Kernel:
    if inputs[0].shape[2] == 1 and segments == 1:  # short rows are the columns of the transpose
        inputs = [x.permuted((2, 1, 0)) for x in inputs]
    outer, length, inner = inputs[0].shape
    lanes = row_lanes(reduction.value.outputs[0]) // 2
    run = abi.RUN if inner < lanes else abi.COLUMN_RUN  # few columns make few streams
    if any(x.strides[2] not in (0, 1) for x in inputs):
        lanes = 1
    elif inner < lanes:  # a narrower vector is another kernel to compile, so it must pay
        lanes = 1 << inner.bit_length() - 1 if inputs[0].size >= _WORTH_A_KERNEL else 1
    repeats = tuple(lanes > 1 and x.strides[2] == 0 for x in inputs)
    function = kernel_address("reduce.jit", "build_columns", reduction, lanes, repeats, run)
    for_idle_threads = min(threads.DEFAULT_COUNT // (outer * segments), inner // _LEAST_BLOCK)
    blocks = max(ceil_div(inner, abi.MAX_COLUMN_BLOCK), for_idle_threads)
    block = round_up(ceil_div(inner, blocks), lanes)
    items = outer * segments * ceil_div(inner, block)
    job = abi.ReduceJob(items, 0, length, segments, inner, block, divisor)
    return _bind(function, job, reduction, output, inputs)


def _bind(
    function: int, job: abi.ReduceJob, reduction: Reduction, output: Layout, inputs: list[Layout]
) -> Kernel:
    task_items = ceil_div(job.items, task_count(inputs[0].size * element_work(reduction.value)))
    strides = [byte_strides(x)[axis] for axis in range(3) for x in inputs]
    words = [*job._replace(task_items=task_items), *strides]
    tasks = ceil_div(job.items, task_items)
    signature = Signature("reduce", [output, *inputs], scalars=reduction.value.scalars)
    return bind(function, words, tasks, signature)
