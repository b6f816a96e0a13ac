"""Checks on arguments, shared by all ops. Dispatch puts the op's name in the errors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from numbagrad.backend.dtypes import DType, Kind, int32, int64
from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.dtype import SCALAR_KINDS, as_dtype
from numbagrad.core.host import integer_of
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.keywords import Overload

MAX_INTS = 1 << 24  # in a list of sizes, axes or sections


def as_int(what: str, value: Any) -> int:
    if type(value) is int:
        return value
    try:
        return integer_of(value)
    except TypeError:
        raise TypeError(f"{what} must be an integer, got {value!r:.60}") from None


def _listed(what: str, values: Any) -> Sequence[Any]:
    if type(values) is int:
        return (values,)
    if isinstance(values, range):
        count = len(values)
    elif isinstance(values, Tensor | np.ndarray):
        count = math.prod(size or 1 for size in values.shape)
    else:
        return (values,)
    if count > MAX_INTS:
        raise ValueError(f"{what} may have at most {MAX_INTS} entries, got {count}")
    listed = values if isinstance(values, range) else values.tolist()
    return listed if isinstance(listed, list | range) else (listed,)


def as_ints(what: str, values: Any) -> tuple[int, ...]:
    """One integer, a sequence of them, or an integer tensor."""
    if not isinstance(values, (list, tuple)):
        values = _listed(what, values)
    for value in values:
        if type(value) is not int:
            return tuple([as_int(f"each entry of {what}", value) for value in values])
    return tuple(values)


def spread_ints(what: str, first: Any, more: tuple[Any, ...]) -> tuple[int, ...]:
    """``as_ints`` for a call such as ``reshape(2, 3)``; the last argument may be the ``name``."""
    if isinstance(more[-1], str | None):
        more = more[:-1]
    return as_ints(what, (first, *more) if more else first)


def _has_sizes(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    several = len(args) > 1 and not isinstance(args[0], list | tuple)
    return several and isinstance(args[1], int | np.integer | Tensor)


# The shape may also be given size by size: `zeros(2, 3)`.
SIZES = Overload(_has_sizes, lambda create, *sizes, **options: create(sizes, **options))


def as_shape(values: Any) -> Shape:
    shape = as_ints("shape", values)
    if shape and min(shape) < 0:
        raise ValueError(f"sizes cannot be negative, got shape {list(shape)}")
    return shape


def as_number(what: str, value: Any) -> Any:
    """A Python number, from one of those, a NumPy scalar, or a tensor with one element."""
    if type(value) in SCALAR_KINDS:
        return value
    if isinstance(value, Tensor) and value._edge is not None and is_recording():
        raise TypeError(
            f"{what} is read as a number, so this tensor would get no gradient; detach() it, or "
            "apply it with an op of its own"
        )
    if isinstance(value, Tensor | np.generic | np.ndarray) and value.size == 1:
        value = value.item()
    for python_type in SCALAR_KINDS:
        if isinstance(value, python_type):
            return python_type(value)
    raise TypeError(f"{what} must be a number, got {value!r:.60}")


def untracked(value: Any) -> Any:
    """For a number that needs no gradient, such as a tolerance or the end of a range."""
    return value.detach() if isinstance(value, Tensor) else value


def as_real(what: str, value: Any) -> float:
    number = as_number(what, value)
    if isinstance(number, complex):
        raise TypeError(f"{what} must be a real number, got {number}")
    return float(number)


def as_axis(axis: Any, ndim: int) -> int:
    """From 0 up. A 0-d tensor is taken to have one axis."""
    given, count = as_int("axis", axis), max(ndim, 1)
    if not -count <= given < count:
        raise ValueError(f"axis must be from {-count} to {count - 1}, got {given}")
    return given % count


def as_axes(axes: Any, ndim: int) -> tuple[int, ...]:
    """Distinct axes from 0 up, in the order given."""
    given = as_ints("axis", axes)
    found = tuple([as_axis(axis, ndim) for axis in given])
    if len(set(found)) < len(found):
        raise ValueError(f"an axis is repeated in {list(given)}")
    return found if ndim else ()


def reduced_axes(axes: Any, ndim: int) -> tuple[int, ...]:
    """In ascending order; None and an empty list mean all."""
    found = () if axes is None else as_axes(axes, ndim)
    return tuple(sorted(found) or range(ndim))


def as_index_dtype(dtype: Any) -> DType:
    wanted = as_dtype(dtype)
    if wanted not in (int32, int64):
        raise TypeError(f"dtype must be int32 or int64, got {wanted.name}")
    return wanted


def as_index_tensor(index: Any) -> Tensor:
    if not isinstance(index, Tensor):
        raise TypeError(f"index must be a Tensor, got {type(index).__name__}")
    return index


def as_tensor_list(what: str, tensors: Any) -> Sequence[Tensor]:
    if not isinstance(tensors, list | tuple):
        raise TypeError(f"{what} must be a list or tuple of Tensors, got {type(tensors).__name__}")
    if not tensors:
        raise ValueError(f"{what} must hold at least one tensor")
    return tensors


def check_no_tracked_items(what: str, data: Any) -> None:
    """Nested lists are read as numbers, which would cut the gradient of a tensor among them."""
    pending = [data] if isinstance(data, list | tuple) and is_recording() else []
    seen = set()
    while pending:
        items = pending.pop()
        if id(items) in seen or SCALAR_KINDS.keys() >= set(map(type, items)):
            continue
        seen.add(id(items))
        if any(isinstance(x, Tensor) and x._edge is not None for x in items):
            raise TypeError(f"{what} lists tensors that get gradients; join them with stack()")
        pending += [x for x in items if isinstance(x, list | tuple)]


def check_floating(x: Tensor | Layout) -> None:
    if (x if isinstance(x, Layout) else x._layout).dtype.kind is not Kind.FLOAT:
        raise TypeError(f"expected a floating-point tensor, got {x.dtype.name}")


def one_of(what: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{what} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return value


def broadcast_shapes(shapes: Iterable[Shape]) -> Shape:
    shapes = list(shapes)
    if len(set(shapes)) == 1:
        return shapes[0]
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis in range(-len(shape), 0):
            if result[axis] == 1:
                result[axis] = shape[axis]
            elif shape[axis] not in (1, result[axis]):
                listed = " and ".join(str(list(each)) for each in shapes)
                raise ValueError(f"shapes {listed} do not broadcast together")
    return tuple(result)


def check_broadcasts_to(shape: Shape, target: Shape) -> None:
    if shape == target:
        return
    fits = all(size in (1, full) for size, full in zip(shape[::-1], target[::-1], strict=False))
    if len(shape) > len(target) or not fits:
        raise ValueError(f"shape {list(shape)} does not broadcast to {list(target)}")
