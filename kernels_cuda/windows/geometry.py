"""A convolution or a pooling as nested axes, each of which moves the same seven coordinates."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from kernels_cuda.codegen.geometry import Axis
from numbagrad.backend.layout import Layout, byte_strides, ceil_div
from numbagrad.backend.windows import Slide, Windows, in_three_axes

THREAD_AXES, TERM_AXES, COLUMN_AXES, BLOCK_AXES = 7, 4, 4, 4


class Step(NamedTuple):
    """How far a digit moves each operand, in bytes, and the pixel that is read from ``source``.

    Outside the source's own size, that pixel is padding.
    """

    output: int = 0
    factor: int = 0  # the operand that is never padded; in pooling, the number of the tap
    source: int = 0
    extra: int = 0  # the bias, or the winners
    z: int = 0
    y: int = 0
    x: int = 0


class Contraction(NamedTuple):
    """``output[row, column] = sum(factor[row, term] * source[column, term])`` in each group.

    Lists of axes begin with the innermost.
    """

    start: Step
    sizes: tuple[int, ...]  # of the source's three spatial axes
    groups: Axis
    rows: Axis
    columns: list[Axis]
    terms: list[Axis]


class TiledJob(NamedTuple):
    """A block makes one tile of the output, from one slice of the terms."""

    rows: int
    columns: int
    terms: int
    slice_terms: int
    row_output: int
    row_factor: int
    row_bias: int
    factor_by_term: int  # whether neighbouring terms lie closer than neighbouring rows
    source_by_term: int


class _Line(NamedTuple):
    """One spatial axis: ``outputs`` pixels, each from ``terms`` taps.

    Each pair is a start and a step.
    """

    outputs: int
    terms: int
    output: tuple[int, int]
    tap: tuple[int, int]
    pixel: tuple[int, int]  # of the source, for the first term of each output
    pixel_by_term: int


def _forward(slide: Slide) -> list[_Line]:
    return [
        _Line(
            slide.count, slide.taps, (0, 1), (0, 1), (-slide.before, slide.stride), slide.dilation
        )
    ]


def _backward(slide: Slide) -> list[_Line]:
    """The pixels that are a stride apart take the same taps, so each such set is a convolution."""
    common = math.gcd(slide.stride, slide.dilation)
    period, firsts = slide.stride // common, {}
    for tap in range(min(period, slide.taps)):
        shift, pixel = divmod(tap * slide.dilation - slide.before, slide.stride)
        firsts[pixel] = tap, shift
    return [
        _Line(
            ceil_div(slide.size - pixel, slide.stride),
            ceil_div(slide.taps - tap, period),
            (pixel, slide.stride),
            (tap, period),
            (-shift, 1),
            -slide.dilation // common,
        )
        for pixel in range(min(slide.stride, slide.size))
        for tap, shift in [firsts.get(pixel, (slide.taps, 0))]
    ]


def five_strides(layout: Layout) -> list[int]:
    """In bytes, with 0 for the spatial axes that are missing."""
    strides = byte_strides(layout)
    return [*strides[:2], *[0] * (5 - len(strides)), *strides[2:]]


def _sizes(source: Layout) -> tuple[int, ...]:
    return (*[1] * (5 - len(source.shape)), *source.shape[2:])


def _moved(
    axis: int, strides: list[list[int]], output: int, tap: int, pixel: int, extra: int
) -> Step:
    """So many places along one spatial axis of the output, the factor, the source and the extra."""
    counts = output, tap, pixel, extra
    moves = [count * each[2 + axis] for count, each in zip(counts, strides, strict=True)]
    return Step(*moves, *[pixel * (axis == other) for other in range(3)])


def filterings(
    windows: Windows,
    groups: int,
    backward: bool,
    output: Layout,
    source: Layout,
    strides: list[list[int]],
) -> Iterator[Contraction]:
    """The parts of a convolution or of its transpose, which between them set each output once.

    ``strides`` are those of the factor, as ``[group, output channel, source channel, *taps]``, and
    of the extra, which follows the windows.
    """
    (group_stride, *factor), extra = strides
    made, read = five_strides(output), five_strides(source)
    every = [made, factor, read, extra]
    rows, summed = output.shape[1] // groups, source.shape[1] // groups
    lines = map(_backward if backward else _forward, in_three_axes(windows))
    for part in itertools.product(*lines):
        starts = []
        columns: list[Axis] = []
        terms: list[Axis] = []
        for axis, line in enumerate(part):
            (first, step), (pixel, pixel_step) = line.output, line.pixel
            at, by, by_term = (
                (pixel, pixel_step, line.pixel_by_term) if backward else (first, step, 0)
            )
            starts.append(_moved(axis, every, first, line.tap[0], pixel, at))
            columns.insert(0, Axis(line.outputs, _moved(axis, every, step, 0, pixel_step, by)))
            terms.insert(
                0,
                Axis(line.terms, _moved(axis, every, 0, line.tap[1], line.pixel_by_term, by_term)),
            )
        channel = Axis(summed, Step(factor=factor[1], source=read[1]))
        yield Contraction(
            Step(*map(sum, zip(*starts, strict=True))),
            _sizes(source),
            Axis(groups, Step(rows * made[1], group_stride, summed * read[1], rows * extra[1])),
            Axis(rows, Step(made[1], factor[0], 0, extra[1])),
            [*columns, Axis(output.shape[0], Step(made[0], 0, read[0], extra[0]))],
            [channel, *terms] if read[1] < read[-1] and summed > 1 else [*terms, channel],
        )


def weight_gradient(
    windows: Windows, groups: int, weight: Layout, image: Layout, features: Layout
) -> Contraction:
    """The taps are the columns, and the windows are the terms."""
    every = made, factor, read, _ = [*map(five_strides, (weight, features, image)), [0] * 5]
    rows, channels = weight.shape[0] // groups, weight.shape[1]
    slides = list(enumerate(in_three_axes(windows)))[::-1]
    starts = [_moved(axis, every, 0, 0, -slide.before, 0) for axis, slide in slides]
    taps = [Axis(s.taps, _moved(axis, every, 1, 0, s.dilation, 0)) for axis, s in slides]
    pixels = [Axis(s.count, _moved(axis, every, 0, 1, s.stride, 0)) for axis, s in slides]
    channel = Axis(channels, Step(made[1], 0, read[1]))
    return Contraction(
        Step(*map(sum, zip(*starts, strict=True))),
        _sizes(image),
        Axis(groups, Step(rows * made[0], rows * factor[1], channels * read[1])),
        Axis(rows, Step(made[0], factor[1])),
        [channel, *taps] if read[1] < read[-1] else [*taps, channel],
        [*pixels, Axis(image.shape[0], Step(0, factor[0], read[0]))],
    )
