"""The maxima of windows that differ in length, or lie at uneven steps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import int64
from numbagrad.backend.layout import Layout
from numbagrad.backend.resampling import Spans
from numbagrad.core.tensor import tensor_over
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Wanted
from numbagrad.primitives.along import spread_along
from numbagrad.primitives.views import reshaped


class _Peaks(Op):
    """The maxima, and their positions in each plane."""

    def __init__(self, kernel: Kernel, image: Layout, pooled: Layout) -> None:
        self.name, self.shape = f"max_pool{len(image.shape) - 2}d", image.shape
        planes = math.prod(image.shape[:2])
        self.planes = planes, image.size // planes
        self.places = pooled.dense((planes, pooled.size // planes), int64)
        self.launches(kernel, [pooled, pooled.dense(dtype=int64)], 1)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (2,)

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        places = tensor_over(saved[2]._storage, saved[2]._offset, self.places)
        spread = spread_along(reshaped(grad[0], self.places.shape), places, 1, self.planes)
        return (reshaped(spread, self.shape),)


def plan_peaks(image: Layout, spans: Sequence[Spans]) -> Op | None:
    """The op for a contiguous ``[N, C, *sizes]``, if the device has the kernel."""
    (batch, channels, *sizes), counts = image.shape, [len(starts) for starts, _ in spans]
    if not image.size:
        return None
    pooled, planes = (image.dense((batch * channels, *each)) for each in (counts, sizes))
    kernel = image.device.plan_peaks(pooled, planes, spans)
    return kernel and _Peaks(kernel, image, image.dense((batch, channels, *counts)))
