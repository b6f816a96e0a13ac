"""Moving a box of pixels between an image and scratch, where each pixel is a vector of channels."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import prefetch
from kernels_cpu.codegen.elements import Elements, transposed_square
from kernels_cpu.codegen.native import (
    WORD,
    WORDS,
    Native,
    call_kernel,
    divide,
    emitted,
    inlined,
    keep_small,
    least,
    object_code,
    reader,
    skip,
)
from kernels_cpu.codegen.vectors import Vector, VectorEmitter
from kernels_cpu.runtime.loader import cpu_features
from kernels_cpu.windows import abi
from kernels_cpu.windows.abi import VECTOR_BYTES
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

_INT = ir.IntType(32)
_PIECE_BYTES = 16
_AHEAD = 8  # rows
_read_side, _read_axis = reader(abi.Side), reader(abi.SideAxis)
_SIDE_WORDS, _AXIS_WORDS = len(abi.Side._fields), len(abi.SideAxis._fields)


def _lanes(dtype: DType) -> int:
    return VECTOR_BYTES // dtypes.computed_in(dtype).itemsize


def _transposed_piece(builder: Any, dtype: DType, addresses: Sequence[Value]) -> list[Value]:
    """The ``n`` columns of the ``2n`` rows of ``n`` elements at these addresses.

    ``n`` elements make 16 bytes, within which shuffles are cheap on every CPU.
    """
    n = _PIECE_BYTES // dtype.itemsize
    narrow, wide = VectorEmitter(builder, n), VectorEmitter(builder, 2 * n)

    def interleaved(start: int) -> list[int]:
        return [half + start + i // 2 + i % 2 * 2 * n for half in (0, n) for i in range(n)]

    loaded = [narrow.load(address, dtype)[0] for address in addresses]
    rows = [wide.shuffle(loaded[i], loaded[i + n], range(2 * n)) for i in range(n)]
    for _ in range(n.bit_length() - 1):
        pairs = zip(rows[: n // 2], rows[n // 2 :], strict=True)
        rows = [wide.shuffle(x, y, interleaved(at)) for x, y in pairs for at in (0, n // 2)]
    return rows


class _Mover(Elements):
    """Images hold the stored type, and scratch the one that it is computed in."""

    def __init__(self, builder: Any, stored: DType) -> None:
        super().__init__(builder, stored, _lanes(stored))
        self.numbers = ir.Constant(self.type_of(dtypes.int32), list(range(self.lanes)))

    def repeat_int(self, value: Value) -> Value:
        return self.repeat(self.builder.trunc(value, _INT))

    def load_first(self, address: Value, count: Value | None) -> Value:
        """``count`` elements of an image, or (None) all; the memory after them is not touched."""
        return self.widened(self.read(address, self.stored, count and self.first_lanes(count)))

    def store_first(self, address: Value, count: Value | None, value: Value) -> None:
        self.write(address, self.stored, self.narrowed(value), count and self.first_lanes(count))

    def whole_or_part(self, count: Value, emit: Callable[[Value | None], None]) -> None:
        """Masks are slow on some CPUs, so whole vectors get code of their own."""
        whole = self.builder.icmp_signed(">=", count, WORD(self.lanes))
        with self.builder.if_else(whole, likely=True) as branches:
            for branch, wanted in zip(branches, (None, count), strict=True):
                with branch:
                    emit(wanted)

    def move_in_pieces(self, lines: list[Value], spots: list[Value], bias: Value | None) -> None:
        """Transposes a square from the lines to the spots, or with a ``bias`` the other way.

        It goes by pieces that fit in a few registers.
        """
        builder, dtype, n = self.builder, self.wide, _PIECE_BYTES // self.size
        wide = VectorEmitter(builder, 2 * n)

        def shifted(addresses: list[Value], elements: int) -> list[Value]:
            return [builder.add(x, WORD(elements * dtype.itemsize)) for x in addresses]

        sources, targets = (lines, spots) if bias is None else (spots, lines)
        pieces = list(itertools.product(range(0, self.lanes, 2 * n), range(0, self.lanes, n)))
        if bias is not None:  # finish each line at once, and a repeat before what it repeats
            pieces.sort(key=lambda piece: -piece[1])
        for source, target in pieces:
            rows = _transposed_piece(builder, dtype, shifted(sources[source:][: 2 * n], target))
            if bias is not None:
                added = (wide.shuffle(bias, bias, [target + i] * 2 * n) for i in range(n))
                rows = list(map(builder.fadd, rows, added))
            stores = zip(shifted(targets[target:][:n], source), rows, strict=True)
            for address, row in reversed(list(stores)):
                wide.store(address, dtype, [row])

    def spots(self, box: Value, first: Value, length: Value, width: Value, gap: Value) -> Value:
        """Where the pixels from ``first`` on lie, if ``gap`` bytes follow each ``width`` of them.

        Those beyond ``length`` repeat the last.
        """
        builder, real = self.builder, self.type_of(dtypes.float32)
        pixels = builder.add(self.numbers, self.repeat_int(first))
        last = self.repeat_int(builder.sub(length, WORD(1)))
        pixels = builder.select(builder.icmp_signed("<", pixels, last), pixels, last)
        inverse = builder.fdiv(real.element(1), builder.sitofp(width, real.element))
        centres = builder.fadd(builder.sitofp(pixels, real), self.constant(0.5, dtypes.float32))
        rows = builder.fptosi(builder.fmul(centres, self.repeat(inverse)), pixels.type)
        offsets = builder.add(
            builder.mul(pixels, self.constant(VECTOR_BYTES, dtypes.int32)),
            builder.mul(rows, self.repeat_int(gap)),
        )
        return [
            builder.add(box, builder.zext(builder.extract_element(offsets, _INT(i)), WORD))
            for i in range(self.lanes)
        ]


def _run_transposer(dtype: DType, inward: bool) -> Native:
    """``transpose(box, width, gap, image, channel_stride, channels, length, bias)``"""

    @emitted(types.void)
    def transpose(builder: Any, box: Value, width: Value, gap: Value, *args: Value) -> None:
        image, channel_stride, channels, length, bias = args
        mover = _Mover(builder, dtype)
        lanes, last = mover.lanes, builder.sub(channels, WORD(1))
        with cgutils.for_range_slice(builder, WORD(0), length, WORD(lanes)) as (first, _):
            # Masks are slow on some CPUs, so the last square overlaps the one before if it can.
            latest = builder.sub(length, WORD(lanes))
            first = builder.select(builder.icmp_unsigned("<", latest, first), latest, first)
            start = builder.add(image, builder.mul(first, WORD(dtype.itemsize)))
            # Lanes beyond the last channel repeat it.
            lines = [
                builder.add(start, builder.mul(channel_stride, channel))
                for i in map(WORD, range(lanes))
                for channel in [builder.select(builder.icmp_signed("<", i, last), i, last)]
            ]
            spots = mover.spots(box, first, length, width, gap)

            # Stores go backwards, so that a repeat is overwritten by what it repeats.
            def move(count: Value | None) -> None:
                added = None if inward else builder.extract_value(bias, 0)
                if count is None and dtype is mover.wide and "avx512f" not in cpu_features():
                    mover.move_in_pieces(lines, spots, added)
                    return
                if inward:
                    pixels = transposed_square(
                        mover, [mover.load_first(line, count) for line in lines]
                    )
                    for spot, pixel in zip(spots[::-1], pixels[::-1], strict=True):
                        mover.write(spot, mover.wide, pixel)
                    return
                pixels = [builder.fadd(mover.read(spot, mover.wide), added) for spot in spots]
                for line, values in zip(
                    lines[::-1], transposed_square(mover, pixels)[::-1], strict=True
                ):
                    mover.store_first(line, count, values)

            mover.whole_or_part(builder.sub(length, first), move)

    return transpose


def _row_copier(dtype: DType, inward: bool) -> Native:
    """``copy(box, image, pixel_stride, channels, length, bias)``, for channels side by side."""

    @emitted(types.void)
    def copy(builder: Any, box: Value, image: Value, stride: Value, *args: Value) -> None:
        (channels, length, bias), mover = args, _Mover(builder, dtype)

        def move(count: Value | None) -> None:
            with cgutils.for_range(builder, length) as loop:
                spot = builder.add(box, builder.mul(loop.index, WORD(VECTOR_BYTES)))
                pixel = builder.add(image, builder.mul(loop.index, stride))
                if inward:
                    mover.write(spot, mover.wide, mover.load_first(pixel, count))
                else:
                    value = builder.fadd(
                        mover.read(spot, mover.wide), builder.extract_value(bias, 0)
                    )
                    mover.store_first(pixel, count, value)

        mover.whole_or_part(channels, move)

    return copy


def _filler(dtype: DType, padding: float) -> Native:
    @emitted(types.void)
    def fill(builder: Any, start: Value, stop: Value) -> None:
        mover = _Mover(builder, dtype)
        with cgutils.for_range_slice(builder, start, stop, WORD(VECTOR_BYTES)) as (spot, _):
            mover.write(spot, mover.wide, mover.constant(padding, mover.wide))

    return fill


def _bias_loader(dtype: DType) -> Native:
    @emitted(Vector(dtypes.computed_in(dtype), _lanes(dtype)))
    def load(builder: Any, address: Value, channels: Value) -> list[Value]:
        """At address 0 it is -0, which changes nothing that it is added to."""
        mover = _Mover(builder, dtype)
        bias = cgutils.alloca_once_value(builder, builder.fneg(mover.constant(0, mover.wide)))
        with builder.if_then(builder.icmp_unsigned("!=", address, WORD(0))):
            builder.store(mover.load_first(address, channels), bias)
        return [builder.load(bias)]

    return load


@inlined
def _clipped(side: Native, number: int, block: int) -> tuple[int, int, int, int, int, int]:
    """Along one axis: the rest of ``block``, the box's extent, and the part inside the image."""
    axis = _read_axis(skip(side, _SIDE_WORDS + number * _AXIS_WORDS))
    rest, index = divide(block, axis.blocks)
    origin = index * axis.step - axis.before
    low = -least(origin, 0)
    count = -least(low - least(axis.extent, axis.size - origin), 0)
    return rest, axis.extent, low, count, (origin + low) * axis.stride, axis.stride


def build(dtype: DType, inward: bool, padding: float) -> bytes:
    """Moves ``count`` channels of a group, from ``first`` on, for one block."""
    size, lanes = dtype.itemsize, _lanes(dtype)
    transpose, copy = _run_transposer(dtype, inward), _row_copier(dtype, inward)
    fill, load_bias = _filler(dtype, padding), _bias_loader(dtype)

    def move(
        words: Native,
        side_at: int,
        image: int,
        block: int,
        group: int,
        first: int,
        count: int,
        scratch: int,
        vectors: int,
        bias: int,
        flag: int,
    ) -> None:
        keep_small()
        at = skip(words, side_at)
        side = _read_side(at)
        block, box_width, left, width, across, pixel_stride = _clipped(at, 3, block)
        block, box_height, top, height, down, row_stride = _clipped(at, 2, block)
        block, box_depth, front, depth, back, plane_stride = _clipped(at, 1, block)
        block, box_batch, _, batch, sample_offset, sample_stride = _clipped(at, 0, block)
        image += group * side.group_stride + across + down + back + sample_offset
        box_row = box_width * VECTOR_BYTES
        box_plane, gap = box_height * box_row, box_row - width * VECTOR_BYTES
        # Whole rows of an image are one run, which fills the vectors of a transposition better.
        joined = side.transposes and row_stride == width * size
        runs, length = (1, height * width) if joined else (height, width)
        before = group * side.group_channels
        stop = least(first + count, side.group_channels, side.channels - before)
        vectors += side.vectors
        for channel in range(first, stop, lanes):
            channels = least(lanes, stop - channel)
            added = load_bias(bias + (before + channel) * size if bias else 0, channels)
            box = scratch + side.box if side.transform else vectors
            if side.transform and not inward:
                call_kernel(side.transform, skip(words, side.grid_at), box, vectors, flag, channels)
            for plane in range(box_batch * box_depth):
                sample, layer = divide(plane, box_depth)
                start = box + plane * box_plane
                if not (sample < batch and 0 <= layer - front < depth and height * width):
                    if inward:
                        fill(start, start + box_plane)
                    continue
                corner = start + top * box_row + left * VECTOR_BYTES
                if inward:
                    fill(start, corner)
                    for row in range(1, height if gap else 0):
                        fill(corner + row * box_row - gap, corner + row * box_row)
                    fill(corner + height * box_row - gap, start + box_plane)
                pixels = image + channel * side.channel_stride + sample * sample_stride
                pixels += (layer - front) * plane_stride
                for run in range(runs):
                    spot, line = corner + run * box_row, pixels + run * row_stride
                    if side.transposes:
                        if length < lanes and side.channel_stride <= VECTOR_BYTES:
                            # A flipped weight lies in short pieces, far apart.
                            ahead = line + _AHEAD * row_stride
                            for part in range(0, (lanes + 3) * side.channel_stride, VECTOR_BYTES):
                                prefetch(ahead + part)
                        transpose(
                            spot, width, gap, line, side.channel_stride, channels, length, added
                        )
                    else:
                        copy(spot, line, pixel_stride, channels, length, added)
            if side.transform and inward:
                call_kernel(side.transform, skip(words, side.grid_at), box, vectors, flag, channels)
            vectors += side.vector_stride

    return object_code(types.void(WORDS, *[types.int64] * 10), move, tuned=False)


def build_announcer() -> bytes:
    """Queues the cache lines that ``move`` would touch, as far as there is room."""

    def announce(
        at: Native, image: int, block: int, group: int, first: int, count: int, queue: Native
    ) -> None:
        keep_small()
        side, end = _read_side(at), queue[abi.QUEUE_END]
        block, _, _, width, across, pixel_stride = _clipped(at, 3, block)
        block, _, _, height, down, row_stride = _clipped(at, 2, block)
        block, _, _, depth, back, plane_stride = _clipped(at, 1, block)
        block, _, _, batch, sample_offset, sample_stride = _clipped(at, 0, block)
        image += group * side.group_stride + first * side.channel_stride
        image += across + down + back + sample_offset
        if row_stride == width * pixel_stride:
            height, width = 1, height * width
        count = least(count, side.channels - group * side.group_channels - first)
        runs, run_stride, length = count, side.channel_stride, width * pixel_stride
        if not side.transposes:
            runs, run_stride, length = width, pixel_stride, count * side.channel_stride
        if run_stride == length:
            runs, length = 1, runs * length
        for row in range(batch * depth * height):
            plane, y = divide(row, height)
            sample, z = divide(plane, depth)
            start = image + sample * sample_stride + z * plane_stride + y * row_stride
            for _ in range(runs):
                line = start & -VECTOR_BYTES
                while line < start + length and end < abi.QUEUE_WORDS:
                    queue[end] = line
                    line, end = line + VECTOR_BYTES, end + 1
                start += run_stride
        queue[abi.QUEUE_END] = end

    return object_code(types.void(WORDS, *[types.int64] * 5, WORDS), announce, tuned=False)
