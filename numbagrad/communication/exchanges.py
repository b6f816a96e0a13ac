"""Collectives on contiguous host tensors, for ranks that have met and agree.

Every element is combined in the order of the ranks, by our own kernels. So the result is the same
on all ranks and in every run, whichever MPI library carries the bytes.
"""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from numbagrad.backend import dtypes, maths, seam
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.host import moved
from numbagrad.core.maps import copy_of, elements_of, map_into
from numbagrad.core.place import device_at
from numbagrad.core.tensor import Tensor, allocate, tensor_over

if TYPE_CHECKING:
    from numbagrad.communication.channel import Channel

# While a rank receives no more than this, one round of messages matters more than their length.
SMALL_BYTES = 1 << 18
# A long tensor is reduced a segment at a time, which bounds the scratch memory.
SEGMENT_BYTES = 1 << 24

Messages = Sequence[tuple[int, Tensor]]  # each with the other rank


class ReduceOp(enum.IntEnum):
    """How ``all_reduce`` combines the ranks' values."""

    SUM = 0
    MAX = 1
    MIN = 2
    PROD = 3
    AVG = 4


def host_copy(x: Tensor) -> Tensor:
    host = device_at("cpu")
    return copy_of(x) if x._layout.device is host else moved(x, host)


def host_empty(dtype: DType, shape: Sequence[int]) -> Tensor:
    return allocate(Layout(device_at("cpu"), dtype, tuple(shape)))


def part_of(x: Tensor, start: int, *shape: int) -> Tensor:
    """The elements from the flat position ``start`` on, in ``shape``."""
    offset = x._offset + start * x.dtype.itemsize
    return tensor_over(x._storage, offset, x._layout.dense(shape))


def _memory(x: Tensor) -> memoryview:
    return memoryview(x._storage.buffer).cast("B")[x._offset : x._offset + x._layout.nbytes]


def _transfer(channel: Channel, sends: Messages, receives: Messages) -> None:
    channel.transfer(*([(rank, _memory(x)) for rank, x in part] for part in (sends, receives)))
    if seam.watchers:
        reads, writes = (elements_of([x for _, x in part]) for part in (sends, receives))
        seam.report(seam.Step("host call", "transfer", reads, writes))


def _send_to_all(channel: Channel, parts: Sequence[Tensor]) -> None:
    """Each rank fills the others' copies of its own part."""
    own = parts[channel.rank]
    _transfer(
        channel,
        [(other, own) for other in channel.others],
        [(other, parts[other]) for other in channel.others],
    )


def gather(channel: Channel, x: Tensor, heights: Sequence[int] | None = None) -> list[Tensor]:
    """Each rank's ``x``. With ``heights``, their first axes differ."""
    shape = x._layout.shape
    shapes = [shape] * channel.size if heights is None else [(n, *shape[1:]) for n in heights]
    parts = [x if at == channel.rank else host_empty(x.dtype, s) for at, s in enumerate(shapes)]
    _send_to_all(channel, parts)
    return parts


def spread(channel: Channel, x: Tensor, source: int) -> None:
    """Overwrite ``x`` with that of the rank ``source``."""
    if channel.rank == source:
        _transfer(channel, [(other, x) for other in channel.others], [])
    else:
        _transfer(channel, [], [(source, x)])


def reduce(channel: Channel, x: Tensor, op: ReduceOp) -> None:
    """Overwrite ``x`` with the combination of every rank's."""
    size, step = x._layout.size, SEGMENT_BYTES // x.dtype.itemsize
    if x._layout.nbytes * len(channel.others) <= SMALL_BYTES:
        _combine(x, gather(channel, x), op)
        return
    for start in range(0, size, step):
        _reduce_in_shares(channel, part_of(x, start, min(step, size - start)), op)


def _reduce_in_shares(channel: Channel, x: Tensor, op: ReduceOp) -> None:
    """Each rank combines one share for all, so it sends under twice ``x`` however many they are."""
    ends = [x._layout.size * rank // channel.size for rank in range(channel.size + 1)]
    shares = [part_of(x, ends[at], ends[at + 1] - ends[at]) for at in range(channel.size)]
    own = shares[channel.rank]
    terms = [own if at == channel.rank else allocate(own._layout) for at in range(channel.size)]
    _transfer(
        channel,
        [(other, shares[other]) for other in channel.others],
        [(other, terms[other]) for other in channel.others],
    )
    _combine(own, terms, op)
    _send_to_all(channel, shares)


def _combine(result: Tensor, terms: Sequence[Tensor], op: ReduceOp) -> None:
    """From left to right, rounding a half type only at the end. ``result`` may be a term."""
    total, *middle, last = terms
    if middle:
        wide = allocate(result._layout.dense(dtype=dtypes.computed_in(result.dtype)))
        partial = ReduceOp.SUM if op is ReduceOp.AVG else op
        for term in middle:
            map_into(_step(partial, wide.dtype, total.dtype, term.dtype), (wide, total, term), 1.0)
            total = wide
    formula = _step(op, result.dtype, total.dtype, last.dtype)
    map_into(formula, (result, total, last), float(len(terms)))


_OPERATORS: dict[ReduceOp, Callable[[Expr, Expr], Expr]] = {
    ReduceOp.SUM: operator.add,
    ReduceOp.MAX: maths.maximum,
    ReduceOp.MIN: maths.minimum,
    ReduceOp.PROD: operator.mul,
    ReduceOp.AVG: operator.add,
}


@functools.cache
def _step(op: ReduceOp, result: DType, *operands: DType) -> Formula:
    wide = dtypes.int32 if result.kind is Kind.BOOL else dtypes.computed_in(result)

    def step(total: Expr, term: Expr, count: Expr) -> Expr:
        combined = _OPERATORS[op](cast(total, wide), cast(term, wide))
        return cast(combined / cast(count, wide) if op is ReduceOp.AVG else combined, result)

    return Formula.trace(step, operands, [dtypes.float64])
