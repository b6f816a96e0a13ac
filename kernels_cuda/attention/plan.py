"""Plans fused attention, in which a block of threads never holds more than one tile of scores."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from kernels_cuda.attention.geometry import ABREAST, AttentionJob, MergeJob, Place
from kernels_cuda.codegen.geometry import BLOCK, PATCH, TILE, Axis, axis_words
from kernels_cuda.driver.binding import bind
from kernels_cuda.driver.context import Context
from kernels_cuda.driver.launch import load
from kernels_cuda.driver.recipe import Recipe
from numbagrad.backend.attention import SCALARS, Attention, attention_programs
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import HALVES, DType, float32
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, round_up
from numbagrad.backend.seam import Signature

# Too few queries to fill a GPU share out the keys. These choose between orders of summation.
_FEW_QUERIES = 4  # up to here each has its own team of threads, as a tile would be nearly empty
_ENOUGH_BLOCKS, _MIN_STEPS, _MAX_SEGMENTS = 512, 4, 128

Launch = Callable[..., None]


def attention_recipe(builder: str, dtype: DType, columns: int = TILE) -> Recipe:
    """The kernel whose blocks each compute so many columns of an output."""
    programs = attention_programs(dtype, Formula.lower)
    if builder in ("decode", "merge"):
        return Recipe("kernels_cuda.attention.decoding_jit", builder, (programs,))
    return Recipe("kernels_cuda.attention.jit", builder, (programs, columns))


def _nbytes(x: Layout) -> int:
    return x.size * x.dtype.itemsize


def _launcher(
    context: Context, builder: str, attention: Attention, width: int, segment: int
) -> Launch:
    """For outputs of this ``width``. It takes the addresses of a ``Place``, then the scalars."""
    query, key, value, mask, reach, drops = attention
    (batch, queries, heads, _), (_, keys, key_heads, _) = query.shape, key.shape
    group, result, statistics = heads // key_heads, attention.output, attention.statistics
    rows, threads = (1, ABREAST) if builder == "decode" else (TILE, BLOCK)
    # Wider outputs would not fit in registers, so further blocks compute the same scores again.
    columns = 2 * TILE if rows == TILE < width and query.dtype is float32 else TILE

    def along(axis: int, of_queries: int, of_keys: int) -> Place:
        """A step along the batch (0) or the heads (2), by so many for each kind of operand."""
        q, out, q_grad = (
            byte_strides(x)[axis] * of_queries for x in (query, result, query.dense())
        )
        k, v, k_grad, v_grad = (
            byte_strides(x)[axis] * of_keys for x in (key, value, key.dense(), value.dense())
        )
        masked = byte_strides(mask)[axis // 2] * of_queries if mask else 0
        head = of_queries * (1 if axis else heads)
        line = head * queries * query.dtype.itemsize
        return Place(q, k, v, masked, out, 2 * line, out, line, q_grad, k_grad, v_grad, head)

    by_keys = builder == "key_gradients"  # a block takes every query that sees its keys
    segments = Place(result=_nbytes(result), statistics=_nbytes(statistics), top=segment)
    axes = [
        Axis(ceil_div(width, columns), Place(left=columns)),
        Axis(ceil_div(keys, segment), Place(top=segment) if by_keys else segments),
        Axis(1 if by_keys else ceil_div(queries, rows), Place(first=rows)),
        Axis(1 if by_keys else group, along(2, 1, 0)),
        Axis(key_heads, along(2, group, 1)),
        Axis(batch, along(0, 1, 1)),
    ]
    pitches = [byte_strides(x)[1] for x in (query, key, value)]
    pitches += byte_strides(mask)[2:] if mask else (0, 0)
    sizes = queries, keys, heads, key_heads, group, key.shape[3], value.shape[3]
    items = math.prod(axis.size for axis in axes)
    job = AttentionJob._make([items, *sizes, *pitches, mask is not None, drops, reach, segment])
    function = load(context, attention_recipe(builder, query.dtype, columns))
    constants = [*job, *along(2, 1, 0), *axis_words(axes)]
    return function.launcher(ceil_div(items * threads, BLOCK), BLOCK, constants)


def _inputs(arguments: tuple[Any, ...]) -> tuple[tuple[int, ...], tuple[Any, ...]]:
    """The addresses of query, key, value and perhaps no mask; and the scalars."""
    return (*arguments[: -len(SCALARS)], 0)[:4], arguments[-len(SCALARS) :]


def plan_attention(context: Context, attention: Attention) -> Kernel | None:
    if attention.query.dtype in HALVES:
        return None
    output, statistics, keys = attention.output, attention.statistics, attention.key.shape[1]
    batch, queries, heads, width = output.shape
    if queries <= _FEW_QUERIES and not attention.drops:
        builder, step, blocks = "decode", PATCH, ceil_div(batch * heads * queries * ABREAST, BLOCK)
    else:
        builder, step, blocks = "attend", TILE, batch * heads * ceil_div(queries, TILE)
    wanted = min(_ENOUGH_BLOCKS // blocks, keys // (_MIN_STEPS * step), _MAX_SEGMENTS)
    segment = round_up(ceil_div(keys, max(wanted, 1)), step)
    segments = ceil_div(keys, segment)
    attend = _launcher(context, builder, attention, width, segment)

    def whole(result: int, lines: int, *rest: Any) -> None:
        inputs, scalars = _inputs(rest)
        attend(*inputs, result, lines, 0, 0, 0, 0, 0, *scalars)

    buffers = [output, statistics, *attention.inputs]
    signature = Signature("attention", buffers, (0, 1), scalars=SCALARS)
    if segments == 1:
        return bind(whole, signature)

    # The coordinates are the place in the statistics, and the column.
    per_sample, per_head, _, per_query = byte_strides(statistics)
    steps = (0, 1), (per_head, 0), (per_query, 0), (per_sample, 0)
    axes = list(map(Axis, reversed(output.shape), steps))
    job = MergeJob(output.size, segments, queries, _nbytes(statistics))
    merge = load(context, attention_recipe("merge", output.dtype)).launcher(
        ceil_div(output.size, BLOCK), BLOCK, [*job, *axis_words(axes)]
    )

    def in_segments(result: int, lines: int, *rest: Any) -> None:
        sums, peaks = (output.device.allocate(segments * _nbytes(x)) for x in (output, statistics))
        whole(sums.buffer, peaks.buffer, *rest)
        merge(result, lines, sums.buffer, peaks.buffer)

    return bind(in_segments, signature)


def plan_attention_gradient(context: Context, attention: Attention) -> Kernel:
    """Two launches, so that each gradient's element has one thread that adds to it."""
    (_, keys, _, width), output = attention.key.shape, attention.output
    for_queries = _launcher(context, "query_gradient", attention, width, keys)
    for_keys = _launcher(context, "key_gradients", attention, max(width, output.shape[3]), TILE)
    means_bytes = _nbytes(attention.statistics) // 2

    def launch(*arguments: Any) -> None:
        grads, (grad, result, lines) = arguments[:3], arguments[3:6]
        (inputs, scalars), means = _inputs(arguments[6:]), output.device.allocate(means_bytes)
        for each in (for_queries, for_keys):
            each(*inputs, result, lines, grad, means.buffer, *grads, *scalars)

    grads = [x.dense() for x in attention.inputs[:3]]
    buffers = [*grads, output, output, attention.statistics, *attention.inputs]
    return bind(launch, Signature("attention", buffers, range(3), scalars=SCALARS))
