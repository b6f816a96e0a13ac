"""Softmax cross entropy of each row, in one visit while the row is in cache."""

from __future__ import annotations

from kernels_cpu import abi
from kernels_cpu.jit.native import (
    TASK,
    Native,
    copy_bytes,
    least,
    object_code,
    reader,
    words_at,
)
from kernels_cpu.jit.reduce import row_reducer
from kernels_cpu.jit.vectors import function_of, loader, storer
from numbagrad.backend.fused import CrossEntropyPrograms

_LANES = 16
_read_job, _read_operands = reader(abi.RowsJob), reader(5)


def build(programs: CrossEntropyPrograms) -> bytes:
    dtype, wide, _ = programs.loss.tensors
    size, wide_size = dtype.itemsize, wide.itemsize
    find_peak = row_reducer(programs.peak, _LANES, (False,))
    add_terms = row_reducer(programs.total, _LANES, (False, True))
    log, loss = function_of(programs.log, 1), function_of(programs.loss, 1)
    padding, store_padding = function_of(programs.padding, _LANES), storer(dtype, _LANES)
    zero = function_of(programs.total.start_run, 1)
    load, store = loader(dtype, 1), storer(wide, 1)

    def cross_entropy(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, (losses, peaks, logs, logits, labels) = _read_job(words), _read_operands(operands)
        length = max(job.columns, _LANES)
        store_padding(scratch, padding())
        for i in range(task * job.task_rows, least((task + 1) * job.task_rows, job.rows)):
            row, at = logits + i * job.columns * size, i * wide_size
            if job.columns < _LANES:
                copy_bytes(scratch, row, job.columns * size)
                row = scratch
            peak = find_peak((row,), (size,), (), 0, length, 1)
            store(peaks + at, peak)
            logarithm = log(add_terms((row, peaks + at), (size, 0), (), 0, length, 1))
            store(logs + at, logarithm)
            label = words_at(labels)[i]
            known = 0 <= label < job.columns
            store(losses + at, loss(load(row + label * size), peak, logarithm) if known else zero())

    return object_code(TASK, cross_entropy)
