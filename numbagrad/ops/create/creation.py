"""New tensors. Each is made on ``device``, by default the current one."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from numbagrad.backend import dtypes
from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, index, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.dtype import DTypeLike, as_dtype, dtype_or_default
from numbagrad.core.host import from_host, moved
from numbagrad.core.maps import check_fits, copy_of, filled, filling, plan_map
from numbagrad.core.place import PlaceLike, device_at
from numbagrad.core.size import ElementCount
from numbagrad.core.tensor import Ints, Scalar, Tensor, allocate, method
from numbagrad.dispatch.arguments import (
    SIZES,
    as_int,
    as_number,
    as_real,
    as_shape,
    check_broadcasts_to,
    untracked,
)
from numbagrad.dispatch.classes import AS_GIVEN, CREATES
from numbagrad.dispatch.keywords import FACTORY, INPUT, NEW_LEAF, SIZE
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.counting import progression
from numbagrad.primitives.generating import constant, fill_launcher, generated
from numbagrad.primitives.transfer import on_device
from numbagrad.primitives.views import broadcast_view, reshaped


@op("tensor.creation", autocast=AS_GIVEN, anomaly=CREATES)
def to_tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    place: PlaceLike | None = None,
    stop_gradient: bool = True,
) -> Tensor:
    """A new leaf that holds a copy of a number, nested lists, a NumPy array or a tensor.

    Python floats take the default dtype, and Python integers int64; arrays, a pandas Series and
    the like keep their dtypes.
    """
    wanted, device = None if dtype is None else as_dtype(dtype), device_at(place)
    if isinstance(data, Tensor):
        source = data if data._layout.device is device else moved(data, device)
        tensor = copy_of(source, source._layout.dense(dtype=wanted))
    else:
        tensor = from_host(data, wanted, device)
    if not stop_gradient:
        tensor.stop_gradient = False
    return tensor


@method()
def __init__(x: Tensor, *data: Any, place: PlaceLike | None = None) -> None:
    if all(type(size) in (int, ElementCount) for size in data):
        made = zeros(data or (0,), device=place)
    elif len(data) == 1:
        floats = dtype_or_default(None) if isinstance(data[0], list | tuple) else None
        made = to_tensor(data[0], floats, place)
    else:
        raise TypeError(f"Tensor: expected data or sizes, got {data!r:.60}")
    x._storage, x._offset, x._layout, x._edge = made._storage, 0, made._layout, None


_dense = functools.lru_cache(256)(Layout)


def new_layout(shape: Ints, dtype: DTypeLike | None, device: PlaceLike | None) -> Layout:
    if type(shape) is list or type(shape) is tuple:
        for size in shape:
            if type(size) is not int or size < 0:
                break
        else:  # by far the most usual, and the general checks cost as much as a small kernel
            return _dense(device_at(device), dtype_or_default(dtype), tuple(shape))
    return Layout(device_at(device), dtype_or_default(dtype), as_shape(shape))


def like_layout(x: Tensor, dtype: DTypeLike | None, device: PlaceLike | None) -> Layout:
    if dtype is device is None and x._layout.contiguous:
        return x._layout
    layout = x._layout.dense(dtype=None if dtype is None else as_dtype(dtype))
    return layout if device is None else Layout(device_at(device), layout.dtype, layout.shape)


def _parsed(value: Scalar | Tensor | str) -> Scalar | Tensor:
    if not isinstance(value, str):
        return value
    try:
        return int(value) if value.lstrip("+-").isdecimal() else float(value)
    except ValueError:
        raise TypeError(f"fill_value must be a number, got {value!r:.60}") from None


def _full(layout: Layout, value: Scalar | Tensor, make: Callable[..., Tensor] = filled) -> Tensor:
    if isinstance(value, Tensor) and not value.stop_gradient:
        check_broadcasts_to((value.size,), (1,))
        single = on_device(reshaped(value, ()), layout.device)
        return broadcast_view(single, layout.shape).cast(layout.dtype)
    return make(layout, as_number("fill_value", value))


@op("tensor.creation", keywords=FACTORY | SIZE, autocast=AS_GIVEN, anomaly=CREATES, replays=True)
def full(
    shape: Ints,
    fill_value: Scalar | Tensor | str,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """A tensor of one value, in the default dtype unless that value is a bool or complex."""
    fill_value = _parsed(fill_value)
    if dtype is None and not isinstance(fill_value, Tensor):
        kind = type(as_number("fill_value", untracked(fill_value)))
        dtype = {bool: dtypes.bool_, complex: dtypes.complex128}.get(kind)
    return _full(new_layout(shape, dtype, device), fill_value, constant)


@op(
    "tensor.creation",
    keywords=FACTORY | SIZE,
    overload=SIZES,
    autocast=AS_GIVEN,
    anomaly=CREATES,
    replays=True,
)
def zeros(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """A tensor of zeros."""
    return constant(new_layout(shape, dtype, device), 0)


@op(
    "tensor.creation",
    keywords=FACTORY | SIZE,
    overload=SIZES,
    autocast=AS_GIVEN,
    anomaly=CREATES,
    replays=True,
)
def ones(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """A tensor of ones."""
    return constant(new_layout(shape, dtype, device), 1)


# While this is set, it is shown each tensor that `empty` or `empty_like` makes.
on_empty: ContextVar[Callable[[Tensor], None] | None] = ContextVar("on_empty", default=None)


def _unset(layout: Layout) -> Tensor:
    x = allocate(layout)
    if (show := on_empty.get()) is not None:
        show(x)
    return x


@op("tensor.creation", keywords=FACTORY | SIZE, overload=SIZES, autocast=AS_GIVEN, anomaly=CREATES)
def empty(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """A tensor whose values are whatever its memory held."""
    return _unset(new_layout(shape, dtype, device))


@op("tensor.creation", keywords=INPUT | NEW_LEAF, autocast=AS_GIVEN, anomaly=CREATES)
def full_like(
    x: Tensor,
    fill_value: Scalar | Tensor | str,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """One value, in the shape of ``x`` and by default with its dtype and place."""
    return _full(like_layout(x, dtype, device), _parsed(fill_value))


@op("tensor.creation", keywords=INPUT | NEW_LEAF, autocast=AS_GIVEN, anomaly=CREATES)
def zeros_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """Zeros, in the shape of ``x`` and by default with its dtype and place."""
    return fill_launcher(like_layout(x, dtype, device))((), (0,))


@op("tensor.creation", keywords=INPUT | NEW_LEAF, autocast=AS_GIVEN, anomaly=CREATES)
def ones_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """Ones, in the shape of ``x`` and by default with its dtype and place."""
    return fill_launcher(like_layout(x, dtype, device))((), (1,))


@op("tensor.creation", keywords=INPUT | NEW_LEAF, autocast=AS_GIVEN, anomaly=CREATES)
def empty_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """Unset values, in the shape of ``x`` and by default with its dtype and place."""
    return _unset(like_layout(x, dtype, device))


@op("tensor.creation", keywords=FACTORY, autocast=AS_GIVEN, anomaly=CREATES, replays=True)
def arange(
    start: float | Tensor = 0,
    end: float | Tensor | None = None,
    step: float | Tensor = 1,
    dtype: DTypeLike | None = None,
    *,
    device: PlaceLike | None = None,
    name: str | None = None,
) -> Tensor:
    """``start``, ``start + step`` ... short of ``end``; ``arange(n)`` counts from 0 to ``n - 1``.

    The dtype is int64 if all three are integers, and otherwise the default one.
    """
    given = {"start": 0, "end": start} if end is None else {"start": start, "end": end}
    numbers = {
        what: as_number(what, untracked(value)) for what, value in {**given, "step": step}.items()
    }
    whole = all(isinstance(number, int) for number in numbers.values())
    first, last, stride = (v if whole else as_real(what, v) for what, v in numbers.items())
    if stride == 0 or not all(map(math.isfinite, (first, last, stride))):
        raise ValueError(f"cannot count from {first} to {last} in steps of {stride}")
    count = max(-((first - last) // stride) if whole else math.ceil((last - first) / stride), 0)
    layout = new_layout([int(count)], dtypes.int64 if whole and dtype is None else dtype, device)
    if whole and count and layout.dtype.kind is dtypes.Kind.INTEGER:
        check_fits(int(first), layout.dtype)
        check_fits(int(first + (count - 1) * stride), layout.dtype)
    scalar = dtypes.int64 if whole else dtypes.float64
    return generated(progression(layout.dtype, scalar), layout, first, stride)


@functools.cache
def _interpolation(dtype: DType) -> Formula:
    def term(start: Expr, stop: Expr, step: Expr, last: Expr) -> Expr:
        at = cast(index, dtypes.float64)  # each half counts from its own end, which is then exact
        return cast(where(2 * at <= last, start + at * step, stop - (last - at) * step), dtype)

    return Formula.trace(term, [], [dtypes.float64] * 4)


@op(
    "tensor.creation",
    keywords=FACTORY | {"end": "stop", "steps": "num"},
    autocast=AS_GIVEN,
    anomaly=CREATES,
    replays=True,
)
def linspace(
    start: float | Tensor,
    stop: float | Tensor,
    num: int | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """``num`` evenly spaced values from ``start`` to ``stop``, both included."""
    first, last, gaps = (
        as_real("start", untracked(start)),
        as_real("stop", untracked(stop)),
        as_int("num", num) - 1,
    )
    layout, step = new_layout([gaps + 1], dtype, device), (last - first) / max(gaps, 1)
    return generated(_interpolation(layout.dtype), layout, first, last, step, gaps)


@op(
    "tensor.creation",
    keywords=FACTORY | {"end": "stop", "steps": "num"},
    autocast=AS_GIVEN,
    anomaly=CREATES,
    replays=True,
)
def logspace(
    start: float | Tensor,
    stop: float | Tensor,
    num: int | Tensor,
    base: float | Tensor = 10.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """``base`` to the power of ``linspace(start, stop, num)``."""
    exponents = linspace(start, stop, num, dtypes.float64, device=device)
    return (as_real("base", untracked(base)) ** exponents).astype(dtype_or_default(dtype))


class _Identity(Op):
    name, moves = "eye", True

    def __init__(self, layout: Layout) -> None:
        diagonal = layout.strided([min(layout.shape)], [layout.shape[1] + 1])
        whole, line = (plan_map(filling(layout.dtype, int), [x], []) for x in (layout, diagonal))

        def kernel(storage: Storage, offset: int) -> None:
            whole(storage, offset, 0)
            line(storage, offset, 1)

        self.launches(kernel, [layout], 0)


@op(
    "tensor.creation",
    keywords=FACTORY | {"m": "num_columns", "n": "num_rows"},
    autocast=AS_GIVEN,
    anomaly=CREATES,
    replays=True,
)
def eye(
    num_rows: int,
    num_columns: int | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """A matrix with ones on the diagonal and zeros elsewhere; square by default."""
    layout = new_layout([num_rows, num_rows if num_columns is None else num_columns], dtype, device)
    result: Tensor = dispatch(_Identity, (), layout)
    return result
