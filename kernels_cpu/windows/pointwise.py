"""Plans a convolution with one tap as a matrix product, which stages and transposes no image."""

from __future__ import annotations

from typing import Any

from kernels_cpu.matmul.deep import with_slices_added
from kernels_cpu.matmul.plan import plan_matmul
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.layout import Layout, merge_axes
from numbagrad.backend.windows import Convolution, Role

_LEAST_PLANE = 64  # pixels, to fill a tile; it chooses between orders of summation


def _planes(x: Layout) -> Layout | None:
    """As ``[N, C, pixels]``, if its pixels lie evenly."""
    sizes, (strides,) = merge_axes(x.shape[2:], [x.strides[2:]])
    return (
        x.strided((*x.shape[:2], *sizes), (*x.strides[:2], *strides)) if len(sizes) == 1 else None
    )


def _rows(planes: Layout) -> Layout:
    """As ``[N, pixels, C]``."""
    return planes.permuted((0, 2, 1))


def _joined(*operands: Layout) -> list[Layout]:
    """Each as one tall matrix, if all have their samples' rows evenly spaced."""
    sizes, strides = merge_axes(operands[0].shape[:2], [x.strides[:2] for x in operands])
    pairs = zip(operands, strides, strict=True)
    return [x.strided((*sizes, x.shape[2]), (*steps, x.strides[2])) for x, steps in pairs]


def _swapped(kernel: Kernel) -> Kernel:
    def multiply(*args: Any) -> None:
        kernel(*args[:2], *args[4:6], *args[2:4], *args[6:])

    return multiply


def plan_pointwise(convolution: Convolution) -> Kernel | None:
    """None unless it is one, and this way is the quicker."""
    wanted, windows, groups, image, weight, features, bias = convolution
    if groups > 1 or any(
        x.taps > 1 or x.stride > 1 or x.before or x.count != x.size for x in windows
    ):
        return None
    x, y, matrix = (
        _planes(image),
        _planes(features),
        weight.strided(weight.shape[:2], weight.strides[:2]),
    )
    if x is None or y is None:
        return None
    if wanted is Role.WEIGHT:
        return _plan_weight_grad(matrix, x, y) if matrix.contiguous else None
    backward = wanted is Role.IMAGE
    target, source, matrix = (x, y, matrix.permuted((1, 0))) if backward else (y, x, matrix)
    if _rows(target).contiguous:
        output, rows = _joined(_rows(target), _rows(source))
        right = matrix.permuted((1, 0)).broadcast_to((*output.shape[:-2], *matrix.shape[::-1]))
        kernel = plan_matmul(output, rows, right, bias)
        return _swapped(kernel) if backward else kernel
    if not target.contiguous or target.shape[2] < _LEAST_PLANE:
        return None
    left = matrix.broadcast_to((target.shape[0], *matrix.shape))
    kernel = plan_matmul(target, left, source, bias and bias.dense((bias.size, 1)))
    return kernel if backward else _swapped(kernel)


def _plan_weight_grad(weight: Layout, image: Layout, features: Layout) -> Kernel | None:
    rows, grads = _joined(_rows(image), _rows(features))
    if len(rows.shape) == 2:
        return _swapped(plan_matmul(weight, grads.permuted((1, 0)), rows, None))
    samples, _, pixels = image.shape
    if pixels < _LEAST_PLANE or weight.size > sum(weight.shape) * pixels:
        return None  # a gradient for each sample would outweigh the images
    each = weight.dense((samples, *weight.shape), computed_in(weight.dtype))
    return with_slices_added(_swapped(plan_matmul(each, features, rows, None)), each, weight.dtype)
