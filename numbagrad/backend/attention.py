"""What a fused attention kernel is asked for, and the arithmetic that all back ends share."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from numbagrad.backend import maths, philox
from numbagrad.backend.dtypes import DType, computed_in, float64, int32, int64
from numbagrad.backend.expr import Expr, bitcast, cast, fma, index, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.lowering import Program

# The scale of the scores; then for dropout, the factor of a kept weight, the draw from which a
# weight is kept, and the generator's key and stream.
SCALARS = (float64, float64, int64, int64, int64)
DRAW_BITS = 16
DRAWS = 8  # from one counter, for as many neighbouring keys


class Attention(NamedTuple):
    """``softmax(scale * query @ key.T + mask) @ value`` for each head.

    The three are ``[batch, length, heads, width]``, with neighbours along the last axis. Each head
    of ``key`` and ``value`` serves an equal run of the query's heads. A query sees the keys up to
    its own position plus ``reach``; if it sees none, its result is 0.

    The mask, the statistics and the gradients have the type that the three are computed in.
    """

    query: Layout
    key: Layout
    value: Layout
    mask: Layout | None  # [batch, heads, queries, keys], with any strides
    reach: int
    drops: bool

    @property
    def inputs(self) -> list[Layout]:
        return [x for x in (self.query, self.key, self.value, self.mask) if x is not None]

    @property
    def output(self) -> Layout:
        return self.query.dense((*self.query.shape[:3], self.value.shape[3]))

    @property
    def statistics(self) -> Layout:
        """For each query, its highest score and the reciprocal of its sum of exponentials."""
        batch, queries, heads, _ = self.query.shape
        return self.query.dense((batch, heads, 2, queries), computed_in(self.query.dtype))

    @property
    def gradients(self) -> list[Layout]:
        return [x.dense(dtype=computed_in(x.dtype)) for x in self.inputs[:3]]


def draws(key: Expr, stream: Expr, counter: Expr) -> list[Expr]:
    """The counter of a weight is ``(head * ceil(keys / DRAWS) + key // DRAWS) * queries + query``.

    ``head`` counts through the whole batch.
    """
    words = philox.random_words(key, counter, stream)
    return [cast(half, int32) for word in words for half in (word & 0xFFFF, word >> DRAW_BITS)]


def _weight(score: Expr, peak: Expr) -> Expr:
    return maths.exp(score - where(peak == -math.inf, 0, peak))


class AttentionPrograms(NamedTuple):
    dtype: DType
    number: Program  # the bits of a float64 scalar -> its value
    zero: Program
    lowest: Program
    add: Program
    multiply: Program
    multiply_add: Program
    higher: Program  # passes over a nan, which then reaches the sum
    hide: Program  # -inf in place of a score whose index is negative
    weight: Program  # (score, peak) -> exp(score - peak)
    reciprocal: Program  # of a sum of weights; 0 if there are none
    factors: Program  # SCALARS and an index -> the dropout factors of DRAWS keys
    score_gradient: Program  # (probability, its gradient, their weighted sum)


@functools.cache
def attention_programs(dtype: DType, lower: Callable[[Formula], Program]) -> AttentionPrograms:
    def program(function: Callable[..., Any], tensors: int, *scalars: DType) -> Program:
        return lower(Formula.trace(function, [dtype] * tensors, scalars))

    def factors(_: Expr, kept: Expr, threshold: Expr, key: Expr, stream: Expr) -> list[Expr]:
        least = cast(threshold, int32)
        return [where(x >= least, cast(kept, dtype), 0) for x in draws(key, stream, index)]

    return AttentionPrograms(
        dtype,
        program(lambda bits: cast(bitcast(bits, float64), dtype), 0, int64),
        program(lambda: cast(0, dtype), 0),
        program(lambda: cast(-math.inf, dtype), 0),
        program(operator.add, 2),
        program(operator.mul, 2),
        program(fma, 3),
        program(lambda x, peak: where(x > peak, x, peak), 2),
        program(lambda score: where(index < 0, -math.inf, score), 1),
        program(_weight, 2),
        program(lambda total: where(total == 0, 0, 1 / total), 1),
        program(factors, 0, *SCALARS),
        program(lambda p, grad, mean: p * (grad - mean), 3),
    )
