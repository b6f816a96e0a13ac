"""Code that is compiled for each formula. It goes straight to LLVM, past Numba's front end."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from kernels_cpu.codegen.machine import assemble, begin_function
from kernels_cpu.codegen.native import TASK, WORD, Native, emitted
from numbagrad.backend.llvm import Value, call

_WORDS, _STATUS = WORD.as_pointer(), ir.IntType(32)
_BODY = "formula_body"


def load_words(builder: Any, words: Value, start: int, count: int) -> list[Value]:
    return [builder.load(builder.gep(words, [WORD(start + at)])) for at in range(count)]


def loop_code(emit: Callable[..., None], pointers: int, numbers: int, tuned: bool = True) -> bytes:
    """As ``object_code``, of a function with small code that ``emit(builder, *args)`` writes.

    It takes so many pointers to words, and then so many numbers.
    """
    builder = begin_function("formula_loop", _STATUS, [_WORDS] * (2 + pointers) + [WORD] * numbers)
    builder.function.attributes.add("optsize")
    emit(builder, *builder.function.args[2:])  # the first two are the slots of `call_kernel`
    builder.ret(_STATUS(0))
    return assemble(builder.function.name, [str(builder.module)], tuned)


@emitted(types.void)
def call_body(builder: Any, words: Value, operands: Value, *numbers: Value) -> None:
    """In a task function, call what ``task_code`` joins to it."""
    call(builder, _BODY, ir.VoidType(), words, operands, *numbers)


def task_code(task: Native, emit: Callable[..., None], numbers: int, tuned: bool = True) -> bytes:
    """As ``object_code``, of a ``helper`` that Numba translates once for all its bodies.

    ``emit(builder, words, operands, *numbers)`` writes the body. It is inlined, since a call by
    address would cost as much as a short row.
    """
    builder = begin_function(_BODY, ir.VoidType(), [_WORDS] * 2 + [WORD] * numbers)
    builder.function.attributes.add("alwaysinline")
    emit(builder, *builder.function.args)
    builder.ret_void()
    compiled = task.get_compile_result(TASK)
    texts = [*compiled.library.texts(), str(builder.module)]
    return assemble(compiled.fndesc.llvm_func_name, texts, tuned)
