"""Compiling to object code, and the raw memory and C calls that kernels are written with."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.intrinsics import Intrinsic
from kernels_cpu.codegen.machine import WORD as WORD, assemble, begin_function
from kernels_cpu.codegen.target import jit, without_literals
from numbagrad.backend.llvm import call

Native = Any  # a value or function that exists only inside compiled code

WORDS = types.CPointer(types.int64)
TASK = types.void(WORDS, WORDS, types.int64, types.int64)


def helper(function: Callable[..., Any]) -> Native:
    """For the functions that kernels call."""
    return jit(function, forceinline=False)


def inlined(function: Callable[..., Any]) -> Native:
    """A helper that is always inlined."""
    return without_literals(jit(function))


def object_code(
    signature: Any, function: Callable[..., Any], for_c: bool = False, tuned: bool = True
) -> bytes:
    """Compile ``function``: the name of its entry point, a zero byte, and the object file.

    It is for ``call_kernel``, unless ``for_c``. Code that has no hot loop, or whose loops are
    written as they should run, need not be ``tuned``. It is then optimised in a fifth of the time.
    """
    compiled = jit(function, forceinline=for_c).get_compile_result(signature)
    if for_c:
        wrapper = _c_wrapper(compiled)
        return assemble(wrapper.name, [str(wrapper.module), *compiled.library.texts()], tuned)
    return assemble(compiled.fndesc.llvm_func_name, compiled.library.texts(), tuned)


def _c_wrapper(compiled: Any) -> ir.Function:
    context, signature, description = compiled.target_context, compiled.signature, compiled.fndesc
    result, *args = map(context.get_value_type, (signature.return_type, *signature.args))
    builder = begin_function(description.llvm_cfunc_wrapper_name, result, args)
    wrapper = builder.function
    _, value = context.call_internal_no_propagate(builder, description, signature, wrapper.args)
    builder.ret(value)
    return wrapper


def emitted(result: Any) -> Callable[[Callable[..., Any]], Native]:
    """Make an intrinsic from ``emit(builder, *values)``, for arguments of any types.

    ``result`` is its Numba type, or a function from the arguments' types to that. A tuple is
    returned as a list. Integers arrive as int64.
    """

    return lambda emit: Intrinsic(emit, result)


def pointer_to(builder: Any, address: Any, element: Any) -> Any:
    return builder.inttoptr(address, element.as_pointer())


@emitted(WORDS)
def words_at(builder: Any, address: Any) -> Any:
    return pointer_to(builder, address, WORD)


@emitted(types.int64)
def address_of(builder: Any, words: Any) -> Any:
    return builder.ptrtoint(words, WORD)


@emitted(WORDS)
def skip(builder: Any, words: Any, count: Any) -> Any:
    """The words that follow the first ``count``."""
    return builder.gep(words, [count])


@functools.cache
def reader(record: Any) -> Native:
    """``read(words)``, which gives a named tuple class's fields, or a tuple of so many words."""
    if isinstance(record, int):
        kind = types.UniTuple(types.int64, record)
    else:
        kind = types.NamedUniTuple(types.int64, len(record._fields), record)

    @emitted(kind)
    def read(builder: Any, words: Any) -> Any:
        fields = ir.ArrayType(WORD, len(kind))
        return builder.load(builder.bitcast(words, fields.as_pointer()))

    return read


def stack_words(count: int) -> Native:
    """``reserve()``, which gives words on the calling function's stack."""

    @emitted(WORDS)
    def reserve(builder: Any) -> Any:
        return cgutils.alloca_once(builder, WORD, size=count)

    return reserve


@emitted(lambda addresses, strides, count: addresses)
def advance(builder: Any, addresses: Any, strides: Any, count: Any) -> Any:
    """Each of a tuple of addresses, moved by ``count`` of its own stride."""
    pairs = zip(*(cgutils.unpack_tuple(builder, x) for x in (addresses, strides)), strict=True)
    return [builder.add(address, builder.mul(stride, count)) for address, stride in pairs]


@emitted(lambda a, b: types.UniTuple(types.int64, 2))
def divide(builder: Any, a: Any, b: Any) -> Any:
    """``divmod`` for a positive divisor, without Python's care for signs."""
    return [builder.udiv(a, b), builder.urem(a, b)]


@emitted(types.int64)
def ceil_div(builder: Any, a: Any, b: Any) -> Any:
    return builder.udiv(builder.add(a, builder.sub(b, WORD(1))), b)


@emitted(types.int64)
def least(builder: Any, first: Any, *others: Any) -> Any:
    """``min``, which Numba would compile and link as a function of its own."""
    for other in others:
        first = builder.select(builder.icmp_signed("<", other, first), other, first)
    return first


@emitted(types.void)
def keep_small(builder: Any) -> None:
    """Leave the calling function's loops rolled: unrolling them triples the time to compile."""
    builder.function.attributes.add("optsize")


@emitted(types.void)
def copy_bytes(builder: Any, target: Any, source: Any, count: Any) -> None:
    target, source = (pointer_to(builder, x, ir.IntType(8)) for x in (target, source))
    cgutils.raw_memcpy(builder, target, source, count, 1)


@emitted(types.void)
def call_c(builder: Any, address: Any) -> None:
    """Call a C function without arguments."""
    builder.call(pointer_to(builder, address, ir.FunctionType(ir.VoidType(), [])), [])


@emitted(types.void)
def call_kernel(builder: Any, address: Any, *args: Any) -> None:
    """Call compiled code by Numba's convention: slots for the result and an error come first."""
    args = (*(cgutils.alloca_once(builder, WORD) for _ in range(2)), *args)
    signature = ir.FunctionType(ir.IntType(32), [arg.type for arg in args])
    builder.call(pointer_to(builder, address, signature), args)


def c_function(name: str, result: Any = types.int64) -> Native:
    """A function of this process. Addresses pass as int64; a double comes back as its bits."""

    @emitted(types.void if result is types.void else types.int64)
    def invoke(builder: Any, *args: Any) -> Any:
        if result is types.float64:
            return builder.bitcast(call(builder, name, ir.DoubleType(), *args), WORD)
        if result is types.int32:
            return builder.sext(call(builder, name, ir.IntType(32), *args), WORD)
        return call(builder, name, ir.VoidType() if result is types.void else WORD, *args)

    return invoke


@inlined
def locate(
    stack: Native, axes: int, count: int, position: int, bases: Native, found: Native
) -> None:
    """The addresses of ``count`` operands at a flat ``position`` in a stack of axes."""
    for i in range(count):
        found[i] = bases[i]
    for axis in range(axes):
        sizes = skip(stack, axis * (count + 1))
        position, along = divide(position, sizes[0])
        for i in range(count):
            found[i] += along * sizes[1 + i]
