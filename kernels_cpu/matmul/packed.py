"""Plans products with a matrix that is used many times, such as a recurrent weight.

Packing it costs as much as multiplying a short batch by it, so that is done once. A task takes
whole panels where it can, so each core keeps reading its own share of the matrix.
"""

from __future__ import annotations

from kernels_cpu.map.plan import plan_map
from kernels_cpu.matmul.packed_abi import PackedJob
from kernels_cpu.matmul.plan import tile_bytes
from kernels_cpu.runtime import abi, threads
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend import dtypes
from numbagrad.backend.device import Kernel, PackedMatmul, Storage
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, round_up
from numbagrad.backend.seam import Signature

_MULTIPLIES_PER_WORK = 2


def _plan_packing(packed: Layout, b: Layout, width: int) -> Kernel:
    """Into ``[panels, depth, width]``, with zeros beyond the last column."""
    (depth, columns), (down, across), dtype = b.shape, b.strides, b.dtype
    whole, rest = divmod(columns, width)

    def copier(panels: int, count: int) -> Kernel:
        target = packed.strided((panels, depth, count), (depth * width, width, 1))
        source = b.strided(target.shape, (width * across, down, across))
        return plan_map(conversion(dtype, dtype), [target], [source])

    copy_whole = copier(whole, width) if whole else None
    if rest:
        zero = Formula.trace(lambda: cast(0, dtype), [])
        clear, copy_rest = plan_map(zero, [packed.dense((depth, width))], []), copier(1, rest)

    def pack(target: Storage, at: int, source: Storage, start: int) -> None:
        if copy_whole:
            copy_whole(target, at, source, start)
        if rest:
            at += whole * depth * width * dtype.itemsize
            clear(target, at)
            copy_rest(target, at, source, start + whole * width * across * dtype.itemsize)

    return pack


def plan_packed_matmul(
    output: Layout, a: Layout, b: Layout, bias: Layout | None, shared: bool = True
) -> PackedMatmul | None:
    if output.dtype not in (dtypes.float32, dtypes.float64) or not a.contiguous:
        return None
    (rows, columns), depth = output.shape, a.shape[1]
    width = tile_bytes() // output.dtype.itemsize
    panels = ceil_div(columns, width)
    packed = b.dense((panels * depth * width,))

    worthwhile = task_count(max(rows, 4) * columns * depth // _MULTIPLIES_PER_WORK)
    worthwhile = min(worthwhile, 2 * threads.DEFAULT_COUNT - 1 + (threads.DEFAULT_COUNT > 1))
    worthwhile = worthwhile if shared else 1
    task_panels = max(panels // worthwhile, 1)
    task_rows = round_up(ceil_div(rows, ceil_div(worthwhile, panels)), abi.TILE_ROWS)
    tasks = ceil_div(panels, task_panels) * ceil_div(rows, task_rows)
    job = PackedJob(
        rows, columns, depth, byte_strides(a)[0], bias is not None, task_rows, task_panels
    )
    function = kernel_address("matmul.packed_jit", "build", output.dtype, tile_bytes())
    buffers = [output, a, packed] if bias is None else [output, a, packed, bias]
    return PackedMatmul(
        packed,
        _plan_packing(packed, b, width),
        bind(function, job, tasks, Signature("matmul", buffers)),
    )
