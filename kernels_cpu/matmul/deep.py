"""Plans a product with a small result and a great depth, such as a narrow layer's weight gradient.

Threads that shared out so small a result would each read most of both operands. They take slices
of the depth instead, whose products are then added. The shape alone fixes the slices.
"""

from __future__ import annotations

import math
from typing import Any

from kernels_cpu.runtime.abi import DEPTH_BLOCK
from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout, ceil_div, round_up
from numbagrad.backend.staging import with_parts_added

# These fix the order of a deep product's sums: changing one changes results.
_FEWEST_SLICES, _MOST_SLICES, _ENOUGH_BATCHES = 8, 256, 64
_LEAST_LENGTH = 2 * DEPTH_BLOCK
_LENGTH_PER_SIDE = 4  # so that the slices' products take far less memory than the operands


def plan_deep_matmul(output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel | None:
    """None unless the product is that deep."""
    (*batch, rows, columns), depth, device = output.shape, a.shape[-1], output.device
    least = max(_LEAST_LENGTH, _LENGTH_PER_SIDE * max(rows, columns), depth // _MOST_SLICES)
    length = round_up(least, DEPTH_BLOCK)
    if depth < _FEWEST_SLICES * length or math.prod(batch) >= _ENOUGH_BATCHES:
        return None

    # The last slice may be shorter, and it brings the bias.
    whole = ceil_div(depth, length) - 1
    rest, a_step, b_step = depth - whole * length, length * a.strides[-1], length * b.strides[-2]
    multiply_whole = device.plan_matmul(
        output.dense((whole, *output.shape)),
        a.strided((whole, *batch, rows, length), (a_step, *a.strides)),
        b.strided((whole, *batch, length, columns), (b_step, *b.strides)),
        None,
    )
    multiply_last = device.plan_matmul(
        output,
        a.strided((*batch, rows, rest), a.strides),
        b.strided((*batch, rest, columns), b.strides),
        bias,
    )
    shifts = [whole * step * output.dtype.itemsize for step in (output.size, a_step, b_step)]

    def multiply(*args: Any) -> None:
        multiply_whole(*args[:6])
        moved = list(args)
        for at, shift in enumerate(shifts):
            moved[2 * at + 1] += shift
        multiply_last(*moved)

    return with_parts_added(multiply, output.dense((whole + 1, output.size)))
