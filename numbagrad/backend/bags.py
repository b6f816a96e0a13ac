"""Products with a bag of a table's rows for each sample, which never gather those rows."""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Callable
from typing import NamedTuple

from numbagrad.backend.dtypes import DType, computed_in
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout
from numbagrad.backend.lowering import Program


class Factor(enum.IntEnum):
    """Of the sum of ``table[rows[n, k], d] * samples[n, d] * weights[n, k]``."""

    TABLE = 0
    SAMPLES = 1
    WEIGHTS = 2


class Bags(NamedTuple):
    """The derivative of that sum by the ``wanted`` factor, from the other two.

    All are contiguous and floating. The weights have the type that the others are computed in. A
    row outside the table is skipped. For the table and the samples, terms are added to zero one by
    one in the row-major order of ``rows``, and rounded once.
    """

    wanted: Factor
    table: Layout  # [H, D]
    rows: Layout  # [N, K] of int64
    weighted: bool = True  # or else the table is wanted, and weights of 1 are left out

    @property
    def factors(self) -> list[Layout]:
        table, rows = self.table, self.rows
        samples = table.dense((rows.shape[0], table.shape[1]))
        return [table, samples, rows.dense(dtype=computed_in(table.dtype))][: 2 + self.weighted]

    @property
    def operands(self) -> list[Layout]:
        """The output, the rows, and the other factors.

        For the table, the rows are replaced by the two results of ``plan_sort``.
        """
        others = self.factors
        output = others.pop(self.wanted)
        return [output, *[self.rows] * (1 + (self.wanted is Factor.TABLE)), *others]


class BagPrograms(NamedTuple):
    zero: Program
    one: Program
    add: Program
    widen: Program
    add_product: Program  # (total, a wide value, an element)
    narrow: Program


@functools.cache
def bag_programs(dtype: DType, lower: Callable[[Formula], Program]) -> BagPrograms:
    wide = computed_in(dtype)
    formulas = (
        Formula.trace(lambda: cast(0, wide), []),
        Formula.trace(lambda: cast(1, wide), []),
        Formula.trace(operator.add, [wide, wide]),
        conversion(dtype, wide),
        Formula.trace(lambda total, x, y: total + x * cast(y, wide), [wide, wide, dtype]),
        conversion(wide, dtype),
    )
    return BagPrograms(*map(lower, formulas))
