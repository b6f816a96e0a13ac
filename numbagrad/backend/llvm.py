"""Writes a lowered formula into a Numba kernel as LLVM instructions, on scalars or on vectors.

Back ends import this only when they compile.
"""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.lowering import Instruction, Program

Value = Any  # an llvmlite value
Parts = Sequence[Value]  # one value, or the real and the imaginary part

_ON_FLOATS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_ON_INTEGERS = {"and": "and_", "or": "or_", "not": "not_"}
_BY_SIGN = {"div": ("udiv", "sdiv"), "shr": ("lshr", "ashr")}
_COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}
_INTRINSICS = ("fma", "sqrt", "fabs", "floor", "ceil", "trunc", "rint")


def scalar_type(dtype: DType) -> Any:
    """The LLVM type of one part of a value. Half types are held as their bits."""
    part = dtypes.real_part(dtype)
    if part is dtypes.float32:
        return ir.FloatType()
    if part is dtypes.float64:
        return ir.DoubleType()
    return ir.IntType(1 if part is dtypes.bool_ else 8 * part.itemsize)


def scalar_constant(value: float, dtype: DType) -> Value:
    return ir.Constant(scalar_type(dtype), value if dtype.kind is Kind.FLOAT else int(value))


def part_count(dtype: DType) -> int:
    return 2 if dtype.kind is Kind.COMPLEX else 1


def call(builder: Any, name: str, result: Any, *args: Value) -> Value:
    """Call an external function or an LLVM intrinsic, declaring it if need be."""
    function = builder.module.globals.get(name)
    if function is None:
        signature = ir.FunctionType(result, [arg.type for arg in args])
        function = ir.Function(builder.module, signature, name)
    return builder.call(function, args)


def either(
    builder: Any,
    condition: Value,
    then: Callable[[], Parts],
    otherwise: Callable[[], Parts],
    likely: bool | None = None,
) -> list[Value]:
    """The values of one of two branches; the other is not run."""
    ends = []
    with builder.if_else(condition, likely) as branches:
        for branch, emit in zip(branches, (then, otherwise), strict=True):
            with branch:
                ends.append((emit(), builder.block))
    merged = [builder.phi(value.type) for value in ends[0][0]]
    for values, block in ends:
        for phi, value in zip(merged, values, strict=True):
            phi.add_incoming(value, block)
    return merged


class Emitter(abc.ABC):
    """Translates programs. No fast-math flag is ever set, so LLVM may not change a result."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    @abc.abstractmethod
    def type_of(self, dtype: DType) -> Any:
        """The LLVM type that holds one part of the values being worked on."""

    @abc.abstractmethod
    def intrinsic(self, name: str, dtype: DType, args: Parts) -> Value:
        """An exactly rounded float operation, by its LLVM name."""

    @abc.abstractmethod
    def library(self, name: str, dtype: DType, needed: Value, default: Value, args: Parts) -> Value:
        """A routine of the maths library where ``needed``, and ``default`` elsewhere."""

    @abc.abstractmethod
    def convert_half(self, value: Value, widen: bool) -> Value:
        """From the bits of a float16 to a float32, or back."""

    def constant(self, value: float, dtype: DType) -> Value:
        return scalar_constant(value, dtype)

    def evaluate(
        self,
        program: Program,
        tensors: Sequence[Parts],
        scalars: Sequence[Parts] = (),
        index: Value = None,
    ) -> list[list[Value]]:
        """The parts of each output."""
        values: list[Value] = []
        for step in program.instructions:
            if step.op in ("tensor", "scalar"):
                operand, part = step.detail
                values.append((tensors if step.op == "tensor" else scalars)[operand][part])
            elif step.op == "index":
                values.append(index)
            elif step.op == "constant":
                values.append(self.constant(step.detail, step.dtype))
            else:
                source = program.instructions[step.args[0]].dtype
                values.append(self._operate(step, source, [values[at] for at in step.args]))
        return [[values[at] for at in parts] for parts in program.results]

    def _operate(self, step: Instruction, source: DType, args: list[Value]) -> Value:
        builder, op, floating = self.builder, step.op, source.kind is Kind.FLOAT
        if op in _COMPARISONS:
            if floating:
                compare = builder.fcmp_unordered if op == "ne" else builder.fcmp_ordered
            else:
                compare = builder.icmp_signed if source.signed else builder.icmp_unsigned
            return compare(_COMPARISONS[op], *args)
        if op in _INTRINSICS:
            return self.intrinsic(op, source, args)
        if op == "library":
            return self.library(step.detail, step.dtype, args[0], args[1], args[2:])
        if op == "convert":
            return self._convert(args[0], source, step.dtype)
        if op == "bitcast":
            return builder.bitcast(args[0], self.type_of(step.dtype))
        if op == "neg":
            subtract = builder.fsub if floating else builder.sub
            return subtract(self.constant(-0.0, source), args[0])
        if floating:
            return getattr(builder, _ON_FLOATS[op])(*args)
        if op in _BY_SIGN:
            return getattr(builder, _BY_SIGN[op][source.signed])(*args)
        return getattr(builder, _ON_INTEGERS.get(op, op))(*args)

    def _convert(self, value: Value, source: DType, target: DType) -> Value:
        if dtypes.float16 in (source, target):
            return self.convert_half(value, widen=source is dtypes.float16)
        if source.kind is Kind.FLOAT and target.kind is Kind.FLOAT:
            name = "fpext" if target is dtypes.float64 else "fptrunc"
        elif source.kind is Kind.FLOAT:
            name = "fptosi"
        elif target.kind is Kind.FLOAT:
            name = "sitofp" if source.signed else "uitofp"
        elif target.itemsize < source.itemsize:
            name = "trunc"
        else:
            name = "sext" if source.signed else "zext"
        return getattr(self.builder, name)(value, self.type_of(target))
