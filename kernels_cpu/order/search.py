"""Plans the searches: for the places of values in sorted lines, and for the flags that are true."""

from __future__ import annotations

from kernels_cpu.map.plan import lowered
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import int64
from numbagrad.backend.layout import Layout, ceil_div
from numbagrad.backend.ordering import key_formula
from numbagrad.backend.seam import Signature

_PROBE_WORK = 16  # in the unit of `task_count`
_LANES = 16


def plan_search(lines: Layout, values: Layout) -> Kernel:
    (rows, count), length = values.shape, lines.shape[1]
    blocks = ceil_div(count, _LANES)
    pieces = task_count(rows * blocks * _LANES * length.bit_length() * _PROBE_WORK)
    share = ceil_div(rows * blocks, pieces)
    function = kernel_address(
        "order.search_jit", "build", lowered(key_formula(lines.dtype)), _LANES
    )
    signature = Signature("search", [values.dense(dtype=int64), lines, values], scalars=[int64])
    job = [rows * blocks, share, blocks, length, count]
    return bind(function, job, ceil_div(rows * blocks, share), signature)


def plan_nonzero(found: Layout, flags: Layout) -> Kernel:
    function = kernel_address("order.search_jit", "build_nonzero")
    job = [flags.size, *found.shape, *flags.shape]
    lengthy = task_count(found.nbytes + flags.nbytes) > 1
    return bind(function, job, 1, Signature("nonzero", [found, flags]), lengthy=lengthy)
