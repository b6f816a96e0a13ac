"""NumPy's ways to join and to split tensors, by the direction or at given positions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend.layout import Shape
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_int, as_ints, as_tensor_list
from numbagrad.dispatch.classes import MOVES
from numbagrad.dispatch.keywords import DIM, INPUT, OUT
from numbagrad.dispatch.registry import op
from numbagrad.ops.create.creation import to_tensor
from numbagrad.ops.shape.joining import axis_and_size, concat, split, unbind
from numbagrad.primitives.slicing import along
from numbagrad.primitives.views import in_shape, reshaped

_MOST_PARTS = 1 << 16  # beyond the length of the axis, where all further ones are empty


def _as_vector(shape: Shape) -> Shape:
    return shape or (1,)


def _as_rows(shape: Shape) -> Shape:
    return (1,) * (2 - len(shape)) + shape


def _as_columns(shape: Shape) -> Shape:
    return shape + (1,) * (2 - len(shape))


def _as_layers(shape: Shape) -> Shape:
    return shape if len(shape) > 2 else (*_as_rows(shape), 1)


def _raised(tensors: Any, shaped: Callable[[Shape], Shape]) -> list[Tensor]:
    return [in_shape(x, shaped(x._layout.shape)) for x in as_tensor_list("x", tensors)]


def _at_least(inputs: Sequence[Any], shaped: Callable[[Shape], Shape]) -> Any:
    given = [x if isinstance(x, Tensor) else to_tensor(x) for x in inputs]
    tensors = [reshaped(x, shaped(x._layout.shape)) for x in given]
    return tensors if len(tensors) > 1 else tensors[0]


@op("tensor.manipulation", method=True, keywords={"tensors": "x"}, anomaly=MOVES, replays=True)
def atleast_1d(x: Any, /, *inputs: Any, name: str | None = None) -> Any:
    """A view of ``x`` with at least one axis; or for several inputs, a list of such views."""
    return _at_least((x, *inputs), _as_vector)


@op("tensor.manipulation", method=True, keywords={"tensors": "x"}, anomaly=MOVES, replays=True)
def atleast_2d(x: Any, /, *inputs: Any, name: str | None = None) -> Any:
    """Like ``atleast_1d``, with two axes: a vector becomes a row."""
    return _at_least((x, *inputs), _as_rows)


@op("tensor.manipulation", method=True, keywords={"tensors": "x"}, anomaly=MOVES, replays=True)
def atleast_3d(x: Any, /, *inputs: Any, name: str | None = None) -> Any:
    """Like ``atleast_1d``, with three axes: ``[N]`` becomes ``[1, N, 1]``."""
    return _at_least((x, *inputs), _as_layers)


@op("tensor.manipulation", keywords=OUT | {"tensors": "x"}, anomaly=MOVES, replays=True)
def hstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """The tensors joined along their second axis; vectors along their only one."""
    parts = _raised(x, _as_vector)
    return concat(parts, int(parts[0].ndim > 1))


@op(
    "tensor.manipulation",
    aliases=["row_stack"],
    keywords=OUT | {"tensors": "x"},
    anomaly=MOVES,
    replays=True,
)
def vstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """The tensors joined along their first axis, with vectors as rows."""
    return concat(_raised(x, _as_rows))


@op("tensor.manipulation", keywords=OUT | {"tensors": "x"}, anomaly=MOVES, replays=True)
def column_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """The tensors joined along their second axis, with vectors as columns."""
    return concat(_raised(x, _as_columns), 1)


@op("tensor.manipulation", keywords=OUT | {"tensors": "x"}, anomaly=MOVES, replays=True)
def dstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """The tensors joined along their third axis, which ``atleast_3d`` gives them."""
    return concat(_raised(x, _as_layers), 2)


@op("tensor.manipulation", method=True, anomaly=MOVES, replays=True)
def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """A copy of each position along ``axis``. ``num`` is checked against their number."""
    axis, size = axis_and_size(x, axis)
    if num is not None and as_int("num", num) != size:
        raise ValueError(f"num is {num}, but axis {axis} has size {size}")
    return [unbind(part, axis)[0] for part in split(x, size, axis)] if size else []


@op(method=True, keywords={"axis": "dim"}, anomaly=MOVES, replays=True)
def split_with_sizes(self: Tensor, split_sizes: Ints, dim: int = 0) -> list[Tensor]:
    """``split`` into parts of these sizes."""
    return split(self, as_ints("split_sizes", split_sizes), dim)


@op(
    "tensor.manipulation",
    method=True,
    keywords=INPUT
    | DIM
    | {
        "indices": "num_or_indices",
        "indices_or_sections": "num_or_indices",
        "sections": "num_or_indices",
    },
    anomaly=MOVES,
    replays=True,
)
def tensor_split(
    x: Tensor, num_or_indices: Ints, axis: int = 0, name: str | None = None
) -> list[Tensor]:
    """Copies of so many parts, the first ones longer by one; or views between listed positions."""
    axis, size = axis_and_size(x, axis)
    if isinstance(num_or_indices, list | tuple) or getattr(num_or_indices, "ndim", 0) > 0:
        cuts = (0, *as_ints("num_or_indices", num_or_indices), size)
        return [along(x, axis, range(size)[start:stop]) for start, stop in itertools.pairwise(cuts)]
    count = as_int("the number of parts", num_or_indices)
    if not 0 < count <= size + _MOST_PARTS:
        raise ValueError(f"an axis of size {size} cannot be cut into {count} parts")
    return split(x, [size // count + (part < size % count) for part in range(count)], axis)


def _split_on(x: Tensor, num_or_indices: Ints, axis: int, axes: int) -> list[Tensor]:
    if x.ndim < axes:
        raise ValueError(f"expected at least {axes} axes, got shape {x.shape}")
    return tensor_split(x, num_or_indices, axis)


@op(
    "tensor.manipulation",
    method=True,
    keywords=INPUT
    | {
        "indices": "num_or_indices",
        "indices_or_sections": "num_or_indices",
        "sections": "num_or_indices",
    },
    anomaly=MOVES,
    replays=True,
)
def hsplit(x: Tensor, num_or_indices: Ints, name: str | None = None) -> list[Tensor]:
    """``tensor_split`` along the second axis; of a vector, along its only one."""
    return tensor_split(x, num_or_indices, int(x.ndim > 1))


@op(
    "tensor.manipulation",
    method=True,
    keywords=INPUT
    | {
        "indices": "num_or_indices",
        "indices_or_sections": "num_or_indices",
        "sections": "num_or_indices",
    },
    anomaly=MOVES,
    replays=True,
)
def vsplit(x: Tensor, num_or_indices: Ints, name: str | None = None) -> list[Tensor]:
    """``tensor_split`` along the first of at least two axes."""
    return _split_on(x, num_or_indices, 0, 2)


@op(
    "tensor.manipulation",
    method=True,
    keywords=INPUT
    | {
        "indices": "num_or_indices",
        "indices_or_sections": "num_or_indices",
        "sections": "num_or_indices",
    },
    anomaly=MOVES,
    replays=True,
)
def dsplit(x: Tensor, num_or_indices: Ints, name: str | None = None) -> list[Tensor]:
    """``tensor_split`` along the third axis."""
    return _split_on(x, num_or_indices, 2, 3)
