"""Cutting a signal into windowed frames, and adding them up. Each is the other's gradient."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from numbagrad.backend import dtypes
from numbagrad.backend.chain import Chain
from numbagrad.backend.dtypes import DType
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, ceil_div
from numbagrad.core.maps import do_nothing, filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.linalg.matrices import conjugated


class Framing(NamedTuple):
    """The frames, as long as the window, start ``hop`` apart in a padded signal."""

    samples: int
    margin: int  # of the padding before the signal
    reflects: bool  # there is such a margin at each end; or else all the padding is zeros
    frames: int
    hop: int

    def padded(self, size: int) -> int:
        reach = (self.frames - 1) * self.hop + size
        return max(reach, self.samples + self.margin * (1 + self.reflects))

    def margins(self) -> list[tuple[range, range]]:
        """Positions in the padded signal, and the samples that are reflected there."""
        margin, end, last = self.margin, self.margin + self.samples, self.samples - 1
        after = range(end, end + margin), range(last - 1, last - 1 - margin, -1)
        return [(range(margin), range(margin, 0, -1)), after] if self.reflects else []


def framed(x: Tensor, window: Tensor, framing: Framing) -> Tensor:
    """From ``[..., samples]`` to ``[..., frames, size]``."""
    frames: Tensor = dispatch(_Frames, (x, window), framing)
    return frames


def overlap_added(frames: Tensor, window: Tensor, framing: Framing) -> Tensor:
    """Each sample's sum over the frames that hold it, times the window there."""
    signal: Tensor = dispatch(_OverlapAdd, (frames, window), framing)
    return signal


class _Windowed(Op):
    framing: Framing

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return [other for other, needed in zip((1, 0), wanted, strict=True) if needed]

    def _window_gradient(self, signal: Tensor, frames: Tensor) -> Tensor:
        flat = filled(frames._layout.dense(frames._layout.shape[-1:]), 1)
        return framed(signal, flat, self.framing) * frames


class _Frames(_Windowed):
    name = "frame"

    def __init__(self, framing: Framing, x: Layout, window: Layout) -> None:
        self.framing, (samples, margin, reflects, count, hop) = framing, framing
        dtype, batch, size = dtypes.promote(x.dtype, window.dtype), x.shape[:-1], window.size
        output, padded = x.dense((*batch, count, size), dtype), framing.padded(size)
        chain = Chain(output, x, window)
        signal = chain.source
        if padded > samples:
            signal = chain.temporary(x.dense((*batch, padded)))
            chain.copy(signal.at(range(margin, margin + samples)), chain.source)
            for positions, mirrored in framing.margins():
                chain.copy(signal.at(positions), chain.source.at(mirrored))
            if not reflects:
                chain.clear(signal.at(range(margin)))
                chain.clear(signal.at(range(margin + samples, padded)))
        operands = [chain.target, signal.in_rows(count, size, hop), chain.operands[2]]
        chain.map(_product(x.dtype, window.dtype), operands)
        self.launches(chain.kernel() if output.size else do_nothing, [output], inputs=2)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        return [
            overlap_added(grad, conjugated(saved[1]), self.framing) if wanted[0] else None,
            self._window_gradient(conjugated(saved[0]), grad) if wanted[1] else None,
        ]


class _OverlapAdd(_Windowed):
    name = "overlap_add"

    def __init__(self, framing: Framing, frames: Layout, window: Layout) -> None:
        self.framing, (samples, margin, _, count, hop) = framing, framing
        dtype = dtypes.promote(frames.dtype, window.dtype)
        batch, size = frames.shape[:-2], window.size
        output = frames.dense((*batch, samples), dtype)
        chain = Chain(output, frames, window)
        total = chain.temporary(frames.dense((*batch, framing.padded(size)), dtype))
        chain.clear(total)
        places, apart = total.in_rows(count, size, hop), ceil_div(size, hop)
        for first in range(min(apart, count)):  # frames that lie so far apart do not overlap
            chosen = range(first, count, apart)
            sums, terms = places.at(chosen, -2), chain.source.at(chosen, -2)
            formula = _added_product(dtype, frames.dtype, window.dtype)
            chain.map(formula, [sums, sums, terms, chain.operands[2]])
        signal = total.at(range(margin, margin + samples))
        for positions, mirrored in framing.margins():
            sums = signal.at(mirrored)
            chain.map(_sum(dtype), [sums, sums, total.at(positions)])
        chain.copy(chain.target, signal)
        self.launches(chain.kernel() if output.size else do_nothing, [output], inputs=2)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        return [
            framed(grad, conjugated(saved[1]), self.framing) if wanted[0] else None,
            self._window_gradient(grad, conjugated(saved[0])) if wanted[1] else None,
        ]


@functools.cache
def _product(*operands: DType) -> Formula:
    return Formula.trace(lambda x, window: x * window, operands)


@functools.cache
def _added_product(*operands: DType) -> Formula:
    return Formula.trace(lambda total, x, window: total + x * window, operands)


@functools.cache
def _sum(dtype: DType) -> Formula:
    return Formula.trace(lambda total, x: total + x, [dtype] * 2)
