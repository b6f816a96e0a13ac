"""A determinant, or its sign and logarithm, from the factors of LU.

The product is kept in float64, as a number of moderate size times a power of ``_BASE``.
"""

from __future__ import annotations

import math
from typing import Any

from llvmlite import ir
from numba import types

from kernels_cpu.codegen.native import Native, emitted, inlined, keep_small, least, pointer_to
from kernels_cpu.codegen.vectors import VectorEmitter
from kernels_cpu.factoring.elements_jit import read_int32
from kernels_cpu.factoring.tasks_jit import by_groups, read_problem
from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType
from numbagrad.backend.formula import Formula
from numbagrad.backend.llvm import Value, call, scalar_type

_BASE, _LOG_BASE, _INFINITY = 2.0**256, 256 * math.log(2), math.inf
_FARTHEST = 8  # more powers than this are out of range for certain
_LOG = Formula.trace(maths.log, [dtypes.float64]).lower()


@emitted(types.float64)
def _log(builder: Any, x: Value) -> Value:
    emitter = VectorEmitter(builder, 1)
    ((result,),) = emitter.evaluate(_LOG, [[emitter.repeat(x)]])
    return builder.extract_element(result, ir.IntType(32)(0))


@emitted(types.float64)
def _with_sign(builder: Any, size: Value, sign: Value) -> Value:
    return call(builder, "llvm.copysign.f64", size.type, size, sign)


@inlined
def _moderated(x: float, powers: int) -> Native:
    while _BASE < _with_sign(x, 1.0) < _INFINITY:
        x, powers = x / _BASE, powers + 1
    while 0 < _with_sign(x, 1.0) < 1 / _BASE:
        x, powers = x * _BASE, powers - 1
    return x, powers


def build_groups(dtype: DType) -> bytes:
    kind = scalar_type(dtype)

    @emitted(types.float64)
    def load(builder: Any, address: Value) -> Value:
        value = builder.load(pointer_to(builder, address, kind), align=1)
        return builder.fpext(value, ir.DoubleType())

    @emitted(types.void)
    def store(builder: Any, address: Value, value: Value) -> None:
        builder.store(builder.fptrunc(value, kind), pointer_to(builder, address, kind), align=1)

    def work(words: Native, found: Native, gaps: Native, count: int, scratch: int) -> None:
        keep_small()
        job = read_problem(words)
        for at in range(count):
            result, lu, pivots = (
                found[0] + at * gaps[0],
                found[1] + at * gaps[1],
                found[2] + at * gaps[2],
            )
            product, powers, swaps = 1.0, 0, 0
            for i in range(job.rows):
                factor, powers = _moderated(load(lu + i * (job.a_row + job.a_column)), powers)
                product, powers = _moderated(product * factor, powers)
                swaps += read_int32(pivots + i * job.pivot_step) != i + 1
            sign, size = (
                (1.0 - 2 * (swaps & 1)) * _with_sign(1.0, product),
                _with_sign(product, 1.0),
            )
            if not size > 0:  # neither a zero nor a nan has a sign
                sign = size
            if job.second:
                store(result, sign)
                store(result + job.second, _log(size) + powers * _LOG_BASE)
            else:
                for _ in range(least(powers if powers > 0 else -powers, _FARTHEST)):
                    size *= _BASE if powers > 0 else 1 / _BASE
                store(result, sign * size)

    return by_groups(dtype, work)
