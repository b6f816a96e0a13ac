"""The transforms of Winograd's method, in which a convolution is a product at each of a few points.

Along an axis, ``taps + 1`` pixels of the image give two features. The weight and the features are
polynomials, evaluated at the points; the transpose of that step brings either back. The first pixel
enters only at 0, which the second feature does not use, and the last only at infinity, which the
first does not. So each feature is made from its own window alone.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types

from kernels_cpu.codegen.native import (
    WORD,
    WORDS,
    Native,
    emitted,
    keep_small,
    object_code,
    pointer_to,
    reader,
    skip,
)
from kernels_cpu.codegen.vectors import VectorEmitter
from kernels_cpu.windows import abi
from kernels_cpu.windows.abi import POINTS, TILE, VECTOR_BYTES
from numbagrad.backend.dtypes import float32
from numbagrad.backend.llvm import Value

_read_grid, _GRID_WORDS = reader(abi.Grid), len(abi.Grid._fields)

Line = list[Value]
Points = tuple[float, ...]


class _Transforms(VectorEmitter):
    def __init__(self, builder: Any) -> None:
        super().__init__(builder, VECTOR_BYTES // float32.itemsize)

    def fma(self, factor: float, x: Value, addend: Value) -> Value:
        return self.intrinsic("fma", float32, [self.constant(factor, float32), x, addend])

    def times(self, factor: float, x: Value) -> Value:
        return self.builder.fmul(self.constant(factor, float32), x)

    def flag_unless_finite(self, flag: Value, x: Value) -> None:
        builder, lanes = self.builder, ir.IntType(self.lanes)
        spoiled = builder.fcmp_unordered("!=", builder.fsub(x, x), self.constant(0, float32))
        any_spoiled = builder.icmp_unsigned("!=", builder.bitcast(spoiled, lanes), lanes(0))
        with builder.if_then(any_spoiled, likely=False):
            builder.store(WORD(1), pointer_to(builder, flag, WORD))

    def vanishing(self, points: Iterable[float], x: Line) -> Value:
        """The polynomial that vanishes at plus and minus these, applied to every other x."""
        x = x[::2]
        for point in points:
            x = [self.fma(-point * point, *pair) for pair in itertools.pairwise(x)]
        return x[0]

    def of_image(self, x: Line, points: Points) -> Line:
        """Each point's result is the polynomial that vanishes at all the others, applied to x."""
        middle = []
        for point in points:
            others = [other for other in points if other != point]
            odd, even = self.vanishing(others, x[1:-1]), self.vanishing(others, x[2:-1])
            middle += [self.fma(point, odd, even), self.fma(-point, odd, even)]
        return [self.vanishing(points, x[:-1]), *middle, self.vanishing(points, x[1:])]

    def evaluated(self, x: Line, points: Points) -> Line:
        middle = []
        for point in points:
            horner = functools.partial(self.fma, point * point)
            even, odd = (functools.reduce(horner, x[parity::2][::-1]) for parity in range(2))
            middle += [self.fma(point, odd, even), self.fma(-point, odd, even)]
        return [x[0], *middle, x[-1]]

    def gathered(self, y: Line, points: Points, length: int) -> Line:
        """The transpose of ``evaluated``."""
        x = [y[0], *[self.constant(0, float32)] * (length - 2), y[-1]]
        for point, plus, minus in zip(points, y[1:-1:2], y[2::2], strict=True):
            even, odd = self.builder.fadd(plus, minus), self.builder.fsub(plus, minus)
            x = [self.fma(point**n, odd if n % 2 else even, total) for n, total in enumerate(x)]
        return x

    def divided(self, y: Line, points: Points) -> Line:
        """By the product of each point's distances from the others."""
        finite = [0, *(sign * point for point in points for sign in (1, -1))]
        divisors = [math.prod(a - b for b in finite if b != a) for a in finite]
        return [*map(self.times, [1 / each for each in divisors], y), y[-1]]

    def along(self, line: Line, operand: str, inward: bool, taps: int) -> Line:
        if taps == 1:
            return line
        points = POINTS[taps]
        if operand == "image":
            return self.of_image(line, points)
        if operand == "weight":
            if inward:
                return self.divided(self.evaluated(line, points), points)
            return self.gathered(self.divided(line, points), points, taps)
        return self.evaluated(line, points) if inward else self.gathered(line, points, TILE)


def build(operand: str, inward: bool, height: int, width: int) -> bytes:
    """From tiles to their points, or back, for so many taps. An axis of one is left as it is."""
    points = [1 if taps == 1 else taps + TILE - 1 for taps in (height, width)]
    tile = {"image": points, "weight": (height, width)}.get(operand, [min(n, TILE) for n in points])

    @emitted(types.void)
    def transform(builder: Any, flag: Value, *args: Value) -> None:
        emitter = _Transforms(builder)
        source, target = (args[:3], args[3:]) if inward else (args[3:], args[:3])
        rows, columns = tile if inward else points

        def at(place: tuple[Value, ...], row: int, column: int) -> Value:
            steps = builder.mul(place[1], WORD(row)), builder.mul(place[2], WORD(column))
            return builder.add(place[0], builder.add(*steps))

        lines, results = [], []
        for row in range(rows):
            line = [emitter.load(at(source, row, column), float32)[0] for column in range(columns)]
            lines.append(emitter.along(line, operand, inward, width))
        for column, values in enumerate(zip(*lines, strict=True)):
            for row, value in enumerate(emitter.along(list(values), operand, inward, height)):
                emitter.store(at(target, row, column), float32, [value])
                results.append(value)
        if operand == "features" and not inward:
            emitter.flag_unless_finite(flag, functools.reduce(builder.fadd, results))

    def transform_all(words: Native, box: int, vectors: int, flag: int, channels: int) -> None:
        keep_small()
        grid, offsets = _read_grid(words), skip(words, _GRID_WORDS)
        for i in range(grid.matrices):
            transform(
                flag,
                box + offsets[2 * i],
                grid.tile_row,
                grid.tile_column,
                vectors + offsets[2 * i + 1],
                grid.point_row,
                grid.point_column,
            )

    return object_code(types.void(WORDS, *[types.int64] * 4), transform_all, tuned=False)
