"""Plans a map over the rows of some tables that a sparse gradient names."""

from __future__ import annotations

from collections.abc import Sequence

from kernels_cpu.launch import bind, task_count
from kernels_cpu.loader import kernel_address
from kernels_cpu.map import element_work, formula_loop, lowered
from kernels_cpu.row_map_abi import RowMapJob
from numbagrad.backend.addition import addition
from numbagrad.backend.device import Kernel
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, ceil_div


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
    function, buffers = kernel_address("row_map", "build"), [*tables, values, rows, rows]
    return bind(function, words, ceil_div(count, task_rows), buffers, formula.scalars)
