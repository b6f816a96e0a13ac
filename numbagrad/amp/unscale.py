"""Finding whether any gradient has overflowed, and dividing them all by the loss scale."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable

from numbagrad.backend import dtypes, maths
from numbagrad.backend.device import Device
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.reducers import SUM
from numbagrad.core.maps import map_call
from numbagrad.core.tensor import Tensor
from numbagrad.optimizer.launching import launch_whole
from numbagrad.optimizer.totals import total


def check_and_unscale(
    grads: Iterable[Tensor], scale: float, record: Callable[[bool], None]
) -> None:
    """Divide each gradient by ``scale`` in place, and ``record`` whether any is then not finite.

    After Ctrl-C, either all of that has happened or none.
    """
    tensors = [*{id(grad): _values_of(grad) for grad in grads}.values()]
    by_device: dict[Device, list[Tensor]] = defaultdict(list)
    for x in tensors:
        by_device[x._layout.device].append(x)
    counts = [total(_overflow, SUM, each, scale) for each in by_device.values()]
    overflowed = any(counts)
    calls = {
        device: [map_call(_unscaling(x._layout.dtype), (x, x), scale) for x in each]
        for device, each in by_device.items()
    }

    def commit() -> None:
        for x in tensors:
            x._storage.version += 1
        record(overflowed)

    launch_whole(calls, len({x._storage for x in tensors}) == len(tensors), commit)


def _values_of(grad: Tensor) -> Tensor:
    """The dense tensor that holds a gradient's numbers."""
    return grad.get_selected_rows().value if grad.is_selected_rows() else grad


def _unscaled(grad: Expr, scale: Expr) -> Expr:
    wide = dtypes.computed_in(grad.dtype)
    return cast(cast(grad, wide) / cast(scale, wide), grad.dtype)


@functools.cache
def _unscaling(dtype: DType) -> Formula:
    return Formula.trace(_unscaled, [dtype], [dtypes.float64])


@functools.cache
def _overflow(dtype: DType) -> Formula:
    def overflow(grad: Expr, scale: Expr) -> Expr:
        # The test comes after the rounding, which can overflow if the scale is below 1.
        result = cast(_unscaled(grad, scale), dtypes.computed_in(dtype))
        return cast(~maths.isfinite(result), dtypes.float32)

    return Formula.trace(overflow, [dtype], [dtypes.float64])
