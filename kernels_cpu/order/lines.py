"""Plans sorts and scans along an axis. Tasks share out the lines, and never cut one."""

from __future__ import annotations

from typing import Any

from kernels_cpu.map.plan import element_work, lowered
from kernels_cpu.order.lines_abi import COUNTER_BYTES, PAIR_BYTES, SCAN_LANES, OrderJob, RunningJob
from kernels_cpu.runtime import abi, memory
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import int64, uint8
from numbagrad.backend.layout import Layout, ceil_div, round_up
from numbagrad.backend.ordering import Scan, key_formula
from numbagrad.backend.seam import Signature

_ROOM_PER_KEPT = 3  # more room means fewer sorts of the candidates, but longer ones
_PAIR_WORK = 128  # of sorting one candidate, in the unit of `task_count`
_MIN_BLOCK, _MAX_BLOCK = 64, 2048  # columns that one task carries down together


def plan_order(values: Layout, x: Layout) -> Kernel:
    (rows, columns), kept = x.shape, values.shape[1]
    room = min(_ROOM_PER_KEPT * kept, columns)
    pieces = task_count(x.nbytes + rows * min(4 * room, columns) * _PAIR_WORK)
    task_rows, needed = ceil_div(rows, pieces), 2 * room * PAIR_BYTES
    tasks, spilled = ceil_div(rows, task_rows), needed + COUNTER_BYTES > abi.SCRATCH_BYTES
    sorter = kernel_address("order.lines_jit", "build_sort_pairs")
    job = OrderJob(sorter, rows, task_rows, columns, kept, room, spilled)
    function = kernel_address("order.lines_jit", "build", lowered(key_formula(x.dtype)))
    buffers = [values, values.dense(dtype=int64), x]
    if not spilled:
        return bind(
            function,
            job,
            tasks,
            Signature("order", buffers, (0, 1), scalars=[int64]),
            lengthy=pieces > 1,
        )
    spare = x.dense((tasks * needed,), uint8)
    signature = Signature("order", [*buffers, spare], (0, 1, 3), scalars=[int64])
    kernel = bind(function, job, tasks, signature, lengthy=True)

    def order(*operands: Any) -> None:
        kernel(*operands[:-1], memory.allocate(spare.nbytes), 0, operands[-1])

    return order


def plan_running(scan: Scan, output: Layout, reverse: bool) -> Kernel:
    outer, length, inner = output.shape
    programs = tuple(map(lowered, scan))
    pieces = task_count(output.size * sum(map(element_work, programs)) // 4)
    lanes = block = 1
    if inner >= SCAN_LANES:
        wanted = max(inner // ceil_div(pieces, outer), _MIN_BLOCK)
        lanes, block = SCAN_LANES, min(round_up(wanted, SCAN_LANES), _MAX_BLOCK, inner)
    blocks = inner // block
    items = outer * blocks
    job = RunningJob(items, ceil_div(items, pieces), length, inner, blocks, block, reverse)
    function = kernel_address("order.running_jit", "build", *programs, lanes)
    results = programs[2].outputs
    buffers = [output.dense(dtype=dtype) for dtype in (*results, *scan.start.tensors)]
    return bind(
        function,
        job,
        ceil_div(items, job.task_items),
        Signature("running", buffers, range(len(results))),
        lengthy=pieces > 1,
    )
