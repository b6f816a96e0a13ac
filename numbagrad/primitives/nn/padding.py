"""Surrounding a tensor with a constant."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from numbagrad.backend.layout import Layout
from numbagrad.backend.resampling import Taps
from numbagrad.core.maps import copy_into, filled
from numbagrad.core.tensor import Tensor, tensor_over
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.resampling import resampler
from numbagrad.primitives.slicing import along, sliced, window_of

Margins = tuple[tuple[int, int], ...]  # before and after, for each axis


def _shifted(old: int, new: int, before: int) -> Taps:
    inputs = np.arange(old)
    return Taps(old, new, inputs + before, inputs)


class _Surround(Op):
    """Its scalar is the value in the margins."""

    name = "pad"

    def __init__(self, margins: Margins, x: Layout) -> None:
        self.inside = [range(a, a + size) for (a, _), size in zip(margins, x.shape, strict=True)]
        sizes = [span.stop + after for span, (_, after) in zip(self.inside, margins, strict=True)]
        self.window = window_of(x.dense(tuple(sizes)), self.inside)
        rules = [(at, sizes[at], _shifted, pair[0]) for at, pair in enumerate(margins) if any(pair)]
        one_pass = x.contiguous and rules and rules[-1][0] - rules[0][0] < 2
        self.with_zeros = resampler("pad", x, tuple(rules), moves=True) if one_pass else None

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        value = scalars[0]
        if self.with_zeros and not value and math.copysign(1, value.real) > 0:
            return self.with_zeros.forward(inputs, ())
        frame, part, shift = self.window
        result = filled(frame, value)
        copy_into(tensor_over(result._storage, shift, part), inputs[0])
        return result

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (sliced(grad, self.inside),)


def surrounded(x: Tensor, margins: Margins, value: complex = 0) -> Tensor:
    """A copy of ``x`` with ``value`` in the margins. A negative margin crops."""
    if margins and min(map(min, margins)) < 0:
        x = functools.reduce(lambda x, at: cropped(x, at, *margins[at]), range(x.ndim), x)
        margins = tuple((max(before, 0), max(after, 0)) for before, after in margins)
    result: Tensor = dispatch(_Surround, (x,), margins, scalars=(value,))
    return result


def cropped(x: Tensor, axis: int, before: int, after: int) -> Tensor:
    size = x._layout.shape[axis]
    start, stop = max(-before, 0), size - max(-after, 0)
    if start > stop:
        raise ValueError(f"margins {before} and {after} crop more than the {size} of axis {axis}")
    return along(x, axis, range(start, stop))
