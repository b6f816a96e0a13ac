"""Plans the fused forward pass of softmax cross entropy."""

from __future__ import annotations

from kernels_cpu import abi
from kernels_cpu.launch import bind, task_count
from kernels_cpu.loader import kernel_address
from kernels_cpu.map import element_work, lowered
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.fused import cross_entropy_programs
from numbagrad.backend.layout import Layout, ceil_div


def plan_cross_entropy(logits: Layout, labels: Layout) -> Kernel:
    rows, classes = logits.shape
    programs = cross_entropy_programs(logits.dtype, lowered)
    work = rows * max(classes, 64) * element_work(programs.total.value)
    job = abi.RowsJob(rows, ceil_div(rows, task_count(work)), classes)
    function = kernel_address("cross_entropy", "build", programs)
    output = labels.dense(dtype=computed_in(logits.dtype))
    return bind(function, job, ceil_div(rows, job.task_rows), [output] * 3 + [logits, labels])
