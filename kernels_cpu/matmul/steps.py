"""Plans a recurrence as one launch. The rows of a batch never meet, so neither do its threads."""

from __future__ import annotations

from kernels_cpu.map.plan import plan_map
from kernels_cpu.matmul.abi import TILE_ROWS
from kernels_cpu.matmul.packed import plan_packed_matmul
from kernels_cpu.matmul.steps_abi import Stage, StepsJob
from kernels_cpu.runtime import threads
from kernels_cpu.runtime.launch import bind, task_count, unbind
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend.device import PackedMatmul, Steps
from numbagrad.backend.layout import Layout, byte_strides, ceil_div
from numbagrad.backend.seam import Signature


def _some_rows(x: Layout, rows: int) -> Layout:
    return x.strided((rows, x.shape[-1]), x.strides[-2:])


def plan_steps(steps: Steps) -> PackedMatmul | None:
    output, a, b, *bias = steps.product
    batch, multiplies = a.shape[1], a.shape[1] * b.size
    # Every task reads the whole weight. With few rows for each, its columns are better shared out.
    parts = max(min(threads.DEFAULT_COUNT, batch // TILE_ROWS), 1)
    if parts < min(threads.DEFAULT_COUNT, task_count(multiplies // 8)):
        return None
    rows = ceil_div(batch, parts)
    tasks = ceil_div(batch, rows)
    count = len(steps.product) + len(steps.operands)
    stages: list[int] = []
    jobs: list[int] = []
    for height in (rows, batch - (tasks - 1) * rows):
        product = plan_packed_matmul(
            _some_rows(output, height), _some_rows(a, height), b, bias[0] if bias else None, False
        )
        if product is None:
            return None
        operands, split = (
            [_some_rows(x, height) for x in steps.operands],
            len(steps.formula.outputs),
        )
        cell = plan_map(
            steps.formula,
            operands[:split],
            [x.broadcast_to(operands[0].shape) for x in operands[split:]],
        )
        kernels = [(product.multiply, 0), (cell, len(steps.product))]
        for kernel, first_operand in kernels if steps.product_first else kernels[::-1]:
            launch, job = unbind(kernel)
            start = len(StepsJob._fields) + 2 * count + 4 * len(Stage._fields) + len(jobs)
            stages += Stage(launch.function, launch.tasks, first_operand, start)
            jobs += job

    assert product is not None
    buffers = [output, a, product.packed, *bias, *steps.operands]
    strides = [[0, 0, *byte_strides(x)] if len(x.shape) > 1 else [0, 0, 0] for x in buffers]
    words = [*StepsJob(count, tasks, steps.times[0], steps.times[-1])]
    words += [
        *(each[-3] for each in strides),
        *(each[-2] * rows for each in strides),
        *stages,
        *jobs,
    ]
    # Each step writes its own part of these, and the next reads it.
    results = [0, *range(len(steps.product), len(steps.product) + len(steps.formula.outputs))]
    signature = Signature("recurrence", buffers, updated=results)
    kernel = bind(
        kernel_address("matmul.steps_jit", "build"), words, tasks, signature, lengthy=True
    )
    return product._replace(multiply=kernel)
