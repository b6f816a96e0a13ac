"""The task function of a product with a packed matrix: some rows times some panels."""

from __future__ import annotations

from kernels_cpu.codegen.native import (
    TASK,
    Native,
    ceil_div,
    copy_bytes,
    divide,
    least,
    object_code,
    reader,
)
from kernels_cpu.matmul.packed_abi import PackedJob
from kernels_cpu.matmul.tiles_jit import tile_multiplier
from kernels_cpu.runtime.abi import DEPTH_BLOCK, TILE_ROWS
from numbagrad.backend.dtypes import DType

_read_job = reader(PackedJob)


def build(dtype: DType, panel_bytes: int) -> bytes:
    size, multiply = dtype.itemsize, tile_multiplier(dtype, panel_bytes)

    def multiply_panels(words: Native, operands: Native, task: int, scratch: int) -> None:
        job = _read_job(words)
        c_row = job.columns * size
        group, row_block = divide(task, ceil_div(job.rows, job.task_rows))
        top, first = row_block * job.task_rows, group * job.task_panels
        bottom = least(top + job.task_rows, job.rows)
        for p in range(first, least(first + job.task_panels, ceil_div(c_row, panel_bytes))):
            left = p * panel_bytes
            width = least(panel_bytes, c_row - left)
            for k in range(0, job.depth, DEPTH_BLOCK):
                panel = operands[2] + (p * job.depth + k) * panel_bytes
                depth, row = least(DEPTH_BLOCK, job.depth - k), top
                # Strips of even height, since a last one of a row or two would wait on memory.
                for strips in range(ceil_div(bottom - top, TILE_ROWS), 0, -1):
                    height = ceil_div(bottom - row, strips)
                    a = (operands[1] + row * job.a_row + k * size, job.a_row, size)
                    c = operands[0] + row * c_row + left
                    extra, extra_row = operands[3] + left if job.has_bias else 0, 0
                    if k:
                        extra, extra_row = c, c_row
                    into, plus = (c, c_row), (extra, extra_row)
                    if width < panel_bytes:  # a ragged tile is made in scratch, and copied out
                        into, plus = (scratch, panel_bytes), (scratch if extra else 0, panel_bytes)
                        for i in range(height if extra else 0):
                            copy_bytes(scratch + i * panel_bytes, extra + i * extra_row, width)
                    multiply(height, 2 * width <= panel_bytes, a, (panel, depth), into, plus)
                    for i in range(height if width < panel_bytes else 0):
                        copy_bytes(c + i * c_row, scratch + i * panel_bytes, width)
                    row += height

    return object_code(TASK, multiply_panels)
