"""Sums again, directly, the taps of a weight gradient that Winograd's method leaves in doubt."""

from __future__ import annotations

import math
from typing import Any

from llvmlite import ir
from numba import types

from kernels_cpu.codegen.native import (
    TASK,
    Native,
    divide,
    emitted,
    inlined,
    keep_small,
    least,
    object_code,
    pointer_to,
    reader,
    skip,
    words_at,
)
from kernels_cpu.codegen.ragged import RaggedEmitter
from kernels_cpu.windows import abi
from numbagrad.backend.dtypes import float32, int32
from numbagrad.backend.llvm import call

_read_job, _JOB_WORDS = reader(abi.RepairJob), len(abi.RepairJob._fields)
_read_axis, _AXIS_WORDS = reader(abi.RepairAxis), len(abi.RepairAxis._fields)

# A tap carries rounding errors of about 2**-22 of its filter's largest. Below this share of that
# tap, they would reach its own leading digits.
_DOUBTFUL = 2.0**-12


@emitted(types.CPointer(types.float32))
def _floats_at(builder: Any, address: Any) -> Any:
    return pointer_to(builder, address, ir.FloatType())


@emitted(types.boolean)
def _is_sound(builder: Any, address: Any, taps: Any) -> Any:
    """Whether all the taps of a filter are finite, and none is doubtful."""
    emitter, bits = RaggedEmitter(builder, 16), ir.IntType(16)
    exists = emitter.first_lanes(taps)
    sizes = emitter.intrinsic("fabs", float32, [emitter.read(address, float32, exists)])
    # As integers, magnitudes keep their order, and nan is the largest.
    as_integers = builder.bitcast(sizes, emitter.type_of(int32))
    largest = call(builder, "llvm.vector.reduce.smax.v16i32", ir.IntType(32), as_integers)
    largest = builder.bitcast(largest, ir.FloatType())
    floor = emitter.repeat(builder.fmul(largest, largest.type(_DOUBTFUL)))
    low = builder.bitcast(builder.and_(exists, builder.fcmp_ordered("<", sizes, floor)), bits)
    finite = builder.fcmp_ordered("<", largest, largest.type(math.inf))
    return builder.and_(finite, builder.icmp_unsigned("==", low, bits(0)))


@inlined
def _seen(words: Native, number: int, element: int) -> tuple[int, int, int, int, int, int]:
    """Along one axis: the rest of ``element``, and the windows in which its tap lies in the image.

    Those are a count, and then a first offset and a step for the image and for the features.
    """
    axis = _read_axis(skip(words, _JOB_WORDS + number * _AXIS_WORDS))
    rest, tap = divide(element, axis.taps)
    origin = tap * axis.dilation - axis.before
    first = -least(origin // axis.stride, 0)
    count = least((axis.size - 1 - origin) // axis.stride + 1, axis.windows) - first
    start, step = (origin + first * axis.stride) * axis.pixel, axis.stride * axis.pixel
    return rest, count, start, step, first * axis.feature, axis.feature


@inlined
def _summed(words: Native, element: int, image: int, features: int) -> float:
    job = _read_job(words)
    element, width, left, x_step, g_left, g_step = _seen(words, 3, element)
    element, height, top, x_row, g_top, g_row = _seen(words, 2, element)
    element, depth, front, x_plane, g_front, g_plane = _seen(words, 1, element)
    element, batch, _, x_sample, _, g_sample = _seen(words, 0, element)
    out_channel, channel = divide(element, job.in_channels)
    channel += out_channel // job.out_channels * job.in_channels
    image += channel * job.image_channel + left + top + front
    features += out_channel * job.features_channel + g_left + g_top + g_front
    total = 0.0
    for n in range(batch):
        for z in range(depth):
            for y in range(height):
                x = image + n * x_sample + z * x_plane + y * x_row
                g = features + n * g_sample + z * g_plane + y * g_row
                for i in range(width):
                    pixel, grad = _floats_at(x + i * x_step)[0], _floats_at(g + i * g_step)[0]
                    total += types.float64(pixel) * grad
    return total


def build() -> bytes:
    def repair(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, weight, repairs = _read_job(words), _floats_at(operands[0]), 0
        for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
            if _is_sound(operands[0] + 4 * item * job.taps, job.taps):
                continue
            elements, largest, total = range(item * job.taps, (item + 1) * job.taps), 0.0, 0.0
            for element in elements:
                size = abs(weight[element])
                largest, total = size if size > largest else largest, total + size
            if not total < math.inf:
                words_at(operands[3])[0] = 1
                return
            for element in elements:
                if abs(weight[element]) < _DOUBTFUL * largest:
                    repairs += 1
                    if repairs > job.most_repairs:
                        words_at(operands[3])[0] = 1
                        return
                    weight[element] = _summed(words, element, operands[1], operands[2])

    return object_code(TASK, repair)
