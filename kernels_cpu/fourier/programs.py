"""Writes the program that transforms a tile. Its arithmetic depends on the length alone.

Stages decimate in frequency, in place, and only ever forward. What else a transform needs lies in
the tables by which a tile is loaded and stored: the order of bins, signs, weights and the scale.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kernels_cpu.fourier import abi
from kernels_cpu.fourier.abi import Moves, Step
from numbagrad.backend import dtypes
from numbagrad.backend.chirps import chirp, convolution_length, response
from numbagrad.backend.device import Storage
from numbagrad.backend.fourier import Fourier, inner_bins, prime_factors, radices
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised_table
from numbagrad.backend.roots import roots

Indices = NDArray[np.int64]

# These choose methods, and so fix the bits.
LONGEST = 2048  # complex values in a line; the convolution for so many fills half the scratch
_SLOWEST_RADICES = 128  # the sum of those that take a loop, beyond which a convolution is quicker

_CACHED_BYTES = 1 << 15  # a block this small goes through all its stages before the next starts


def tile_length(fourier: Fourier) -> int:
    """A real line of even length is transformed as a complex one of its pairs of neighbours."""
    length, is_half = fourier.length, fourier.source.shape[-1] <= fourier.length // 2 + 1
    in_pairs = length % 2 == 0 and (fourier.from_real or (fourier.to_real and is_half))
    return length // 2 if in_pairs else length


def _radices(length: int) -> list[int] | None:
    """None if a convolution is the better method."""
    primes = prime_factors(length, _SLOWEST_RADICES)
    if primes is None or sum(p for p in primes if p not in abi.UNROLLED_RADICES) > _SLOWEST_RADICES:
        return None
    return radices(primes)


def fine_twiddles(length: int) -> int:
    """A line's twiddle factors are products from two short tables. This is the first's size."""
    return math.isqrt(length)


@memoised_table
def program(line: Fourier, lanes: int, twiddle: int | None) -> tuple[Layout, Storage]:
    """For a transform of one line. ``twiddle`` is the kind of a step that follows the stages."""
    writer, length, size = _Writer(line, lanes), line.length, tile_length(line)
    in_pairs, wanted = size < length, np.arange(line.target.shape[-1])
    loads, stores = _weights(line, line.source, in_pairs), _weights(line, line.target, in_pairs)
    stores *= line.scale

    parts = np.arange(loads.size) * (2 if line.from_real and not in_pairs else 1)
    unused = np.ones(2 * (size + (in_pairs and line.to_real)), bool)
    unused[parts] = False
    if line.to_real:  # so that not even a nan in these imaginary parts is seen
        unused[[1, length + 1] if length % 2 == 0 else 1] = True
    writer.clear(np.flatnonzero(unused))

    if in_pairs and line.to_real:
        writer.untangle(np.arange(size + 1), -1)
    rows, conjugated = writer.transform(size, prunes=line.from_real and not in_pairs)
    if line.inverse:
        rows, conjugated = rows[-np.arange(size)], conjugated[-np.arange(size)]
    if in_pairs and line.from_real:
        rows, conjugated = writer.untangle(np.append(rows, rows[0]), 1), wanted > size
        wanted = np.minimum(wanted, length - wanted)
    if twiddle is not None:
        writer.steps.append(Step(twiddle, size, writer.offsets(2 * rows), 0, fine_twiddles(size)))
    if line.from_real:
        writer.clear(2 * rows[[0, size] if in_pairs else [0]] + 1)

    if line.to_real:
        vectors = 2 * rows[wanted // 2] + wanted % 2 if in_pairs else 2 * rows[wanted]
    else:
        vectors = 2 * rows[wanted, None] + np.arange(2)
        stores[conjugated[: len(wanted)], 1] *= -1
    return writer.finish(writer.moves(vectors, stores), writer.moves(parts, loads))


def _weights(line: Fourier, side: Layout, in_pairs: bool) -> NDArray[np.float64]:
    """For each part of each element. Untangling doubles the bins, but for a source's two ends."""
    is_real = side.dtype.kind is dtypes.Kind.FLOAT
    weights, inner = np.ones((side.shape[0], 1 if is_real else 2)), inner_bins(line.length)
    if not is_real and in_pairs:
        weights *= 0.5
        if line.to_real:
            weights[:: line.length // 2] = 1
    if not is_real and line.doubled:
        weights[inner.start : inner.stop] *= 2
    return weights


class _Writer:
    """Collects steps and their tables. Vector ``2 * r`` holds the real parts of row ``r``."""

    def __init__(self, line: Fourier, lanes: int) -> None:
        self.line, self.dtype = line, dtypes.complex_of(line.source.dtype)
        self.vector_bytes = lanes * self.dtype.itemsize // 2
        self.steps: list[Step] = []
        self._tables = bytearray()

    def _table(self, values: ArrayLike, dtype: Any) -> int:
        start = len(self._tables)
        self._tables += np.asarray(values).astype(dtype).tobytes()
        self._tables += bytes(-len(self._tables) % 16)
        return start

    def offsets(self, vectors: ArrayLike) -> int:
        return self._table(np.asarray(vectors) * self.vector_bytes, np.int32)

    def _on_rows(self, kind: int, rows: ArrayLike, factors: NDArray[Any]) -> None:
        tables = self.offsets(2 * np.asarray(rows)), self._table(factors, self.dtype.numpy)
        self.steps.append(Step(kind, len(factors), *tables))

    def moves(self, vectors: Indices, factors: NDArray[np.float64]) -> Moves:
        real = dtypes.real_part(self.dtype).numpy
        tables = self.offsets(vectors), self._table(factors, real)
        return Moves(factors.size, factors.shape[1], *tables)

    def finish(self, stores: Moves, loads: Moves) -> tuple[Layout, Storage]:
        words = [*stores, *loads, len(self.steps), *(word for step in self.steps for word in step)]
        array = np.append(np.array(words, np.int64), np.frombuffer(self._tables, np.int64))
        layout = self.line.source.dense(array.shape, dtypes.int64)
        return layout, layout.device.upload(array)

    def clear(self, vectors: Indices) -> None:
        if len(vectors):
            self.steps.append(Step(abi.CLEAR, len(vectors), self.offsets(vectors)))

    def untangle(self, rows: Indices, sign: int) -> Indices:
        """From the rows of bins 0 to ``length / 2``, to the rows that then hold them."""
        length, low = self.line.length, np.arange((len(rows) + 1) // 2)
        placed = np.append(rows[:-1], rows.max() + 1)
        turns = roots(4 * length, low * (-4 if self.line.inverse else 4) + sign * length)
        self._on_rows(abi.UNTANGLE, np.stack([rows[low], rows[~low], placed[~low]], 1), turns)
        return placed

    def transform(self, size: int, prunes: bool) -> tuple[Indices, NDArray[np.bool_]]:
        """The row that then holds each bin, and whether it holds the conjugate.

        With ``prunes`` the line is real, and of odd length. The blocks that would only mirror
        others, which are nearly half, are then left out.
        """
        factors, bins, mirrored = _radices(size), np.arange(size), np.zeros(size, bool)
        if factors is None:
            return self._convolve(size), mirrored
        weight = size
        for radix in reversed(factors) if prunes else ():  # the lowest digit that is not 0 decides
            weight //= radix
            digits = bins // weight % radix
            mirrored = np.where(digits, 2 * digits > radix, mirrored)
        return self._stages(factors, prunes)[np.where(mirrored, size - bins, bins)], mirrored

    def _stages(self, factors: list[int], prunes: bool = False) -> Indices:
        """Gives the row of each bin."""
        size = span = math.prod(factors)
        stages = []
        for radix in factors:
            span //= radix
            turns = roots(radix * span, np.outer(np.arange(span), np.arange(1, radix)))
            twiddles = self._table(turns, self.dtype.numpy)
            stages.append(Step(radix, 0, 0, twiddles, span, self._roots_of(radix)))

        def schedule(level: int, start: int, rows: int, is_real: bool) -> None:
            if level == len(stages):
                return
            radix, span = stages[level].kind, stages[level].span
            offset, stop = 2 * start * self.vector_bytes, start + rows
            self.steps.append(stages[level]._replace(times=rows // radix, rows=offset))
            if is_real:
                schedule(level + 1, start, span, True)
                start, stop = start + span, start + (radix // 2 + 1) * span
            at_once = max(_CACHED_BYTES // (2 * self.vector_bytes * span), 1) * span
            for first in range(start, stop, at_once):
                schedule(level + 1, first, min(at_once, stop - first), False)

        schedule(0, 0, size, prunes)
        return np.arange(size).reshape(factors).T.reshape(-1)

    def _roots_of(self, radix: int) -> int:
        if radix in abi.UNROLLED_RADICES:
            return 0
        half = radix // 2
        outputs = np.minimum(np.arange(1, half + 1 + half % 2), half).reshape(-1, 1, 2)
        turns = roots(radix, outputs * np.arange(1, half + 1)[:, None])
        return self._table(turns, self.dtype.numpy)

    def _convolve(self, size: int) -> Indices:
        """Bluestein's method. Gives the row of each bin."""
        device, values = self.line.source.device, chirp(size, self.dtype)
        length, each = convolution_length(size), np.arange(size)
        factors, spectrum = _radices(length), response(device, self.dtype, values)
        assert factors is not None
        assert spectrum is not None
        gains = np.empty(length, self.dtype.numpy)
        device.download(spectrum, 0, gains)

        self._on_rows(abi.MULTIPLY, np.stack([each, each], 1), values)
        self.clear(np.arange(2 * size, 2 * length))
        rows = self._stages(factors)
        pairs = _in_cycles(rows.tolist())
        self._on_rows(abi.MULTIPLY, pairs, np.append(gains, 1)[pairs[:, 1]])
        rows = self._stages(factors)[-each]
        self._on_rows(abi.MULTIPLY, np.stack([rows, rows], 1), values)
        return rows


def _in_cycles(rows: list[int]) -> Indices:
    """Moves that bring each ``rows[k]`` to row ``k`` in place, by way of one spare row."""
    spare, pairs, done = len(rows), [], set()
    for first in range(len(rows)):
        if first in done:
            continue
        at, moved = first, rows[first] != first
        if moved:
            pairs.append((first, spare))
        while rows[at] != first:
            pairs.append((rows[at], at))
            at = rows[at]
            done.add(at)
        pairs.append((spare if moved else first, at))
    return np.array(pairs)
