"""Rewrites a Fourier transform that a back end declines as maps around one that it may accept.

So a back end need only plan plain transforms whose lengths have no prime factor above 7.
"""

from __future__ import annotations

import functools

import numpy as np

from numbagrad.backend import dtypes
from numbagrad.backend.chain import Chain, Operand
from numbagrad.backend.chirps import chirp, convolution_length, response
from numbagrad.backend.device import Device, Kernel, Storage
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, conj, imag, make_complex, real
from numbagrad.backend.formula import Formula
from numbagrad.backend.fourier import Fourier, inner_bins, prime_factors
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised_table
from numbagrad.backend.roots import roots

_ROW = 4096  # fixes the bits of a long real transform


def plan_transform(fourier: Fourier) -> Kernel | None:
    """None if the back end has no Fourier kernel, or cannot do this one in place."""
    target, source, length = fourier[:3]
    kernel = source.device.plan_fourier(fourier)
    if kernel is not None or fourier.in_place:
        return kernel
    if fourier.is_plain:
        return None if prime_factors(length, 7) is not None else _by_convolution(fourier)
    half = length // 2 + 1
    signal, spectrum = (source, target) if fourier.from_real else (target, source)
    if length % 2 or spectrum.shape[-1] > half or signal.dtype is spectrum.dtype:
        whole = _lines(source, length, dtypes.complex_of(source.dtype))
        return _on_copies(fourier, fourier._replace(target=whole, source=whole, doubled=False))
    in_pairs = signal.strides[-1] == 1 and not any(step % 2 for step in signal.strides[:-1])
    if in_pairs and (signal.shape[-1], spectrum.shape[-1]) == (length, half):
        return _at_half_length(fourier)
    signal = signal if in_pairs and signal.shape[-1] == length else _lines(signal, length)
    spectrum = spectrum if spectrum.shape[-1] == half else _lines(spectrum, half)
    target, source = (spectrum, signal) if fourier.from_real else (signal, spectrum)
    return _on_copies(fourier, fourier._replace(target=target, source=source))


def _lines(like: Layout, count: int, dtype: DType | None = None) -> Layout:
    return like.dense((*like.shape[:-1], count), dtype)


def _on_copies(fourier: Fourier, inner: Fourier) -> Kernel | None:
    """Pads and converts the source, and cuts and converts the target, where ``inner`` differs."""
    kernel, chain = plan_transform(inner), Chain(fourier.target, fourier.source)
    if kernel is None:
        return None
    target, source, doubles = chain.target, chain.source, fourier.doubled and not inner.doubled
    given, wanted = source.layout.shape[-1], target.layout.shape[-1]
    if inner.source is not fourier.source or doubles:
        source = chain.temporary(inner.source)
        chain.copy(source.at(range(given)), chain.source)
        chain.clear(source.at(range(given, inner.source.shape[-1])))
    if inner.target is not fourier.target:
        target = chain.temporary(inner.target)
    if doubles and fourier.to_real:
        chain.map(_twice(inner.source.dtype), [source.at(inner_bins(fourier.length))] * 2)
    chain.launch(kernel, target, source)
    if doubles and fourier.from_real:
        chain.map(_twice(inner.target.dtype), [target.at(inner_bins(fourier.length))] * 2)
    if target is not chain.target:
        chain.copy(chain.target, target.at(range(wanted)))
    return chain.kernel()


def _at_half_length(fourier: Fourier) -> Kernel | None:
    """Neighbouring samples are one complex number. Opposite bins then tell the two apart."""
    chain, half = Chain(fourier.target, fourier.source), fourier.length // 2
    target, source, forward = chain.target, chain.source, fourier.from_real
    signal, spectrum = (source, target) if forward else (target, source)
    device, dtype = spectrum.layout.device, spectrum.layout.dtype
    mixed = chain.temporary(_lines(spectrum.layout, half))
    steps = (*(step // 2 for step in signal.layout.strides[:-1]), 1)
    pairs = signal.seen_as(Layout(device, dtype, mixed.layout.shape, steps))
    into, out_of = (mixed, pairs) if forward else (pairs, mixed)
    kernel = plan_transform(
        Fourier(into.layout, out_of.layout, half, fourier.inverse, fourier.scale)
    )
    if kernel is None:
        return None
    ends = [spectrum.at(range(at, at + 1)) for at in (0, half)]
    if forward:
        chain.launch(kernel, mixed, pairs)
        _add_untangling(chain, fourier, target, mixed)
        chain.map(_split_ends(dtype), [*ends, mixed.at(range(1))])
    else:
        _add_untangling(chain, fourier, mixed, source)
        chain.map(_join_ends(dtype), [mixed.at(range(1)), *ends])
        chain.launch(kernel, pairs, mixed)
    return chain.kernel()


def _add_untangling(chain: Chain, fourier: Fourier, target: Operand, source: Operand) -> None:
    """The inner bins go in rows, so that two short tables give each its root of unity."""
    device, dtype, half = source.layout.device, source.layout.dtype, fourier.length // 2
    size = min(_ROW, half)
    count, rest = divmod(half - 1, size)
    turns = _turns(device, dtype, fourier.length, fourier.inverse, fourier.from_real)
    table = chain.table(turns, Layout(device, dtype, (size + count + 1,)))
    for first, rows, columns in ((0, count, size), (count, 1, rest)):
        start, weight = 1 + first * size, 1.0 if fourier.doubled else 0.5
        up, down = range(start, half), range(half - start, 0, -1)
        bins = [target.at(up), source.at(up), source.at(down)]
        coarse = table.at(range(size + first, size + count + 1)).in_rows(rows, 1, 1)
        operands = [x.in_rows(rows, columns, size) for x in bins]
        chain.map(_untangle(dtype), [*operands, coarse, table.at(range(columns))], weight)


@memoised_table
def _turns(device: Device, dtype: DType, length: int, inverse: bool, from_real: bool) -> Storage:
    """For the columns, then for the rows. Those include a quarter turn."""
    size, step = min(_ROW, length // 2), -4 if inverse else 4
    fine, coarse = step * np.arange(1, size + 1), step * np.arange(0, length // 2, size)
    powers = np.append(fine, coarse + (length if from_real else -length))
    return device.upload(roots(4 * length, powers, dtype.numpy))


def _by_convolution(fourier: Fourier) -> Kernel | None:
    """Bluestein's method."""
    target, source, length, inverse, scale = fourier[:5]
    device, dtype, size = source.device, source.dtype, convolution_length(length)
    lines, chain = _lines(source, size), Chain(target, source)
    there = device.plan_fourier(Fourier(lines, lines, size))
    back = device.plan_fourier(Fourier(lines, lines, size, True, scale))
    if there is None or back is None:
        return None
    tables = _chirp_tables(device, dtype, length, inverse)
    turns, gains = map(chain.table, tables, [source.dense((length,)), source.dense((size,))])
    padded, spectrum, result = (chain.temporary(lines) for _ in range(3))
    chain.map(_product(dtype), [padded.at(range(length)), chain.source, turns])
    chain.clear(padded.at(range(length, size)))
    chain.launch(there, spectrum, padded)
    chain.map(_product(dtype), [spectrum, spectrum, gains])
    chain.launch(back, result, spectrum)
    chain.map(_product(dtype), [chain.target, result.at(range(length)), turns])
    return chain.kernel()


@memoised_table
def _chirp_tables(device: Device, dtype: DType, n: int, inverse: bool) -> list[Storage | None]:
    values = chirp(n, dtype).conj() if inverse else chirp(n, dtype)
    return [device.upload(values), response(device, dtype, values)]


@functools.cache
def _twice(dtype: DType) -> Formula:
    return Formula.trace(lambda x: x + x, [dtype])


@functools.cache
def _product(dtype: DType) -> Formula:
    return Formula.trace(lambda x, y: x * y, [dtype] * 2)


@functools.cache
def _untangle(dtype: DType) -> Formula:
    def untangle(x: Expr, opposite: Expr, coarse: Expr, fine: Expr, weight: Expr) -> Expr:
        total = (x + conj(opposite)) + (coarse * fine) * (x - conj(opposite))
        factor = cast(weight, dtypes.real_part(dtype))
        return make_complex(factor * real(total), factor * imag(total))

    return Formula.trace(untangle, [dtype] * 4, [dtypes.float64])


@functools.cache
def _split_ends(dtype: DType) -> Formula:
    def split(z: Expr) -> list[Expr]:
        return [cast(real(z) + imag(z), dtype), cast(real(z) - imag(z), dtype)]

    return Formula.trace(split, [dtype])


@functools.cache
def _join_ends(dtype: DType) -> Formula:
    def join(first: Expr, last: Expr) -> Expr:
        return make_complex(real(first) + real(last), real(first) - real(last))

    return Formula.trace(join, [dtype] * 2)
