"""Plans resampling. Tasks share out the output's lines, each of which is made in cache."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernels_cpu.map.plan import lowered
from kernels_cpu.resampling.abi import GROUP, PeakJob, ResampleJob
from kernels_cpu.runtime.abi import SCRATCH_BYTES
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.runtime.processor import cpu_features
from numbagrad.backend import dtypes
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType
from numbagrad.backend.formula import conversion
from numbagrad.backend.layout import Layout, ceil_div, round_up
from numbagrad.backend.resampling import NARROW, Resampling, Spans, Taps
from numbagrad.backend.seam import Signature

_UNITS = {4: dtypes.int32, 2: dtypes.int16, 1: dtypes.int8}  # in which any dtype is moved
_LINE_WORK = 256  # of finding a line's taps, in the unit of `task_count`
_PEAK_WORK = 16  # of one comparison
_PEAK_LANES = 8


def _vector_bytes(unit: DType) -> int:
    """Of the widest vector whose lanes one instruction can pick from. No result depends on it."""
    features = cpu_features()
    if {1: "avx512vbmi", 2: "avx512bw"}.get(unit.itemsize, "avx512f") in features:
        return 64
    return 32 if "avx2" in features and unit.itemsize >= 4 else 16


def _table(owners: NDArray[Any], count: int, entries: NDArray[Any]) -> NDArray[np.int64]:
    """``entries`` has a row of words for each of the ascending ``owners``."""
    starts = np.searchsorted(owners, np.arange(count + 1))
    return np.concatenate([8 * (count + 1 + starts * entries.shape[1]), entries.ravel()])


def _tap_table(taps: Taps, stride: int, unit: DType) -> NDArray[np.int64]:
    entries = np.zeros((len(taps.inputs), 2), np.int64)
    entries[:, 0] = taps.inputs * stride
    entries.view(unit.numpy)[:, 8 // unit.itemsize] = 1 if taps.weights is None else taps.weights
    return _table(taps.outputs, taps.new, entries)


def _by_element(taps: Taps, inner: int) -> Taps:
    """The taps of a line in which each pixel is ``inner`` elements."""
    if inner == 1:
        return taps
    outputs, inputs = (np.add.outer(x * inner, np.arange(inner)).ravel() for x in taps[2:4])
    order = np.argsort(outputs, kind="stable")
    weights = None if taps.weights is None else taps.weights[order // inner]
    return Taps(taps.old * inner, taps.new * inner, outputs[order], inputs[order], weights)


def _shuffle_table(taps: Taps, unit: DType, lanes: int) -> NDArray[np.int64]:
    """A vector of outputs reads ascending vectors of inputs, each as often as any one lane does."""
    old, new, outputs, inputs, weights = taps
    vectors, lane = np.divmod(outputs, lanes)
    count, own = ceil_div(new, lanes), np.arange(len(inputs))
    lowest = np.full(count, old)
    np.minimum.at(lowest, vectors, inputs)
    lowest = lowest[vectors]
    window = np.minimum(inputs - (inputs - lowest) % lanes, max(old - lanes, 0))
    visit = outputs * old + window
    rank = own - np.searchsorted(visit, visit)
    key = (vectors * old + window) * (rank.max(initial=0) + 1) + rank
    _, first, entry = np.unique(key, return_index=True, return_inverse=True)
    picks = np.full((len(first), round_up(lanes, 8)), -1, np.int8)
    picks[entry, lane] = inputs - window
    parts = [window[first, None] * unit.itemsize, picks.view(np.int64)]
    if unit.kind is dtypes.Kind.FLOAT:
        factors = np.zeros((len(first), lanes), unit.numpy)
        factors[entry, lane] = 1 if weights is None else weights
        parts.append(factors.view(np.int64))
    return _table(vectors[first], count, np.concatenate(parts, 1))


def plan_resampling(resampling: Resampling) -> Kernel | None:
    (image, down, across), output = resampling, resampling.output
    outer, height, width, inner = image.shape
    unit, pixel = image.dtype, inner * image.dtype.itemsize
    if all(taps.moves for taps in (down, across) if taps):
        unit = _UNITS[math.gcd(pixel, 4)]
    shuffles = across is not None and inner < NARROW
    old_line, new_line = width * pixel, output.shape[2] * pixel
    if down and across and old_line * (GROUP if shuffles else 1) > SCRATCH_BYTES:
        return None
    lines, lanes = outer * output.shape[1], _vector_bytes(unit) // unit.itemsize
    if down is None:
        height, down = 1, Taps.of(1, np.zeros((1, 1), np.int64))
    tables = [_tap_table(down, old_line, unit)]
    if across and shuffles:
        tables.append(_shuffle_table(_by_element(across, pixel // unit.itemsize), unit, lanes))
    elif across:
        tables.append(_tap_table(across, pixel, unit))

    work = len(down.inputs) * old_line // down.new + new_line + _LINE_WORK
    work += len(across.inputs) * pixel // 2 if across else 0
    pieces, first = task_count(lines * work), len(ResampleJob._fields)
    share = round_up(ceil_div(lines, pieces), GROUP if shuffles else 1)
    job = ResampleJob(
        *(lines, share, down.new, height * old_line, old_line, new_line, pixel),
        *(first, first + len(tables[0]) if across else 0),
    )
    function = kernel_address("resampling.jit", "build", unit, lanes, shuffles)
    words, signature = (
        [*job, *np.concatenate(tables).tolist()],
        Signature("resample", [output, image]),
    )
    return bind(function, words, ceil_div(lines, share), signature, lengthy=pieces > 1)


def plan_peaks(pooled: Layout, image: Layout, spans: Sequence[Spans]) -> Kernel:
    planes, *sizes = image.shape
    spans = [*[(np.zeros(1, np.int64), np.ones(1, np.int64))] * (3 - len(sizes)), *spans]
    visits = math.prod(int((stops - starts).sum()) for starts, stops in spans)
    pieces = task_count(planes * visits * _PEAK_WORK)
    share = round_up(ceil_div(planes, pieces), _PEAK_LANES)
    counts = [len(starts) for starts, _ in spans]
    height, width = (1, *sizes)[-2:]
    job = PeakJob(planes, share, height, width, math.prod(sizes), *counts)
    edges = np.concatenate([np.stack(each, 1).ravel() for each in spans]).tolist()
    widen = lowered(conversion(image.dtype, dtypes.computed_in(image.dtype)))
    function = kernel_address("resampling.peaks_jit", "build", widen, _PEAK_LANES)
    signature = Signature("peaks", [pooled, pooled.dense(dtype=dtypes.int64), image], (0, 1))
    return bind(function, [*job, *edges], ceil_div(planes, share), signature, lengthy=pieces > 1)
