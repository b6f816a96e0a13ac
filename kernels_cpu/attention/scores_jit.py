"""The steps of attention between its products, on blocks in scratch with a query in each lane."""

from __future__ import annotations

from typing import Any

from numba.core import cgutils

from kernels_cpu.attention import abi
from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.native import WORD, pointer_to
from kernels_cpu.codegen.parts import holds, part_code
from kernels_cpu.codegen.ragged import RaggedEmitter, each
from kernels_cpu.matmul.abi import LINE
from numbagrad.backend.attention import DRAWS, SCALARS, AttentionPrograms
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value, scalar_type


class _Lanes(RaggedEmitter):
    """A place is an address in scratch, and the offset of a block or a line."""

    def __init__(self, builder: Any, dtype: DType) -> None:
        super().__init__(builder, LINE // dtype.itemsize)
        self.dtype, self.row = dtype, abi.BLOCK * dtype.itemsize

    def get(self, address: Value, offset: int = 0) -> Value:
        return self.read(self.builder.add(address, WORD(offset)), self.dtype)

    def set(self, address: Value, offset: int, value: Value) -> None:
        self.write(self.builder.add(address, WORD(offset)), self.dtype, value)

    def lines(self, start: Value, count: Value) -> Any:
        """A loop over the vectors that hold ``count`` queries."""
        return each(
            self.builder, start, moved(self.builder, start, (count, self.dtype.itemsize)), LINE
        )

    def rows(self, start: Value, count: Value) -> Any:
        return each(self.builder, start, moved(self.builder, start, (count, self.row)), self.row)

    def scale_sums(self, line: Value, rows: Value, factor: Value) -> None:
        with self.rows(line, rows) as at:
            self.set(at, abi.SUMS, self.builder.fmul(self.get(at, abi.SUMS), factor))

    def dropped(self, value: Value, at: Value, drops: bool) -> Value:
        return self.builder.fmul(value, self.get(at, abi.FACTORS)) if drops else value


def build_scale(p: AttentionPrograms) -> bytes:
    def scale(
        builder: Any, block: Value, pitch: Value, rows: Value, count: Value, bits: Value
    ) -> None:
        lanes = _Lanes(builder, p.dtype)
        factor = lanes.evaluate(p.number, [], [[lanes.repeat(bits)]])[0][0]
        with (
            each(builder, WORD(0), rows) as i,
            lanes.lines(moved(builder, block, (i, pitch)), count) as at,
        ):
            lanes.set(at, 0, builder.fmul(lanes.get(at), factor))

    return part_code(scale)


def build_hide(p: AttentionPrograms) -> bytes:
    def hide(builder: Any, scratch: Value, height: Value, count: Value, reach: Value) -> None:
        """The first query sees the block's keys up to ``reach``, and each next query one more."""
        lanes = _Lanes(builder, p.dtype)
        with each(builder, WORD(0), height) as i, each(builder, WORD(0), count, lanes.lanes) as j:
            at = moved(builder, scratch, (i, lanes.row), (j, p.dtype.itemsize))
            room = lanes.count_from(builder.sub(builder.add(reach, j), i))
            shown = lanes.evaluate(p.hide, [[lanes.get(at, abi.SCORES)]], index=room)
            lanes.set(at, abi.SCORES, shown[0][0])

    return part_code(hide)


def build_draw(p: AttentionPrograms) -> bytes:
    def draw(
        builder: Any,
        scratch: Value,
        height: Value,
        count: Value,
        scalars: Value,
        counter: Value,
        step: Value,
    ) -> None:
        """Dropout's factors. The counter goes on by ``step`` with each ``DRAWS`` keys."""
        lanes = _Lanes(builder, p.dtype)
        places = (moved(builder, scalars, (i, 16)) for i in range(len(SCALARS)))
        values = [
            [lanes.repeat(builder.load(pointer_to(builder, place, scalar_type(dtype))))]
            for place, dtype in zip(places, SCALARS, strict=True)
        ]
        with (
            each(builder, WORD(0), height, DRAWS) as i,
            each(builder, WORD(0), count, lanes.lanes) as j,
        ):
            at = moved(builder, scratch, (i, lanes.row), (j, p.dtype.itemsize))
            first = moved(builder, counter, (builder.udiv(i, WORD(DRAWS)), step), (j, 1))
            for key, (factor,) in enumerate(
                lanes.evaluate(p.factors, [], values, lanes.count_from(first))
            ):
                lanes.set(at, abi.FACTORS + key * lanes.row, factor)

    return part_code(draw)


def build_weigh(p: AttentionPrograms, drops: bool) -> bytes:
    def weigh(builder: Any, scratch: Value, height: Value, count: Value, sums: Value) -> None:
        """Turn scores into weights under their new peak. The first block has no ``sums`` yet."""
        lanes, opens = _Lanes(builder, p.dtype), holds(builder, sums, "==", 0)
        with lanes.lines(scratch, count) as line:
            before = builder.select(opens, lanes.apply(p.lowest), lanes.get(line, abi.PEAKS))
            so_far = builder.select(opens, lanes.apply(p.zero), lanes.get(line, abi.TOTALS))
            highest, total = (
                cgutils.alloca_once_value(builder, x) for x in (before, lanes.apply(p.zero))
            )
            with lanes.rows(line, height) as at:
                builder.store(
                    lanes.apply(p.higher, lanes.get(at, abi.SCORES), builder.load(highest)), highest
                )
            peak = builder.load(highest)
            with lanes.rows(line, height) as at:
                value = lanes.apply(p.weight, lanes.get(at, abi.SCORES), peak)
                builder.store(builder.fadd(builder.load(total), value), total)
                lanes.set(at, abi.SCORES, lanes.dropped(value, at, drops))
            fading = lanes.apply(p.weight, before, peak)
            lanes.set(line, abi.PEAKS, peak)
            lanes.set(
                line, abi.TOTALS, builder.fadd(builder.fmul(so_far, fading), builder.load(total))
            )
            lanes.scale_sums(line, sums, fading)

    return part_code(weigh)


def build_normalise(p: AttentionPrograms) -> bytes:
    def normalise(builder: Any, scratch: Value, width: Value, count: Value) -> None:
        lanes = _Lanes(builder, p.dtype)
        with lanes.lines(scratch, count) as line:
            share = lanes.apply(p.reciprocal, lanes.get(line, abi.TOTALS))
            lanes.set(line, abi.TOTALS, share)
            lanes.scale_sums(line, width, share)

    return part_code(normalise)


def build_means(p: AttentionPrograms) -> bytes:
    def means(builder: Any, scratch: Value, width: Value, count: Value) -> None:
        """Of the weights' gradients: the result, which is in the spare block, times its own."""
        lanes = _Lanes(builder, p.dtype)
        with lanes.lines(scratch, count) as line:
            mean = cgutils.alloca_once_value(builder, lanes.apply(p.zero))
            with lanes.rows(line, width) as at:
                terms = lanes.get(at, abi.GRADS), lanes.get(at, abi.SPARE), builder.load(mean)
                builder.store(lanes.apply(p.multiply_add, *terms), mean)
            lanes.set(line, abi.MEANS, builder.load(mean))

    return part_code(means)


def build_differentiate(p: AttentionPrograms, drops: bool) -> bytes:
    def differentiate(builder: Any, scratch: Value, height: Value, count: Value) -> None:
        """Turn scores into weights, and the weights' gradients into those of the scores."""
        lanes = _Lanes(builder, p.dtype)
        with lanes.lines(scratch, count) as line:
            peak, share, mean = (lanes.get(line, x) for x in (abi.PEAKS, abi.TOTALS, abi.MEANS))
            with lanes.rows(line, height) as at:
                value = builder.fmul(lanes.apply(p.weight, lanes.get(at, abi.SCORES), peak), share)
                grad = lanes.dropped(lanes.get(at, abi.SCORE_GRADS), at, drops)
                lanes.set(at, abi.SCORES, lanes.dropped(value, at, drops))
                lanes.set(at, abi.SCORE_GRADS, lanes.apply(p.score_gradient, value, grad, mean))

    return part_code(differentiate)
