"""Plans a map over the rows of some tables that a sparse gradient names."""

from __future__ import annotations

from collections.abc import Sequence

from kernels_cpu.map.plan import element_work, formula_loop, lowered
from kernels_cpu.rows.row_map_abi import RowMapJob
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend.addition import addition
from numbagrad.backend.device import Kernel
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, ceil_div
from numbagrad.backend.seam import Signature


def plan_row_map(
    formula: Formula, tables: Sequence[Layout], values: Layout, rows: Layout
) -> Kernel:
    program, (count, columns) = lowered(formula), values.shape
    task_rows = ceil_div(count, task_count(values.size * element_work(program)))
    job = RowMapJob(
        *formula_loop(program),
        *formula_loop(lowered(addition(values.dtype))),
        *(len(tables), tables[0].shape[0], columns, count, task_rows),
    )
    words = [*job, *(x.dtype.itemsize for x in (*tables, values))]
    function, buffers = kernel_address("rows.row_map_jit", "build"), [*tables, values, rows, rows]
    signature = Signature("row map", buffers, (), range(len(tables)), formula.scalars, formula)
    return bind(function, words, ceil_div(count, task_rows), signature)
