"""The transforms of Winograd's method, in which a convolution is a product at each of six points.

With ``taps`` along an axis, six pixels of the image give ``7 - taps`` features. The weight and the
features are polynomials, evaluated at the points; the transpose of that step brings either back.
"""

from __future__ import annotations

import functools
from typing import Any

from numba import types

from kernels_cpu import window_abi as abi
from kernels_cpu.jit.native import (
    WORD,
    WORDS,
    Native,
    emitted,
    keep_small,
    object_code,
    reader,
    skip,
)
from kernels_cpu.jit.vectors import VectorEmitter
from kernels_cpu.window_abi import POINT_COUNT, POINTS, VECTOR_BYTES
from numbagrad.backend.dtypes import float32
from numbagrad.backend.llvm import Value

_read_grid, _GRID_WORDS = reader(abi.Grid), len(abi.Grid._fields)

_SQUARES = [point * point for point in POINTS]
_SUM, _PRODUCT = _SQUARES[0] + _SQUARES[1], _SQUARES[0] * _SQUARES[1]
# The product of each point's distances from the others. The weight is divided by it.
_DIVISORS = [_PRODUCT, *(2 * s * (2 * s - _SUM) for s in _SQUARES for _ in range(2)), 1]

Line = list[Value]


class _Transforms(VectorEmitter):
    def __init__(self, builder: Any) -> None:
        super().__init__(builder, VECTOR_BYTES // float32.itemsize)

    def fma(self, factor: float, x: Value, addend: Value) -> Value:
        return self.intrinsic("fma", float32, [self.constant(factor, float32), x, addend])

    def times(self, factor: float, x: Value) -> Value:
        return self.builder.fmul(self.constant(factor, float32), x)

    def of_image(self, x: Line) -> Line:
        """Each point's result is the polynomial that vanishes at all the others, applied to x."""
        ends = [self.fma(_PRODUCT, x[i], self.fma(-_SUM, x[i + 2], x[i + 4])) for i in range(2)]
        middle = []
        for point, other in zip(POINTS, _SQUARES[::-1], strict=True):
            even, odd = self.fma(-other, x[2], x[4]), self.fma(-other, x[1], x[3])
            middle += [self.fma(point, odd, even), self.fma(-point, odd, even)]
        return [ends[0], *middle, ends[1]]

    def evaluated(self, x: Line) -> Line:
        middle = []
        for point, square in zip(POINTS, _SQUARES, strict=True):
            horner = functools.partial(self.fma, square)
            even, odd = (functools.reduce(horner, x[parity::2][::-1]) for parity in range(2))
            middle += [self.fma(point, odd, even), self.fma(-point, odd, even)]
        return [x[0], *middle, x[-1]]

    def gathered(self, y: Line, length: int) -> Line:
        """The transpose of ``evaluated``."""
        add, subtract = self.builder.fadd, self.builder.fsub
        pairs = [[combine(y[at], y[at + 1]) for at in (1, 3)] for combine in (add, subtract)]
        x = [add(add(*pairs[0]), y[0])]
        for power in range(1, length):
            (near, far), (low, high) = pairs[power % 2], (point**power for point in POINTS)
            rest = self.fma(low, near, y[-1]) if power == length - 1 else self.times(low, near)
            x.append(self.fma(high, far, rest))
        return x

    def divided(self, y: Line) -> Line:
        return [self.times(1 / divisor, x) for divisor, x in zip(_DIVISORS, y, strict=True)]

    def along(self, line: Line, operand: str, inward: bool, length: int) -> Line:
        if length == 1:
            return line
        if operand == "image":
            return self.of_image(line)
        if operand == "weight":
            if inward:
                return self.divided(self.evaluated(line))
            line = self.divided(line)
        return self.evaluated(line) if inward else self.gathered(line, length)


def build(operand: str, inward: bool, height: int, width: int) -> bytes:
    """From tiles of this size to their points, or back. An axis of size 1 is left as it is."""
    tile, points = (height, width), [1 if n == 1 else POINT_COUNT for n in (height, width)]

    @emitted(types.void)
    def transform(builder: Any, *args: Value) -> None:
        emitter = _Transforms(builder)
        source, target = (args[:3], args[3:]) if inward else (args[3:], args[:3])
        rows, columns = tile if inward else points

        def at(place: tuple[Value, ...], row: int, column: int) -> Value:
            steps = builder.mul(place[1], WORD(row)), builder.mul(place[2], WORD(column))
            return builder.add(place[0], builder.add(*steps))

        lines = []
        for row in range(rows):
            line = [emitter.load(at(source, row, column), float32)[0] for column in range(columns)]
            lines.append(emitter.along(line, operand, inward, width))
        for column, values in enumerate(zip(*lines, strict=True)):
            for row, value in enumerate(emitter.along(list(values), operand, inward, height)):
                emitter.store(at(target, row, column), float32, [value])

    def transform_all(words: Native, box: int, vectors: int) -> None:
        keep_small()
        grid, offsets = _read_grid(words), skip(words, _GRID_WORDS)
        for i in range(grid.matrices):
            transform(
                box + offsets[2 * i],
                grid.tile_row,
                grid.tile_column,
                vectors + offsets[2 * i + 1],
                grid.point_row,
                grid.point_column,
            )

    return object_code(types.void(WORDS, types.int64, types.int64), transform_all)
