"""A hash of a tensor's bits, made on its device, to tell later whether another holds the same."""

from __future__ import annotations

import functools

from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, int64, uint8, uint64
from numbagrad.backend.expr import Expr, cast, index
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.backend.reducers import SUM
from numbagrad.core.maps import copy_of, filled
from numbagrad.core.tensor import Tensor, allocate, tensor_over

# Odd, so that a product loses no bit: the fractional parts of the golden ratio, e and pi.
_FACTORS = 0x9E3779B97F4A7C15, 0xB7E151628AED2A6B, 0x243F6A8885A308D3


@functools.cache
def _scrambling(dtype: DType) -> Formula:
    """One to one at each position, so a change to a single word always changes the sum."""

    def scrambled(word: Expr) -> Expr:
        mixed = cast(word, uint64) + cast(index, uint64) * _FACTORS[0]
        for factor in _FACTORS[1:]:
            mixed = (mixed ^ mixed >> 32) * factor
        return cast(mixed ^ mixed >> 32, int64)

    return Formula.trace(scrambled, [dtype])


@memoised
def _in_memory_order(x: Layout) -> Layout:
    distinct = x.unbroadcast()
    return distinct.permuted(sorted(range(len(x.shape)), key=lambda at: -distinct.strides[at]))


@memoised
def _planned(x: Layout) -> tuple[Kernel, Layout]:
    word = uint8 if x.nbytes % int64.itemsize else int64
    words, total = x.dense((x.nbytes // word.itemsize,), word), x.dense((), int64)
    return x.device.plan_reduce(_scrambling(word), SUM, total, [words], [0]), total


def fingerprint(x: Tensor, is_foreign: bool = False) -> Tensor:
    """A 0-d int64. Those of two tensors can be compared only if they have one layout.

    Foreign memory is copied first, since it may be aligned to its own elements only.
    """
    x = tensor_over(x._storage, x._offset, _in_memory_order(x._layout))
    if not x._layout.size:
        return filled(x._layout.dense((), int64), 0)
    if is_foreign or not x._layout.contiguous or x._offset % int64.itemsize:
        x = copy_of(x)
    kernel, layout = _planned(x._layout)
    total = allocate(layout)
    kernel(total._storage, 0, x._storage, x._offset)
    return total
