"""Plans fused attention, which never holds more than one block of scores."""

from __future__ import annotations

from collections.abc import Sequence

from kernels_cpu.attention.abi import BLOCK, MAX_WIDTH, AttentionJob
from kernels_cpu.map.plan import lowered
from kernels_cpu.matmul import parts as matmul
from kernels_cpu.matmul.abi import LINE
from kernels_cpu.runtime import threads
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend.attention import SCALARS, Attention, attention_programs
from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, round_up
from numbagrad.backend.seam import Signature


def plan_attention(attention: Attention) -> Kernel | None:
    batch, queries, heads, _ = attention.query.shape
    buffers = [attention.output, attention.statistics, *attention.inputs]
    return _plan("build_forward", attention, batch * heads * ceil_div(queries, BLOCK), buffers)


def plan_attention_gradient(attention: Attention) -> Kernel | None:
    batch, keys, key_heads, _ = attention.key.shape
    grads = attention.gradients
    buffers = [*grads, attention.output, attention.output, attention.statistics, *attention.inputs]
    parts = _parts_of_a_head(batch * key_heads, ceil_div(keys, BLOCK))
    return _plan("build_backward", attention, batch * key_heads * parts, buffers, parts)


def _parts_of_a_head(heads: int, key_blocks: int) -> int:
    """As many as end soonest. More parts repeat more work, but can employ idle threads."""

    def duration(parts: int) -> float:
        # In products of blocks: 4 for its own keys and 3 for its own queries, of which the two
        # share 2. Fetching a block of queries costs about one.
        each = key_blocks * (7 - 2 / parts) / parts + 1
        return ceil_div(heads * parts, threads.DEFAULT_COUNT) * each

    return min(range(1, min(key_blocks, threads.DEFAULT_COUNT) + 1), key=duration)


def _plan(
    builder: str, attention: Attention, items: int, buffers: Sequence[Layout], parts: int = 1
) -> Kernel | None:
    query, key, value, mask, reach, drops = attention
    (batch, queries, heads, width), (_, keys, key_heads, value_width) = query.shape, value.shape
    if max(width, value_width) > MAX_WIDTH:
        return None
    worthwhile = task_count(batch * heads * max(queries, 16) * keys * (width + value_width) // 2)
    forward, stored, wide = builder == "build_forward", query.dtype, attention.statistics.dtype
    programs = attention_programs(wide, lowered)

    def own(name: str, *options: bool) -> int:
        return kernel_address("attention.scores_jit", f"build_{name}", programs, *options)

    job = AttentionJob(
        *(items, ceil_div(items, worthwhile), parts, heads, heads // key_heads, queries, keys),
        *(width, value_width, reach, len(buffers), stored.itemsize, wide.itemsize),
        tile=matmul.tile_bytes(),
        key_pitch=round_up(width * wide.itemsize, LINE),
        value_pitch=round_up(value_width * wide.itemsize, LINE),
        multiply=matmul.multiplier(wide),
        fetch=matmul.panel_packer(stored, False),
        fetch_turned=matmul.panel_packer(stored, True),
        fetch_mask=matmul.panel_packer(wide, mask.strides[3] == 1) if mask else 0,
        turn=matmul.panel_packer(wide, True),
        copy=matmul.converter(wide, wide),
        narrow=matmul.converter(wide, stored),
        scale=own("scale"),
        hide=own("hide") if reach < keys - 1 else 0,
        draw=own("draw") if drops else 0,
        weigh=own("weigh" if forward else "differentiate", drops),
        normalise=own("normalise" if forward else "means"),
    )
    strides = [stride for x in (query, key, value, mask or query) for stride in byte_strides(x)]
    function = kernel_address("attention.jit", builder)
    tasks = ceil_div(items, job.task_items)
    outputs = range(2 if forward else 3)
    signature = Signature("attention", buffers, outputs, scalars=SCALARS)
    return bind(function, [*job, *strides], tasks, signature, lengthy=worthwhile > 1)
