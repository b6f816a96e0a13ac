"""Plans the sort and the running sum of integers. Memory bounds both, and each is one task."""

from __future__ import annotations

from typing import Any

from kernels_cpu.rows.abi import SortJob
from kernels_cpu.runtime import memory
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import int64
from numbagrad.backend.layout import Layout, ceil_div
from numbagrad.backend.seam import Signature

_MAX_DIGIT_BITS = 11  # so many places of writing still fit in cache
_SPARSE_DIGIT_BITS = 9  # wide keys use every digit, and fewer places of writing then pay
_SPARSE_BITS = 1  # with so many more bits than number the keys, evenly spread ones seldom tie


def plan_sort(keys: Layout, bound: int) -> Kernel:
    length, bits = keys.size, max((bound - 1).bit_length(), 1)
    # One counting pass serves if there are hardly more possible keys than keys.
    affordable = max(length.bit_length() + 1, 6)
    widest = _MAX_DIGIT_BITS if bits <= 3 * _MAX_DIGIT_BITS else _SPARSE_DIGIT_BITS
    passes = 1 if bits <= affordable else ceil_div(bits, min(affordable, widest))
    digit_bits = ceil_div(bits, passes)
    spare_passes = (bits - length.bit_length() - _SPARSE_BITS) // digit_bits
    job = SortJob(length, passes, digit_bits, spare_passes if spare_passes > 1 else 0)
    spare = keys.dense(((1 << job.digit_bits) + (2 * length if passes > 1 else 0),))
    lengthy = task_count(keys.nbytes * 4) > 1
    function = kernel_address("order.keys_jit", "build_sort")
    kernel = bind(
        function, job, 1, Signature("sort", [keys, keys, keys, spare], (0, 1, 3)), lengthy=lengthy
    )

    def sort(*operands: Any) -> None:
        kernel(*operands, memory.allocate(spare.nbytes), 0)

    return sort


def plan_scan(counts: Layout) -> Kernel:
    output = counts.dense(dtype=int64)
    function = kernel_address("order.keys_jit", "build_scan", counts.dtype)
    return bind(
        function,
        [counts.size],
        1,
        Signature("scan", [output, counts]),
        lengthy=task_count(output.nbytes) > 1,
    )
