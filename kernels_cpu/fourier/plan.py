"""Plans a Fourier transform as one pass over tiles of lines, or as two for lines that are long."""

from __future__ import annotations

import functools
import math

import numpy as np

from kernels_cpu.fourier import abi
from kernels_cpu.fourier.programs import LONGEST, fine_twiddles, program, tile_length
from kernels_cpu.runtime.launch import bind, stack_words, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.runtime.processor import register_bytes
from numbagrad.backend import dtypes
from numbagrad.backend.chain import Chain
from numbagrad.backend.device import Kernel, Storage
from numbagrad.backend.fourier import Fourier, prime_factors
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, merge_axes, round_up
from numbagrad.backend.memo import memoised_table
from numbagrad.backend.roots import roots
from numbagrad.backend.seam import Signature

_NARROW_BYTES, _LONG = 16, 256
_SCATTERED_COST = 2  # of moving a row lane by lane, where a whole pass over it costs 1


def plan_fourier(fourier: Fourier) -> Kernel | None:
    if tile_length(fourier) <= LONGEST:
        return _plan_pass(fourier)
    if not fourier.is_plain or fourier.in_place or prime_factors(fourier.length, LONGEST) is None:
        return None
    return _plan_split(fourier)


def _lanes(fourier: Fourier) -> int:
    """A few long lines take a narrow tile, which stays in the first-level cache."""
    size, lines = (
        dtypes.real_part(fourier.source.dtype).itemsize,
        math.prod(fourier.source.shape[:-1]),
    )
    if lines * size <= _NARROW_BYTES and tile_length(fourier) >= _LONG:
        return _NARROW_BYTES // size
    return register_bytes() // size


def _plan_split(fourier: Fourier) -> Kernel:
    """The four-step method, in which the first pass also twiddles and transposes."""
    target, source, length, inverse, scale = fourier[:5]
    divisors = [n for n in range(2, LONGEST + 1) if length % n == 0]
    halves = [n for n in divisors if n * LONGEST >= length] or divisors[-1:]
    height = min(halves, key=lambda n: max(n, length // n))
    width, batch, chain = length // height, target.shape[:-1], Chain(target, source)

    def as_matrix(lines: Layout, shape: tuple[int, int], transposed: bool) -> Layout:
        *steps, step = lines.strides
        inner = (step, shape[0] * step) if transposed else (shape[1] * step, step)
        return lines.strided((*batch, *shape), (*steps, *inner))

    in_place = width <= LONGEST
    between = chain.target if in_place else chain.temporary(target.dense())
    columns = as_matrix(source, (width, height), True)
    first = Fourier(as_matrix(between.layout, (width, height), False), columns, height, inverse)
    columns, result = (as_matrix(x, (height, width), True) for x in (between.layout, target))
    second = plan_fourier(Fourier(result, columns, width, inverse, scale, in_place=in_place))
    assert second is not None
    chain.launch(_plan_pass(first, twiddled=True), between, chain.source)
    chain.launch(second, chain.target, between)
    return chain.kernel()


def _mode(side: Layout, lane: int) -> int:
    """How to move an operand whose lanes are so many bytes apart."""
    if side.strides[-1] == 1:
        return abi.ALONG
    return abi.ACROSS if lane == side.dtype.itemsize else abi.SCATTERED


def _plan_pass(fourier: Fourier, twiddled: bool = False) -> Kernel:
    """``twiddled`` multiplies bin ``k`` of line ``j`` on the last batch axis by root ``j k``."""
    target, source, lanes = fourier.target, fourier.source, _lanes(fourier)
    *batch, _ = target.shape
    (*target_steps, target_step), (*source_steps, source_step) = map(byte_strides, (target, source))
    numbers = [0] * (len(batch) - 1) + [int(twiddled)] if batch else []
    sizes, strides = merge_axes(batch, [target_steps, source_steps, numbers])
    if sizes == [1]:
        strides = [[0] for _ in strides]

    def modes(axis: int) -> list[int]:
        return [_mode(target, strides[0][axis]), _mode(source, strides[1][axis])]

    def cost(axis: int) -> float:
        pairs = zip(modes(axis), strides, strict=False)
        slow = sum(mode == abi.SCATTERED and steps[axis] != 0 for mode, steps in pairs)
        return round_up(sizes[axis], lanes) / sizes[axis] + _SCATTERED_COST * slow

    across = min(reversed(range(len(sizes))), key=cost)
    (target_mode, source_mode), width = modes(across), sizes.pop(across)
    target_lane, source_lane, in_lanes = lane_steps = [steps.pop(across) for steps in strides]
    sizes.append(ceil_div(width, lanes))
    for steps, step in zip(strides, lane_steps, strict=True):
        steps.append(step * lanes)

    ends = [x.dense(x.shape[-1:]) for x in (target, source)]
    line = fourier._replace(target=ends[0], source=ends[1], in_place=False)
    twiddle = (abi.TWIDDLE_LANES if in_lanes else abi.TWIDDLE) if twiddled else None
    tables = [program(line, lanes, twiddle)] * 2
    if twiddled:
        tables[1] = _twiddles(line, batch[-1], lanes if in_lanes else 1)
        line_bytes = tables[1][0].shape[1] * source.dtype.itemsize
        strides[2] = [step * line_bytes for step in strides[2]]

    tiles, rows = math.prod(sizes), tile_length(fourier)
    work = tiles * lanes * (rows + 8) * dtypes.complex_of(source.dtype).itemsize * 4
    task_tiles = ceil_div(tiles, task_count(work))
    job = abi.FourierJob(
        *(tiles, task_tiles, len(sizes), width),
        *(target_mode, target_lane, target_step, source_mode, source_lane, source_step),
    )
    function = kernel_address("fourier.jit", "build", dtypes.real_part(source.dtype), lanes)
    signature = Signature("fourier", [tables[0][0], tables[1][0], target, source], written=(2,))
    words = [*job, *stack_words(sizes, strides)]
    kernel = bind(function, words, ceil_div(tiles, task_tiles), signature)
    return functools.partial(kernel, tables[0][1], 0, tables[1][1], 0)


@memoised_table
def _twiddles(line: Fourier, count: int, lanes: int) -> tuple[Layout, Storage]:
    """For ``count`` lines, in the order in which their tiles read them."""
    fine, dtype = fine_twiddles(line.length), line.source.dtype
    bins = np.array([*range(fine), *range(0, line.length, fine)])
    numbers = np.arange(round_up(count, lanes)).reshape(-1, 1, lanes) * (-1 if line.inverse else 1)
    turns = roots(count * line.length, numbers * bins[:, None], dtype.numpy)
    parts = np.stack([turns.real, turns.imag], 2)
    return line.source.dense(parts.shape, dtypes.real_part(dtype)), line.source.device.upload(parts)
