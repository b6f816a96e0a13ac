"""Intrinsics from functions that write LLVM, and the arithmetic by which threads find elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import cuda
from numba.cuda import types
from numba.cuda.extending import intrinsic

from kernels_cuda.codegen.geometry import BLOCK
from numbagrad.backend.llvm import Value

Native = Any  # a value in device code, or a function that only device code can call

WORD = ir.IntType(64)

kernel = cuda.jit(launch_bounds=BLOCK)
device_function = cuda.jit(device=True, forceinline=True)


def emitted(result: Any) -> Callable[[Callable[..., Any]], Native]:
    """Make an intrinsic from ``emit(builder, *values)``, for arguments of any types.

    ``result`` is its Numba type, or a function from the arguments' types to that. Tuples arrive
    and are returned as lists, and integers arrive as int64.
    """

    def decorate(emit: Callable[..., Any]) -> Native:
        def define(typing_context: Any, *args: Any) -> Any:
            kinds = [types.int64 if isinstance(arg, types.Integer) else arg for arg in args]
            returned = result if isinstance(result, types.Type) else result(*kinds)
            together = types.StarArgTuple.from_types(kinds)

            def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
                value = emit(builder, *_unpacked(builder, together, packed[0]))
                if returned is types.void:
                    return context.get_dummy_value()
                return _packed(context, builder, returned, value)

            return returned(together), generate

        define.__name__ = emit.__name__
        return intrinsic(define)

    return decorate


def _unpacked(builder: Any, kind: Any, value: Value) -> Any:
    if not isinstance(kind, types.BaseTuple):
        return value
    return [_unpacked(builder, x, builder.extract_value(value, i)) for i, x in enumerate(kind)]


def _packed(context: Any, builder: Any, kind: Any, value: Any) -> Value:
    if not isinstance(kind, types.BaseTuple):
        return value
    items = [_packed(context, builder, x, item) for x, item in zip(kind, value, strict=True)]
    return context.make_tuple(builder, kind, items)


def assembly(
    builder: Any, text: str, constraints: str, result: Any, *args: Value, pure: bool = False
) -> Value:
    """One PTX instruction. Unless it is ``pure``, it is neither moved nor dropped."""
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.asm(signature, text, constraints + ",~{memory}" * (not pure), args, not pure)


def words(count: int) -> Any:
    """The type of a tuple of addresses or strides."""
    return types.UniTuple(types.int64, count)


def record_type(record: Any) -> Any:
    """The type of a named tuple of integers."""
    return types.NamedUniTuple(types.int64, len(record._fields), record)


def axes_type(rank: int, coordinates: int) -> Any:
    """The type of what ``geometry.axis_words`` gives."""
    return types.UniTuple(words(3 + coordinates), rank)


@emitted(lambda starts, axes, number: words(len(axes[0]) - 3))
def locate(builder: Any, starts: list[Value], axes: list[list[Value]], number: Value) -> Any:
    """The coordinates of a piece of work. Those beyond ``starts`` count from 0."""
    places = starts + [WORD(0)] * (len(axes[0]) - 3 - len(starts))
    for axis in axes:
        size, multiplier, shift, *strides = axis
        digit = number
        if axis is not axes[-1]:
            factors = builder.add(number, number), multiplier
            high = assembly(builder, "mul.hi.u64 $0, $1, $2;", "=l,l,l", WORD, *factors, pure=True)
            number = builder.lshr(high, shift)
            digit = builder.sub(digit, builder.mul(number, size))
        places = _advanced(builder, places, strides, digit)
    return places


def _advanced(builder: Any, places: list[Value], strides: list[Value], count: Value) -> Any:
    return [builder.add(x, builder.mul(s, count)) for x, s in zip(places, strides, strict=True)]


# advance(places, strides, count) moves each place by so many of its strides.
advance = emitted(lambda places, strides, count: places)(_advanced)
