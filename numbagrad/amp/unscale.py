"""Dividing gradients by the loss scale, and noticing in the same pass whether any overflowed."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable

from numbagrad.backend import dtypes, maths
from numbagrad.backend.device import Device
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import filled, map_into
from numbagrad.core.tensor import Tensor, tensor_over


def check_and_unscale(grads: Iterable[Tensor], scale: float) -> bool:
    """Divide each gradient by ``scale`` in place, and say whether any now holds an inf or a nan."""
    by_device: dict[Device, list[Tensor]] = defaultdict(list)
    for values in map(_values_of, grads):
        by_device[values._layout.device].append(values)
    verdicts = [_unscale_on(device, tensors, scale) for device, tensors in by_device.items()]
    return any(verdicts)


def _values_of(grad: Tensor) -> Tensor:
    """The dense tensor that holds a gradient's numbers."""
    return grad.get_selected_rows().value if grad.is_selected_rows() else grad


def _unscale_on(device: Device, tensors: list[Tensor], scale: float) -> Tensor:
    # A map cannot reduce, so each gradient marks its bad elements in one shared mask. That takes
    # one launch for each gradient, and one reduction for them all.
    mask = filled(Layout(device, dtypes.bool_, (max(x.size for x in tensors),)), False)
    for x in tensors:
        marks = tensor_over(mask._storage, 0, x._layout.dense(dtype=dtypes.bool_))
        map_into(_unscaling(x.dtype), (x, marks, x, marks), scale)
        x._storage.version += 1
    return mask.any()


@functools.cache
def _unscaling(dtype: DType) -> Formula:
    wide = dtypes.computed_in(dtype)

    def unscale(grad: Expr, marked: Expr, scale: Expr) -> tuple[Expr, Expr]:
        # The test comes after the rounding, which can overflow if the scale is below 1.
        unscaled = cast(cast(grad, wide) / cast(scale, wide), dtype)
        return unscaled, marked | ~maths.isfinite(cast(unscaled, wide))

    return Formula.trace(unscale, [dtype, dtypes.bool_], [dtypes.float64])
