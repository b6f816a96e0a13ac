"""Further ways to read and replace parts of a tensor, made from slices, gathers and scatters."""

from __future__ import annotations

from collections.abc import Sequence

from numbagrad.backend.dtypes import bool_, int64
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_int, as_shape, check_broadcasts_to, one_of
from numbagrad.dispatch.classes import MOVES
from numbagrad.dispatch.keywords import DIM, INPUT, OUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.ops.index.gathering import take_along_axis
from numbagrad.ops.index.indexing import replaced, strided_picks
from numbagrad.ops.index.scattering import put_along_axis, scatter_nd_add
from numbagrad.ops.math.logic import where
from numbagrad.ops.shape.joining import axis_and_size, stack
from numbagrad.ops.shape.manipulation import flatten
from numbagrad.primitives.counting import positions
from numbagrad.primitives.index_checks import checked_index
from numbagrad.primitives.inplace import by_copy
from numbagrad.primitives.rows import Axes, put_rows, take_rows, true_positions
from numbagrad.primitives.transfer import operand_on
from numbagrad.primitives.views import broadcast_view, in_shape


def _integers(what: str, given: Tensor) -> Tensor:
    if not given.is_integer():
        raise TypeError(f"{what} must hold integers, got {given.dtype.name}")
    return given.astype(int64)


def _elements(x: Tensor) -> Axes:
    return Axes(tuple(range(x.ndim)), 0)


@op("tensor.math", method=True, keywords=UNARY, anomaly=MOVES, replays=True)
def take(x: Tensor, index: Tensor, mode: str = "raise", name: str | None = None) -> Tensor:
    """The elements of the flattened ``x`` at ``index``, in its shape.

    An index out of range may "raise", "wrap" or "clip"; clipping makes a negative one 0.
    """
    rows = _integers("index", operand_on(index, x._layout.device))
    if one_of("mode", mode, ("raise", "wrap", "clip")) != "raise" and x.size:
        rows = rows % x.size if mode == "wrap" else rows.clip(0, x.size - 1)
    return take_rows(x, checked_index(rows, x.size), _elements(x))


@op("tensor.search", method=True, anomaly=MOVES, replays=True)
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    """``out[i, j] = x[i, index[i, j]]``"""
    if x.ndim != 2 or index.ndim != 2 or len(x) != len(index):
        raise ValueError(f"expected matrices of one height, got shapes {x.shape} and {index.shape}")
    return take_along_axis(x, index, 1)


@op("tensor.math", anomaly=MOVES)
def multiplex(inputs: Sequence[Tensor], index: Tensor, name: str | None = None) -> Tensor:
    """``out[i] = inputs[index[i]][i]``, for a vector or a column of choices."""
    choices, count = stack(inputs), index._layout.size
    if choices.ndim < 2 or index.shape not in ([count], [count, 1]) or count > choices.shape[1]:
        raise ValueError(
            f"index must have at most one choice for each row of shape {inputs[0].shape}, "
            f"got shape {index.shape}"
        )
    chosen = checked_index(flatten(index), len(inputs), wrap=False)
    return take_rows(
        choices, chosen * choices.shape[1] + positions(chosen, (count,)), Axes((0, 1), 0)
    )


@op("tensor.manipulation", method=True, anomaly=MOVES)
def shard_index(
    input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1
) -> Tensor:
    """Ids below ``index_num``, counted from the start of one of equal shards, if they are in it."""
    total, shards = as_int("index_num", index_num), as_int("nshards", nshards)
    if not 0 <= as_int("shard_id", shard_id) < shards:
        raise ValueError(f"shard_id must be from 0 to {shards - 1}, got {shard_id}")
    size = -(-total // shards)
    local = checked_index(input, total, wrap=False) - shard_id * size
    inside = (local >= 0) & (local < size)
    return where(inside, local, as_int("ignore_value", ignore_value)).astype(input.dtype)


@op(
    "tensor.manipulation",
    method=True,
    inplace=by_copy,
    keywords=INPUT | {"source": "value"},
    anomaly=MOVES,
)
def masked_scatter(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """``x`` with the first elements of ``value``, in order, where the bool ``mask`` is true."""
    if mask._layout.dtype is not bool_:
        raise TypeError(f"mask must be a bool tensor, got {mask.dtype.name}")
    if value._layout.dtype is not x._layout.dtype:
        raise TypeError(f"value must be {x.dtype.name} as x is, got {value.dtype.name}")
    shape, flags = x._layout.shape, operand_on(mask, x._layout.device)
    check_broadcasts_to(mask._layout.shape, shape)
    rows = true_positions(flags if flags._layout.shape == shape else broadcast_view(flags, shape))
    if (count := rows._layout.size) > value._layout.size:
        raise ValueError(f"the mask asks for {count} values, but there are {value.size}")
    values = in_shape(value, (value._layout.size,))[:count]
    return in_shape(put_rows(in_shape(x, (x._layout.size,)), rows, values), shape)


@op(
    "tensor.manipulation",
    method=True,
    keywords=UNARY | {"dim": "axes"},
    anomaly=MOVES,
    replays=True,
)
def slice_scatter(
    x: Tensor,
    value: Tensor,
    axes: Ints,
    starts: Ints,
    ends: Ints,
    strides: Ints,
    name: str | None = None,
) -> Tensor:
    """A copy of ``x`` with ``value``, which broadcasts, in place of that ``strided_slice``."""
    return replaced(x, strided_picks(x, axes, starts, ends, strides), value)


@op("tensor.manipulation", method=True, keywords=INPUT | DIM, anomaly=MOVES, replays=True)
def select_scatter(
    x: Tensor, values: Tensor, axis: int, index: int, name: str | None = None
) -> Tensor:
    """A copy of ``x`` with ``values`` at one position on ``axis``."""
    before = [slice(None)] * axis_and_size(x, axis)[0]
    return replaced(x, [*before, as_int("index", index)], values)


@op("tensor.manipulation", method=True, anomaly=MOVES)
def scatter_nd(index: Tensor, updates: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    """``scatter_nd_add`` into zeros of ``shape``."""
    return scatter_nd_add(filled(updates._layout.dense(as_shape(shape)), 0), index, updates)


@op("tensor.manipulation", method=True, keywords=OUT | {"axis": "dim"}, anomaly=MOVES, replays=True)
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """``put_along_axis`` without broadcasting, by "sum", "prod", "mean", "amax" or "amin"."""
    known = {"sum": "add", "prod": "mul"}.get(reduce, reduce)
    return put_along_axis(input, index, src, dim, known, include_self, broadcast=False)


@op(
    "tensor.manipulation",
    method=True,
    inplace=by_copy,
    keywords=OUT | {"axis": "dim"},
    anomaly=MOVES,
    replays=True,
)
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """``scatter_reduce`` by "sum"."""
    return scatter_reduce(input, dim, index, src, "sum")
