"""Looking values up, and finding the distinct ones. As in sorting, nan is the largest value."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from numbagrad.backend import dtypes
from numbagrad.backend.device import Kernel, Storage
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.backend.ordering import sort_key
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.maps import check_fits, filled, filling, plan_map
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_index_dtype, one_of
from numbagrad.dispatch.keywords import DIM, INPUT, OUT, UNARY
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import run
from numbagrad.ops.index.gathering import nonzero, take_along_axis
from numbagrad.ops.reduce.scans import along_or_flat, cumsum, diff
from numbagrad.ops.shape.joining import concat
from numbagrad.ops.shape.manipulation import flatten, moveaxis
from numbagrad.primitives.counting import positions
from numbagrad.primitives.lines import axes_last, ordered, pick
from numbagrad.primitives.pointwise import ORDERED, Pointwise, admit
from numbagrad.primitives.rows import Axes, put_rows, take_rows, true_positions
from numbagrad.primitives.tallies import tally
from numbagrad.primitives.views import broadcast_view, reshaped

_WORTH_COUNTING = 4096  # fewer values are sorted in less time than the further launches take
_FEW_PAIRS = 4096  # comparing so many takes less than a sort and a search


@op("tensor.search", method=True)
def argwhere(input: Tensor) -> Tensor:
    """The positions of the non-zero elements, as int64 ``[count, ndim]``."""
    found: Tensor = nonzero(input)
    return found


@op("tensor.math", method=True, keywords=INPUT | DIM, replays=True)
def count_nonzero(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """How many values are not zero, as int64."""
    return x.astype(dtypes.bool_).sum(axis, keepdim=keepdim)


def _bisect(low: Expr, step: Expr, right: Expr, probe: Expr, value: Expr) -> Expr:
    probe, value = sort_key(probe), sort_key(value)
    return where((probe < value) | ((right != 0) & (probe == value)), low + step, low)


_bisected = Pointwise("searchsorted", _bisect, ORDERED, raw=3, compares=True)


class _Search(Op):
    name = "searchsorted"

    def __init__(self, kernel: Kernel, values: Layout) -> None:
        self.launches(kernel, [values.dense(dtype=dtypes.int64)], 2, 1)


@memoised
def _searcher(lines: Layout, values: Layout) -> Op | None:
    admit(ORDERED, lines.dtype), admit(ORDERED, values.dtype)
    if not (lines.size and values.size and lines.contiguous and values.contiguous):
        return None
    if lines.dtype is not values.dtype or lines.device is not values.device:
        return None
    rows = lines.size // lines.shape[-1]
    kernel = lines.device.plan_search(*(x.dense((rows, x.size // rows)) for x in (lines, values)))
    return kernel and _Search(kernel, values)


def _insertion_points(lines: Tensor, values: Tensor, right: bool) -> Tensor:
    """Without the kernel all the searches halve their ranges together, by gathers and maps."""
    if search := _searcher(lines._layout, values._layout):
        found: Tensor = run(search, (lines, values), (int(right),))
        return found
    flat, left = flatten(lines.detach()), lines._layout.shape[-1]
    starts = positions(lines, (*lines._layout.shape[:-1], 1) if lines.ndim > 1 else ()) * left
    low, values = broadcast_view(starts, values._layout.shape), values.detach()
    while left:
        step = max(left // 2, 1)
        low = _bisected(low, step, int(right), take_rows(flat[step - 1 :], low), values)
        left -= step
    return low - starts


@op("tensor.search", keywords=OUT | {"input": "values"}, replays=True)
def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go in the ascending last axis: before its equals, or to the right.

    The sequence is a vector, or has the other axes of ``values``. ``sorter`` is the ``argsort``
    of one that is not in order.
    """
    shape = sorted_sequence._layout.shape
    if not shape or (len(shape) > 1 and shape[:-1] != values._layout.shape[:-1]):
        raise ValueError(
            f"sorted_sequence must be a vector, or have all but the last axis of shape "
            f"{values.shape}; got shape {list(shape)}"
        )
    if side is not None:
        if one_of("side", side, ("left", "right")) == "left" and right:
            raise ValueError("side='left' contradicts right=True")
        right = side == "right"
    if sorter is not None:
        if sorter._layout.shape != shape:
            raise ValueError(f"sorter must have shape {list(shape)}, got {sorter.shape}")
        sorted_sequence = take_along_axis(sorted_sequence.detach(), sorter, -1)
    if out_int32:
        check_fits(shape[-1], dtypes.int32)
    found = _insertion_points(sorted_sequence, values, bool(right))
    return found.astype(dtypes.int32) if out_int32 else found


@op("tensor.search", method=True, keywords=UNARY | {"boundaries": "sorted_sequence"}, replays=True)
def bucketize(
    x: Tensor,
    sorted_sequence: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
) -> Tensor:
    """``searchsorted`` of ``x`` in one vector of boundaries."""
    if sorted_sequence.ndim != 1:
        raise ValueError(f"sorted_sequence must be a vector, got shape {sorted_sequence.shape}")
    return searchsorted(sorted_sequence, x, out_int32, right)


@op(
    "tensor.math",
    method=True,
    keywords=UNARY | {"elements": "x", "test_elements": "test_x"},
    replays=True,
)
def isin(
    x: Tensor,
    test_x: Tensor,
    assume_unique: bool = False,
    invert: bool = False,
    name: str | None = None,
) -> Tensor:
    """Whether each element equals one of ``test_x``. ``assume_unique`` changes no result."""
    admit(ORDERED, x.dtype), admit(ORDERED, test_x.dtype)
    members = test_x if test_x.ndim == 1 else flatten(test_x)
    if x.size * members.size <= _FEW_PAIRS:
        found = (reshaped(x, (*x._layout.shape, 1)) == members).any(-1)
    else:
        members = ordered(members.detach(), 0)[0]
        places = _insertion_points(members, x, right=False)
        found = (take_rows(members, places) == x) & (places < members.size)
    return ~found if invert else found


@functools.cache
def _differing(dtype: DType) -> Formula:
    wide = dtypes.computed_in(dtype)
    return Formula.trace(lambda a, b: cast(a, wide) != cast(b, wide), [dtype, dtype])


@memoised
def _run_marker(lines: Layout) -> Callable[..., Tensor]:
    starts = lines.dense(dtype=dtypes.bool_)
    shape = (*lines.shape[:-1], max(lines.shape[-1] - 1, 0))
    rest, flags = (x.strided(shape, x.strides) for x in (lines, starts))
    firsts = starts.strided((*shape[:-1], min(lines.shape[-1], 1)), starts.strides)
    mark = plan_map(filling(dtypes.bool_, bool), [firsts], [])
    compare = plan_map(_differing(lines.dtype), [flags], [rest, rest])
    step = lines.strides[-1] * lines.dtype.itemsize

    def kernel(result: Storage, at: int, source: Storage, offset: int) -> None:
        mark(result, at, True)
        compare(result, at + 1, source, offset + step, source, offset)

    return launcher(kernel, [starts], 1)


def _starts_run(lines: Tensor) -> Tensor:
    """Along the last axis, whether each element differs from the one before it, or is the first."""
    return _run_marker(lines._layout)((lines,), ())


def _lexical_keys(columns: Tensor) -> Tensor:
    """A number for each column, ordered as the columns are. Each round halves their height."""
    height, count = columns.shape
    if not height:
        return filled(columns._layout.dense((count,), dtypes.int64), 0)
    while len(columns) > 1:
        values, order = ordered(columns, 1)
        ranks = pick(cumsum(_starts_run(values), 1), ordered(order, 1)[1])
        ranks = concat([ranks, ranks[-1:]]) if len(ranks) % 2 else ranks
        columns = ranks[::2] * (count + 1) + ranks[1::2]
    return columns[0]


def _run_lengths(firsts: Tensor, size: int) -> Tensor:
    return diff(firsts, append=filled(firsts._layout.dense((1,)), size))


def _asked(values: Tensor, dtype: Any, *extras: tuple[bool, Callable[[], Tensor]]) -> Any:
    wanted = as_index_dtype(dtype)
    chosen = [extra().astype(wanted) for asked, extra in extras if asked]
    return (values, *chosen) if chosen else values


def _unique_by_counting(
    x: Tensor, low: int, high: int, dtype: DTypeLike, inverse: bool, counts: bool
) -> Any:
    """Integers in a narrow range need no sort."""
    bins = x.astype(dtypes.int64)
    bins = bins - low if low else bins
    totals = tally(bins, high - low + 1)
    occurs = totals > 0
    found = true_positions(occurs)
    return _asked(
        (found + low).astype(x.dtype),
        dtype,
        (inverse, lambda: take_rows(cumsum(occurs) - 1, bins)),
        (counts, lambda: take_rows(totals, found)),
    )


@op("tensor.manipulation", method=True)
def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    sorted: bool = True,
    name: str | None = None,
) -> Any:
    """The distinct elements, or slices along ``axis``, ascending whatever ``sorted`` says.

    If asked, a tuple with: where each first occurs, which of them each of ``x`` is, and how often
    each occurs. No two nans are equal. The gradient goes to the first occurrences.
    """
    admit(ORDERED, x._layout.dtype)
    x, axis = along_or_flat(x, axis if x._layout.shape else None)
    is_vector = len(x._layout.shape) == 1
    if is_vector and x._layout.size >= _WORTH_COUNTING and x.is_integer() and not return_index:
        low, high = int(x.min()), int(x.max())
        if high - low < x.size:
            return _unique_by_counting(x, low, high, dtype, return_inverse, return_counts)
    keys = x if x._edge is None else x.detach()
    if not is_vector:
        lines = axes_last(keys, [axis])
        keys = _lexical_keys(reshaped(lines, (math.prod(lines.shape[:-1]), lines.shape[-1])))
    keys, order = ordered(keys, 0)
    starts = _starts_run(keys)
    firsts = true_positions(starts)
    if is_vector and x._edge is None:
        values = take_rows(keys, firsts)
    else:
        values = take_rows(x, take_rows(order, firsts), Axes((axis,), axis))
    return _asked(
        values,
        dtype,
        (return_index, lambda: take_rows(order, firsts)),
        (return_inverse, lambda: put_rows(order, order, cumsum(starts) - 1)),
        (return_counts, lambda: _run_lengths(firsts, starts.size)),
    )


@op("tensor.manipulation", method=True, keywords=INPUT | DIM)
def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Any:
    """The first of each run of equal elements, or of equal slices along ``axis``.

    If asked, a tuple with: the run that each of ``x`` is in, and the length of each run.
    """
    x, axis = along_or_flat(x, axis if x._layout.shape else None)
    if len(x._layout.shape) == 1:
        starts = _starts_run(x)
    else:
        starts = _starts_run(moveaxis(x.detach(), axis, -1)).any(range(x.ndim - 1))
    firsts = true_positions(starts)
    return _asked(
        take_rows(x, firsts, Axes((axis,), axis)),
        dtype,
        (return_inverse, lambda: cumsum(starts) - 1),
        (return_counts, lambda: _run_lengths(firsts, starts.size)),
    )
