"""Plans products with a matrix that is used many times, such as a recurrent weight.

Packing it costs as much as multiplying a short batch by it, so that is done once. A task takes
whole panels where it can, so each core keeps reading its own share of the matrix.
"""

from __future__ import annotations

from kernels_cpu.map.plan import plan_map
from kernels_cpu.matmul.abi import DEPTH_SLICE, SLAB_BYTES, TILE_ROWS, TileJob
from kernels_cpu.matmul.parts import multiplier, tile_bytes
from kernels_cpu.matmul.tiled import MULTIPLIES_PER_WORK, bind_tiles
from kernels_cpu.runtime import threads
from kernels_cpu.runtime.launch import task_count
from numbagrad.backend import dtypes
from numbagrad.backend.device import Kernel, PackedMatmul, Storage
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, round_up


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
    (rows, columns), depth, word = output.shape, a.shape[1], output.dtype.itemsize
    if (
        output.dtype not in (dtypes.float32, dtypes.float64)
        or not a.contiguous
        or depth > DEPTH_SLICE
    ):
        return None
    tile = tile_bytes()
    panels = ceil_div(columns * word, tile)
    packed = b.dense((panels * depth * tile // word,))

    worthwhile = task_count(max(rows, 4) * columns * depth // MULTIPLIES_PER_WORK)
    worthwhile = min(worthwhile, 2 * threads.DEFAULT_COUNT - 1 + (threads.DEFAULT_COUNT > 1))
    worthwhile = worthwhile if shared else 1
    task_panels = max(min(panels // worthwhile, SLAB_BYTES // (4 * tile * depth)), 1)
    task_rows = round_up(ceil_div(rows, ceil_div(worthwhile, panels)), TILE_ROWS)
    a_row = byte_strides(a)[0]
    job = TileJob(
        rows=rows,
        columns=columns,
        depth=depth,
        a_row=a_row,
        a_depth=word,
        b_depth=tile,
        b_column=depth * word,  # a task begins at a panel, which holds so much of each column
        c_column=word,
        has_bias=bias is not None,
        bias_row=0,
        bias_column=word,
        task_rows=task_rows,
        task_columns=task_panels * tile // word,
        size=word,
        word=word,
        panel_row=tile,
        panel=depth * tile,
        packed_row=a_row,
        packed_step=word,
        packed_strip=TILE_ROWS * a_row,
        multiply=multiplier(output.dtype),
    )
    buffers = [output, a, packed] if bias is None else [output, a, packed, bias]
    multiply = bind_tiles(job, [], buffers, worthwhile > 1)
    return PackedMatmul(packed, _plan_packing(packed, b, tile // word), multiply)
