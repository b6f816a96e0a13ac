"""Plans a matrix product: by cuBLAS where it will, and otherwise by our own tiled kernel."""

from __future__ import annotations

import functools
import math

from kernels_cuda.codegen.geometry import BLOCK, TILE, Axis, MatmulJob, axis_words, padded
from kernels_cuda.driver.binding import bind
from kernels_cuda.driver.context import Context
from kernels_cuda.driver.launch import load
from kernels_cuda.driver.recipe import Recipe
from kernels_cuda.matmul import cublas
from kernels_cuda.matmul.cublas import Matrices
from numbagrad.backend.device import Kernel, Storage
from numbagrad.backend.dtypes import HALVES, DType, computed_in
from numbagrad.backend.expr import cast, fma
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, merge_axes
from numbagrad.backend.seam import Signature
from numbagrad.backend.staging import (
    plan_copy,
    plan_matmul_by_reduction,
    plan_matmul_in,
    with_copied_operand,
)

_RANKS = (4,)


@functools.cache
def matmul_recipe(dtype: DType, has_bias: bool, rank: int = _RANKS[0]) -> Recipe:
    """The tiled kernel, for ``rank - 2`` batch axes."""
    wide = computed_in(dtype)
    formulas = [
        Formula.trace(lambda: cast(0, wide), []),
        conversion(dtype, wide),
        Formula.trace(fma, [wide] * 3),
        Formula.trace(lambda total, bias: cast(total + bias, dtype), [wide, dtype])
        if has_bias
        else conversion(wide, dtype),
    ]
    return Recipe("kernels_cuda.matmul.jit", "matmul", (*map(Formula.lower, formulas), rank))


def plan_matmul(
    context: Context, output: Layout, a: Layout, b: Layout, bias: Layout | None
) -> Kernel:
    product = _plan_cublas(context, output, a, b, accumulate=bias is not None)
    if product is None and output.shape[-2:] == (1, 1):  # a tile would use only one of its threads
        if output.dtype in HALVES:
            return plan_matmul_in(computed_in(output.dtype), output, a, b, bias)
        return plan_matmul_by_reduction(output, a, b, bias)
    if product is None:
        return _plan_tiled(context, output, a, b, bias)
    if bias is None:
        return product
    # cuBLAS adds to what the output holds before it rounds, so a half type is still rounded once.
    fill = plan_copy(output, bias.broadcast_to(output.shape))

    def biased(out: Storage, offset: int, *operands: Storage | int) -> None:
        fill(out, offset, *operands[4:])
        product(out, offset, *operands[:4])

    return biased


def _plan_cublas(
    context: Context, output: Layout, a: Layout, b: Layout, accumulate: bool
) -> Kernel | None:
    *batch, rows, columns = output.shape
    batches, depth = math.prod(batch), a.shape[-1]
    used = [x if _matrices(x) else _dense_copy(x).broadcast_to(x.shape) for x in (a, b)]
    left, right = map(_matrices, used)
    if left is None or right is None:
        return None
    if not (right.batch_stride or left.transposed) and left.batch_stride == rows * left.leading:
        batches, rows = 1, batches * rows  # one tall product fills the GPU better than many
    sizes, target = (batches, rows, columns, depth), Matrices(columns, rows * columns)
    gemm = cublas.plan_gemm(
        context, output.dtype, sizes, target, left, right, accumulate=accumulate
    )
    if gemm is None:
        return None
    kernel = bind(gemm, Signature("matmul", [output, *used]))
    for position, (given, fed) in enumerate(zip((a, b), used, strict=True), start=1):
        if fed is not given:
            copy = _dense_copy(given)
            source = given.strided(copy.shape, given.strides)
            kernel = with_copied_operand(kernel, position, source, copy)
    return kernel


def _matrices(layout: Layout) -> Matrices | None:
    """The layout in the terms of cuBLAS, if it has any."""
    rows, columns = layout.shape[-2:]
    down, across = layout.strides[-2:]
    sizes, (strides,) = merge_axes(layout.shape[:-2], [layout.strides[:-2]])
    if len(sizes) > 1:
        return None
    batch_stride = strides[0] if sizes[0] > 1 else 0
    ways = []
    if across == 1:
        ways.append(Matrices(down, batch_stride))
    if down == 1 or rows == 1:
        ways.append(Matrices(across if columns > 1 else rows, batch_stride, transposed=True))
    return next((way for way in ways if way.suits_cublas(rows, columns)), None)


def _dense_copy(layout: Layout) -> Layout:
    """A contiguous layout for these matrices; for only one, if the whole batch shares it."""
    batch = layout.shape[:-2]
    if all(n == 1 for n in layout.unbroadcast().shape[:-2]):
        batch = (1,) * len(batch)
    return layout.dense((*batch, *layout.shape[-2:]))


def _plan_tiled(
    context: Context, output: Layout, a: Layout, b: Layout, bias: Layout | None
) -> Kernel:
    *batch, rows, columns = output.shape
    strides = [byte_strides(x) for x in (output, a, b)]
    sizes, merged = merge_axes(batch, [each[:-2] for each in strides])
    stack = [Axis(size, [*steps, 0, 0]) for size, *steps in zip(sizes, *merged, strict=True)]
    # The coordinates are the three matrices, then the tile's first row and first column.
    tiles = [
        Axis(ceil_div(columns, TILE), [0, 0, 0, 0, TILE]),
        Axis(ceil_div(rows, TILE), [0, 0, 0, TILE, 0]),
    ]
    axes = padded([*tiles, *reversed(stack)], _RANKS)
    job = MatmulJob(rows, columns, a.shape[-1], *strides[1][-2:], *strides[2][-2:])
    function = load(context, matmul_recipe(output.dtype, bias is not None, len(axes)))
    blocks = math.prod(axis.size for axis in axes)
    launch = function.launcher(blocks, BLOCK, [*job, *axis_words(axes)])
    return bind(
        launch, Signature("matmul", [output, a, b] if bias is None else [output, a, b, bias])
    )
