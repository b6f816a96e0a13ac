"""Softmax cross entropy: a team of threads reads each row twice, the second time from cache."""

from __future__ import annotations

from typing import Any

from numba import cuda
from numba.cuda import types

from kernels_cuda.geometry import WIDE_BYTES
from kernels_cuda.jit.native import Native, kernel, words
from kernels_cuda.jit.packs import function_of, loader, storer
from kernels_cuda.jit.reduce import team_merger, thread_reducer
from numbagrad.backend import dtypes
from numbagrad.backend.fused import CrossEntropyPrograms


def cross_entropy(programs: CrossEntropyPrograms) -> tuple[Any, list[Any]]:
    dtype, wide, _ = programs.loss.tensors
    size, wide_size, lanes = dtype.itemsize, wide.itemsize, WIDE_BYTES // dtype.itemsize
    thread_peak, team_peak = (
        thread_reducer(programs.peak, lanes, True),
        team_merger(programs.peak, 1),
    )
    thread_sum, team_sum = (
        thread_reducer(programs.total, lanes, True),
        team_merger(programs.total, 1),
    )
    finish, zero = function_of(programs.total.finish, 1), function_of(programs.total.start_run, 1)
    log, loss = function_of(programs.log, 1), function_of(programs.loss, 1)
    load, load_label, store = loader(dtype, 1), loader(dtypes.int64, 1), storer(wide, 1)

    def each_row(addresses: Native, rows: int, classes: int, team_bits: int) -> None:
        losses, peaks, logs, logits, labels = addresses
        thread, team = cuda.grid(1), 1 << team_bits
        i, member = thread >> team_bits, thread & team - 1
        row, at, leads = logits + i * classes * size, i * wide_size, i < rows and member == 0
        start, stride, stop = member * lanes, team * lanes, classes if i < rows else 0

        peak = team_peak(thread_peak((row,), (size,), (0,), (), start, stride, stop, 1), 1, team)
        if leads:
            store(peaks + at, 1, peak)
        cuda.syncthreads()  # the terms take the peak from memory, as a broadcast operand
        total = thread_sum((row, peaks + at), (size, 0), (0, 0), (), start, stride, stop, 1)
        total = team_sum(total, 1, team)
        if leads:
            logarithm, label = log(finish(total, 1)), load_label(labels + 8 * i, 1)[0]
            store(logs + at, 1, logarithm)
            known = 0 <= label < classes
            value = loss(load(row + label * size, 1), peak, logarithm) if known else zero()
            store(losses + at, 1, value)

    return kernel(each_row), [words(5), types.int64, types.int64, types.int64]
