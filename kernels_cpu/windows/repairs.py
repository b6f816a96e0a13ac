"""Keeps Winograd's method to the values for which it is as good as direct sums.

It adds terms that later cancel. So a pixel under a weight of 0 would leave its rounding error
behind, an inf would become a nan, and a tap's gradient would carry the errors of its neighbours'.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from kernels_cpu.map.plan import plan_map
from kernels_cpu.runtime.launch import bind
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.windows.abi import RepairAxis, RepairJob
from numbagrad.backend import maths, seam
from numbagrad.backend.device import Kernel, Storage
from numbagrad.backend.dtypes import float32, int64
from numbagrad.backend.expr import cast, machine, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, byte_strides, ceil_div
from numbagrad.backend.reducers import MAXIMUM
from numbagrad.backend.seam import Signature
from numbagrad.backend.windows import Convolution, Slide, in_three_axes, tap_count

_IS_WHOLE = Formula.trace(lambda x: cast(x == machine("rint", x), float32), [float32])
_IF_FINITE = Formula.trace(lambda x, other: where(maths.isfinite(x), x, other), [float32] * 2)
_CLEAR = np.zeros((), np.int64)

# These decide which sums are direct: changing one changes results.
_TASK_FILTERS = 256
_MOST_REPAIRS = 12  # in a task; chance alone asks for about one


def flag_for(x: Layout) -> Layout:
    """The last operand of a kernel that may find its own result wanting. It then writes 1."""
    return x.dense((), int64)


def _is_set(flag: Storage, layout: Layout) -> bool:
    value = np.empty((), np.int64)
    seam.download(flag, 0, layout, value)
    return bool(value)


def plan_filtering(
    tiled: Kernel, plan_direct: Callable[[], Kernel], target: Layout, weight: Layout, at: int
) -> Kernel:
    """The weight is the operand ``at``. ``tiled`` sets its flag if an output is not finite.

    The weight alone chooses the method, and an output alone whether it is replaced. So no pixel
    changes a bit beyond its own windows. One whole number among the weights, such as a mask's 0
    or a count's 1, calls for direct sums.
    """
    allocate, direct = target.device.allocate, functools.cache(plan_direct)
    flat, flag_layout = weight.dense((weight.size,)), flag_for(weight)
    find_whole = weight.device.plan_reduce(_IS_WHOLE, MAXIMUM, flag_for(flat), [flat], [0])
    merge = functools.cache(lambda: plan_map(_IF_FINITE, [target], [target, target]))

    def convolve(*args: Any) -> None:
        flag = allocate(8)
        find_whole(flag, 0, *args[2 * at : 2 * at + 2])
        if _is_set(flag, flag_layout):
            direct()(*args)
            return
        tiled(*args, flag, 0)
        if _is_set(flag, flag_layout):
            sums = allocate(target.nbytes)
            direct()(sums, 0, *args[2:])
            merge()(*args[:2], *args[:2], sums, 0)

    return convolve


def plan_weight_grad(
    tiled: Kernel, plan_direct: Callable[[], Kernel], convolution: Convolution
) -> Kernel:
    """A tap that is tiny beside another of its filter is summed again, from its own terms alone.

    If there are many such, or one is not finite, the whole gradient is.
    """
    _, windows, groups, image, weight, features, _ = convolution
    flag_layout, direct = flag_for(weight), functools.cache(plan_direct)
    slides = Slide(image.shape[0], image.shape[0]), *in_three_axes(windows)
    missing = [0] * (3 - len(windows))
    (sample, channel, *pixel), (out_sample, out_channel, *out_pixel) = map(
        byte_strides, (image, features)
    )
    steps = zip([sample, *missing, *pixel], [out_sample, *missing, *out_pixel], strict=True)
    axes = [RepairAxis(*slide, *pair) for slide, pair in zip(slides, steps, strict=True)]
    taps = tap_count(slides[2:])
    job = RepairJob(
        *(weight.size // taps, _TASK_FILTERS, taps, _MOST_REPAIRS),
        *(weight.shape[1], weight.shape[0] // groups, channel, out_channel),
    )
    repair = bind(
        kernel_address("windows.repairs_jit", "build"),
        [*job, *(word for axis in axes for word in axis)],
        ceil_div(job.items, job.task_items),
        Signature("repair", [weight, image, features, flag_for(weight)], updated=(0, 3)),
    )

    def weight_grad(*args: Any) -> None:
        flag = seam.upload(flag_layout, _CLEAR)
        tiled(*args)
        repair(*args, flag, 0)
        if _is_set(flag, flag_layout):
            direct()(*args)

    return weight_grad
