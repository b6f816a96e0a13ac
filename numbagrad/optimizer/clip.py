"""Clipping gradients, for an optimizer's ``grad_clip``. No number is read back from the device."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence

from numbagrad.autograd.selected_rows import SparseGrad, selected_rows_of, with_value
from numbagrad.backend import dtypes, maths
from numbagrad.backend.device import Call, Device, Kernel
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast, imag, real
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout
from numbagrad.backend.reducers import SUM
from numbagrad.core.maps import PLAN_LIMIT, copy_of, fill, filled, map_call, map_into, plan_map
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.ops.arguments import as_real
from numbagrad.optimizer.groups import Pairs

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]

# Short enough to be summed in one pass, so that the passes of all tensors can be one launch.
_BLOCK = 8192
_TOTAL = dtypes.float64


@functools.cache
def _squaring(dtype: DType) -> Formula:
    def square(x: Expr) -> Expr:
        x = cast(x, dtypes.computed_in(dtype))
        return real(x) * real(x) + imag(x) * imag(x) if dtype.kind is Kind.COMPLEX else x * x

    return Formula.trace(square, [dtype])


@functools.lru_cache(PLAN_LIMIT)
def _block_sums(x: Layout) -> list[tuple[Kernel, int, int]]:
    """Kernels that sum the squares of each block, with their offsets and their output bytes."""
    whole, rest = divmod(x.size, _BLOCK)
    parts = []
    for start, blocks, length in (0, whole, _BLOCK), (whole * _BLOCK, 1, rest):
        if blocks and length:
            sums, source = x.dense((blocks,), _TOTAL), x.dense((blocks, length))
            kernel = x.device.plan_reduce(_squaring(x.dtype), SUM, sums, [source], [1])
            parts.append((kernel, start * x.dtype.itemsize, sums.nbytes))
    return parts


@functools.lru_cache(PLAN_LIMIT)
def _adder(device: Device, count: int) -> tuple[Kernel, Layout]:
    total, sums = Layout(device, _TOTAL, ()), Layout(device, _TOTAL, (count,))
    return device.plan_reduce(conversion(_TOTAL, _TOTAL), SUM, total, [sums], [0]), total


def sum_of_squares(tensors: Sequence[Tensor]) -> Tensor:
    """Of all the elements of tensors on one device, as a float64 there."""
    device = tensors[0]._layout.device
    count = sum([-(-x._layout.size // _BLOCK) for x in tensors])
    if not count:
        return filled(Layout(device, _TOTAL, ()), 0)
    sums, at = device.allocate(count * _TOTAL.itemsize), 0
    calls: list[Call] = []
    for given in tensors:
        x = given if given._layout.contiguous else copy_of(given)
        for kernel, start, nbytes in _block_sums(x._layout):
            calls.append((kernel, sums, at, x._storage, x._offset + start))
            at += nbytes
    device.launch_all(calls)
    add, layout = _adder(device, count)
    total = allocate(layout)
    add(total._storage, 0, sums, 0)
    return total


_FACTOR = Formula.trace(
    lambda squares, limit: limit / maths.maximum(maths.sqrt(squares), limit), [_TOTAL], [_TOTAL]
)


def _factor(squares: Tensor, limit: float) -> Tensor:
    factor = allocate(squares._layout)
    map_into(_FACTOR, (factor, squares), limit) if limit else fill(factor, 0)
    return factor


@functools.cache
def _scaling(dtype: DType) -> Formula:
    wide = dtypes.computed_in(dtype)
    return Formula.trace(lambda x, by: cast(cast(x, wide) * cast(by, wide), dtype), [dtype, _TOTAL])


@functools.lru_cache(PLAN_LIMIT)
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
                if values is not grad:
                    clipped = with_value(grad.get_selected_rows(), clipped)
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
        factor = _factor(sum_of_squares([values]), self.clip_norm)
        return map_call(_scaling(values.dtype), (clipped, values, factor))

    def __repr__(self) -> str:
        return f"ClipGradByNorm({self.clip_norm})"


class ClipGradByGlobalNorm(_Clip):
    """Scales all gradients alike, in place, so that their joint norm is at most ``clip_norm``.

    An optimizer clips each group of parameters by itself. ``group_name`` and ``auto_skip_clip``
    change no result.
    """

    def __init__(
        self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False
    ) -> None:
        self.clip_norm = _as_limit(self, clip_norm)
        self.group_name, self.auto_skip_clip = group_name, auto_skip_clip

    def _dygraph_clip(self, params_grads: Pairs) -> list[tuple[Tensor, Tensor]]:
        pairs = [pair for pair in params_grads if pair[1] is not None]
        by_device: dict[Device, dict[int, Tensor]] = {}
        for param, grad in pairs:
            if getattr(param, "need_clip", True):
                by_device.setdefault(grad._layout.device, {})[id(grad)] = grad_values(grad)
        if not by_device:
            return pairs
        squares, *others = [sum_of_squares([*each.values()]) for each in by_device.values()]
        for other in others:
            squares = squares + other.to(squares.place)
        tensors = [x for each in by_device.values() for x in each.values()]
        scale_in_place(tensors, _factor(squares, self.clip_norm))
        return pairs

    def __repr__(self) -> str:
        return f"ClipGradByGlobalNorm({self.clip_norm})"
