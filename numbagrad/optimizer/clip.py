"""Clipping gradients, for an optimizer's ``grad_clip``. No number is read back from the device."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence

from numbagrad.autograd.selected_rows import SparseGrad, selected_rows_of, with_value
from numbagrad.backend import dtypes, maths
from numbagrad.backend.device import Call, Kernel
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.core.maps import fill, map_call, map_into, plan_map
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.dispatch.arguments import as_real
from numbagrad.optimizer.groups import Pairs
from numbagrad.optimizer.totals import joint_norm, widest

_TOTAL = dtypes.float64
_FACTOR = Formula.trace(lambda norm, limit: limit / maths.maximum(norm, limit), [_TOTAL], [_TOTAL])


def _factor(tensors: Sequence[Tensor], limit: float) -> Tensor:
    factor = joint_norm(tensors)
    map_into(_FACTOR, (factor, factor), limit) if limit else fill(factor, 0)
    return factor


@functools.cache
def _scaling(dtype: DType) -> Formula:
    def scaled(x: Expr, factor: Expr) -> Expr:
        x = widest(x)  # the factor may be too small for float32
        return cast(cast(x * cast(factor, x.dtype), dtypes.computed_in(dtype)), dtype)

    return Formula.trace(scaled, [dtype, _TOTAL])


@memoised
def _scaler(x: Layout) -> Kernel:
    return plan_map(_scaling(x.dtype), [x], [x, x.dense((), _TOTAL)])


def scale_in_place(tensors: Sequence[Tensor], factor: Tensor) -> None:
    """Multiply by a 0-d float64, in one launch on each device."""
    for device in dict.fromkeys([x._layout.device for x in tensors]):
        if device is not factor._layout.device:
            factor = factor.to(place_of(device))
        calls: list[Call] = []
        for x in tensors:
            if x._layout.device is device:
                own = x._storage, x._offset
                calls.append((_scaler(x._layout), *own, *own, factor._storage, factor._offset))
                x._storage.version += 1
        device.launch_all(calls)


@functools.cache
def _clamping(dtype: DType) -> Formula:
    wide = dtypes.computed_in(dtype)

    def clamp(x: Expr, low: Expr, high: Expr) -> Expr:
        inside = maths.minimum(maths.maximum(cast(x, wide), cast(low, wide)), cast(high, wide))
        return cast(inside, dtype)

    return Formula.trace(clamp, [dtype], [_TOTAL, _TOTAL])


def grad_values(grad: Tensor) -> Tensor:
    """The numbers of a gradient. A sparse one is merged first, since its rows may repeat."""
    if type(grad) is not SparseGrad or (selected := selected_rows_of(grad)) is None:
        return grad
    grad._selected, grad._dense = selected.merged(), None
    return grad._selected.value


def _as_limit(who: object, clip_norm: float) -> float:
    limit = as_real(f"{type(who).__name__}: clip_norm", clip_norm)
    if not limit >= 0:
        raise ValueError(f"{type(who).__name__}: clip_norm must be at least 0, got {limit}")
    return min(limit, sys.float_info.max)


class _Clip:
    """A subclass may replace ``_dygraph_clip``, as in Paddle."""

    def _dygraph_clip(self, params_grads: Pairs) -> list[tuple[Tensor, Tensor]]:
        raise NotImplementedError

    def __call__(self, params_grads: Pairs) -> list[tuple[Tensor, Tensor]]:
        """The (param, grad) pairs that have a gradient, clipped."""
        return self._dygraph_clip(params_grads)


class _ClipEach(_Clip):
    """Clips each gradient by itself, into a new tensor. ``param.grad`` stays as it is."""

    def _clipping(self, clipped: Tensor, values: Tensor) -> Call:
        raise NotImplementedError

    def _dygraph_clip(self, params_grads: Pairs) -> list[tuple[Tensor, Tensor]]:
        pairs = []
        for param, grad in params_grads:
            if grad is None:
                continue
            clipped = grad
            if getattr(param, "need_clip", True):
                values = grad_values(grad)
                clipped = allocate(values._layout.dense())
                kernel, *arguments = self._clipping(clipped, values)
                kernel(*arguments)
                if (sparse := selected_rows_of(grad)) is not None:
                    clipped = with_value(sparse, clipped)
            pairs.append((param, clipped))
        return pairs


class ClipGradByValue(_ClipEach):
    """Keeps each element of a gradient between ``min`` (by default ``-max``) and ``max``."""

    def __init__(self, max: float, min: float | None = None) -> None:
        self.max = as_real("ClipGradByValue: max", max)
        self.min = -self.max if min is None else as_real("ClipGradByValue: min", min)
        if not self.min <= self.max:
            raise ValueError(f"ClipGradByValue: min is {self.min}, which is above max, {self.max}")

    def _clipping(self, clipped: Tensor, values: Tensor) -> Call:
        if values.is_complex():
            raise TypeError("ClipGradByValue: a gradient must be real, got a complex one")
        return map_call(_clamping(values.dtype), (clipped, values), self.min, self.max)

    def __repr__(self) -> str:
        return f"ClipGradByValue(max={self.max}, min={self.min})"


class ClipGradByNorm(_ClipEach):
    """Scales each gradient whose Euclidean norm exceeds ``clip_norm`` down to that."""

    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = _as_limit(self, clip_norm)

    def _clipping(self, clipped: Tensor, values: Tensor) -> Call:
        factor = _factor([values], self.clip_norm)
        return map_call(_scaling(values.dtype), (clipped, values, factor))

    def __repr__(self) -> str:
        return f"ClipGradByNorm({self.clip_norm})"


class ClipGradByGlobalNorm(_Clip):
    """Scales all gradients alike, in place, so that their joint norm is at most ``clip_norm``.

    In an optimizer, the norm is over all the groups that have this object as their ``grad_clip``.
    ``group_name`` and ``auto_skip_clip`` change no result.
    """

    def __init__(
        self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False
    ) -> None:
        self.clip_norm = _as_limit(self, clip_norm)
        self.group_name, self.auto_skip_clip = group_name, auto_skip_clip

    def _dygraph_clip(self, params_grads: Pairs) -> list[tuple[Tensor, Tensor]]:
        pairs = [pair for pair in params_grads if pair[1] is not None]
        grads = {id(x): grad_values(x) for param, x in pairs if getattr(param, "need_clip", True)}
        if tensors := [*grads.values()]:
            scale_in_place(tensors, _factor(tensors, self.clip_norm))
        return pairs

    def __repr__(self) -> str:
        return f"ClipGradByGlobalNorm({self.clip_norm})"
