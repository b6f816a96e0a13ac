"""A product with very few rows, which reads the large matrix once, where it lies."""

from __future__ import annotations

from typing import Any, Literal

from numba.core import cgutils

from kernels_cpu.codegen.addresses import emit_prefetch, moved
from kernels_cpu.codegen.elements import Elements
from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    ceil_div,
    divide,
    keep_small,
    least,
    locate,
    object_code,
    reader,
    skip,
    stack_words,
)
from kernels_cpu.codegen.parts import call_part, holds, part_code
from kernels_cpu.codegen.ragged import each, each_run
from kernels_cpu.matmul.abi import DEPTH_BLOCK, LINE, THIN_A_ROW, THIN_SPAN_BYTES, ThinJob
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

_read_job, _JOB_WORDS = reader(ThinJob), len(ThinJob._fields)
_two_words = stack_words(2)

_TOTALS, _ROWS_OF_A = THIN_SPAN_BYTES, 2 * THIN_SPAN_BYTES  # in scratch, after the running sums
_STREAMS = 8  # rows of B that are read side by side
_AHEAD = 512  # bytes to prefetch along a stream
_SKEW = 320  # bytes, so that at a power-of-two stride a prefetch evicts no line that is in use


class _Block:
    """Emits one block of the depth, into ``rows`` rows of running sums."""

    def __init__(self, elements: Elements, rows: int, scratch: Value, row_bytes: Value) -> None:
        self.elements, self.builder, self.wide = elements, elements.builder, elements.wide
        self.rows, self.scratch, self.row_bytes = range(rows), scratch, row_bytes
        self.zero = elements.constant(0, self.wide)

    def sums_at(self, row: int, column: Value) -> Value:
        return moved(
            self.builder, self.scratch, (row, self.row_bytes), (column, self.wide.itemsize)
        )

    def a_at(self, row: int, k: Value) -> Value:
        start = _ROWS_OF_A + row * THIN_A_ROW
        return moved(self.builder, self.scratch, (1, start), (k, self.wide.itemsize))

    def add(self, total: Value, x: Value, y: Value) -> None:
        operands = [x, y, self.builder.load(total)]
        self.builder.store(self.elements.intrinsic("fma", self.wide, operands), total)

    def add_to_each(self, totals: list[Value], k: Value, values: Value) -> None:
        for row, total in enumerate(totals):
            self.add(total, self.elements.read(self.a_at(row, k), self.wide, repeat=True), values)

    def keep(self, totals: list[Value], column: Value) -> None:
        for row, total in enumerate(totals):
            self.elements.write(self.sums_at(row, column), self.wide, self.builder.load(total))

    def by_streams(self, b: Value, down: Value, depth: Value, columns: Value) -> None:
        """For a B whose neighbours lie along its rows."""
        builder, elements = self.builder, self.elements
        with each_run(builder, depth, WORD(_STREAMS)) as (first, stop):

            def visit(j: Value, mask: Value) -> None:
                begins = holds(builder, first, "==", 0)
                so_far = (elements.read(self.sums_at(row, j), self.wide) for row in self.rows)
                totals = [
                    cgutils.alloca_once_value(builder, builder.select(begins, self.zero, x))
                    for x in so_far
                ]
                with each(builder, first, stop) as k:
                    address = moved(builder, b, (k, down), (j, elements.size))
                    for line in range(0, elements.lanes * elements.size, LINE):
                        emit_prefetch(builder, builder.add(address, WORD(_AHEAD + line)))
                    values = elements.widened(elements.read(address, elements.stored, mask))
                    self.add_to_each(totals, k, values)
                self.keep(totals, j)

            elements.each_vector(WORD(0), columns, visit)

    def by_squares(self, b: tuple[Value, Value], depth: Value, columns: Value, a: Any) -> None:
        """For two vectors of columns that lie along the depth. ``a`` is None, or their own rows.

        The last square is padded with products of -0, which change no sum.
        """
        builder, elements, lanes = self.builder, self.elements, self.elements.lanes
        minus_zero, length = builder.fneg(self.zero), lanes * elements.per_word
        for row in self.rows if a is None else ():
            for at in range(0, length, lanes):
                padding = self.a_at(row, builder.add(depth, WORD(at)))
                elements.write(padding, self.wide, minus_zero)

        def square(start: Value, stride: Value, j: int, k: Value) -> list[Value]:
            corner = moved(builder, start, (j, stride), (k, elements.size))
            room = builder.sub(columns, WORD(j)), builder.sub(depth, k)
            words = elements.square(
                corner, stride, *room, moved(builder, WORD(_SKEW), (2 * lanes, stride))
            )
            return [x for word in words for x in elements.in_word(word)]

        halves = {
            j: [cgutils.alloca_once_value(builder, self.zero) for _ in self.rows]
            for j in (0, lanes)
        }
        with each(builder, WORD(0), depth, length) as k:
            for j, totals in halves.items():
                with builder.if_then(holds(builder, columns, ">", j)):
                    own = a and square(a[0], a[1], j, k)
                    for step, values in enumerate(square(*b, j, k)):
                        at = builder.add(k, WORD(step))
                        if own:
                            exists = holds(builder, at, "<", depth)
                            self.add(
                                totals[0], builder.select(exists, own[step], minus_zero), values
                            )
                        else:
                            self.add_to_each(totals, at, values)
        for j, totals in halves.items():
            self.keep(totals, WORD(j))

    def carry(self, columns: Value, adds: Value) -> None:
        """From the running sums to the totals."""
        builder, elements, adds = self.builder, self.elements, holds(self.builder, adds, "!=", 0)
        with each(builder, WORD(0), columns, elements.lanes) as j:
            for row in self.rows:
                place = builder.add(self.sums_at(row, j), WORD(_TOTALS))
                sums, totals = (elements.read(x, self.wide) for x in (self.sums_at(row, j), place))
                elements.write(
                    place, self.wide, builder.select(adds, builder.fadd(sums, totals), sums)
                )


def build_sums(
    dtype: DType, rows: int, lanes: int, method: Literal["streams", "squares", "dots"]
) -> bytes:
    def accumulate(
        builder: Any,
        scratch: Value,
        row_bytes: Value,
        a: Value,
        a_column: Value,
        b: Value,
        b_depth: Value,
        b_column: Value,
        depth: Value,
        columns: Value,
        adds: Value,
    ) -> None:
        elements = Elements(builder, dtype, 2 * lanes if method == "streams" else lanes)
        block = _Block(elements, rows, scratch, row_bytes)
        if method == "streams":
            block.by_streams(b, b_depth, depth, columns)
        else:
            block.by_squares(
                (b, b_column), depth, columns, (a, a_column) if method == "dots" else None
            )
        block.carry(columns, adds)

    return part_code(accumulate)


def build() -> bytes:
    def multiply(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, matrices = _read_job(words), _two_words()
        batch_block, column_block = divide(task, ceil_div(job.columns, job.task_columns))
        first, start = batch_block * job.task_batches, column_block * job.task_columns
        stop = least(start + job.task_columns, job.columns)
        totals = (scratch + _TOTALS, job.span * job.word, job.word)
        for batch in range(first, least(first + job.task_batches, job.batches)):
            locate(skip(words, _JOB_WORDS), job.axes, 2, batch, skip(operands, 1), matrices)
            for left in range(start, stop, job.span):
                columns = least(job.span, stop - left)
                if job.has_bias:
                    bias = (operands[3] + left * job.bias_column, job.bias_row, job.bias_column)
                    call_part(job.widen, totals, bias, job.rows, columns)
                for k in range(0, job.depth, DEPTH_BLOCK):
                    depth = least(DEPTH_BLOCK, job.depth - k)
                    a = matrices[job.thin] + k * job.a_depth + left * job.a_column
                    b = matrices[1 - job.thin] + k * job.b_depth + left * job.b_column
                    if not job.a_column:
                        rows = (scratch + _ROWS_OF_A, THIN_A_ROW, job.word)
                        call_part(job.widen, rows, a, job.a_row, job.a_depth, job.rows, depth)
                    factors = (a, job.a_column, b, job.b_depth, job.b_column)
                    call_part(
                        job.accumulate,
                        scratch,
                        totals[1],
                        factors,
                        depth,
                        columns,
                        k + job.has_bias,
                    )
                c = operands[0] + batch * job.c_batch + left * job.c_column
                call_part(job.narrow, c, job.c_row, job.c_column, totals, job.rows, columns)

    return object_code(TASK, multiply, tuned=False)
