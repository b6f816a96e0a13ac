"""Turns a task function and its job into a ``Kernel``: one built-in call, with no Python frame."""

from __future__ import annotations

import array
import ctypes
import functools
import types
from collections.abc import Iterable, Sequence
from typing import Any

from kernels_cpu.runtime import abi, threads
from kernels_cpu.runtime.batch_abi import BatchPlan
from kernels_cpu.runtime.loader import immortalise, kernel_address
from numbagrad.backend import seam
from numbagrad.backend.device import BoundsError, Call, Kernel
from numbagrad.backend.dtypes import Kind
from numbagrad.backend.seam import Signature

_METH_FASTCALL = 0x80
_SCALAR_KINDS = {
    Kind.INTEGER: abi.INT_SCALAR,
    Kind.FLOAT: abi.FLOAT_SCALAR,
    Kind.COMPLEX: abi.COMPLEX_SCALAR,
}

# Work is counted in bytes moved, or what takes as long. A task of this size lasts a few
# microseconds, which is about what it costs to hand it to another core.
_TASK_WORK = 1 << 17
_TASKS_PER_THREAD = 12


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


@functools.cache
def _built_in(module: str) -> Kernel:
    definition = _MethodDef(b"launch", kernel_address(module, "build"), _METH_FASTCALL, None)
    immortalise(definition)
    signature = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    new_function = signature(("PyCFunction_NewEx", ctypes.pythonapi))
    # Its `self` is the name of the attribute that it reads from each storage.
    launcher: Kernel = new_function(ctypes.addressof(definition), "buffer", None)
    return launcher


class _Plan(bytes):
    """The words that the launcher reads."""

    signature: Signature


def _report(plan: _Plan, *arguments: Any) -> None:
    kernel = types.MethodType(_built_in("runtime.launch_jit"), plan)
    seam.report_launch(plan.signature, kernel, *arguments)


@functools.cache
def _pool_address() -> int:
    """The pool's state also holds the Python objects that the launcher needs."""
    words = abi.BOUNDS_ERROR, abi.WATCHERS, abi.REPORT
    for word, value in zip(words, (BoundsError, seam.watchers, _report), strict=True):
        immortalise(value)
        ctypes.c_int64.from_address(threads.pool_address() + 8 * word).value = id(value)
    return threads.pool_address()


def bind(
    function: int, job: Iterable[int], tasks: int, signature: Signature, lengthy: bool | None = None
) -> Kernel:
    """A kernel that checks its buffers against their layouts, then runs all the tasks.

    A ``lengthy`` one, by default one with several tasks, lets go of the GIL and uses the pool.
    """
    buffers, scalars = signature.buffers, signature.scalars
    lengthy = tasks > 1 if lengthy is None else lengthy
    if len(buffers) + len(scalars) > abi.MAX_OPERANDS:
        count = len(buffers) + len(scalars)
        raise ValueError(f"a kernel takes at most {abi.MAX_OPERANDS} operands, not {count}")
    words = [*abi.Launch(_pool_address(), function, tasks, lengthy, len(buffers), len(scalars))]
    for layout in buffers:
        words += layout.span()
    for dtype in scalars:
        words.append(_SCALAR_KINDS[dtype.kind])
    words += job
    plan = _Plan(array.array("q", words))
    plan.signature = signature
    return types.MethodType(_built_in("runtime.launch_jit"), plan)


@functools.cache
def _batch_launcher() -> Kernel:
    plan = BatchPlan(_pool_address(), kernel_address("runtime.batch_jit", "build_task"), _TASK_WORK)
    return types.MethodType(_built_in("runtime.batch_jit"), array.array("q", plan).tobytes())


def launch_all(calls: list[Call]) -> None:
    """Those whose kernel came straight from ``bind`` share one launch, and so the threads."""
    launcher, batch = _built_in("runtime.launch_jit"), []
    for call in calls:
        if type(call[0]) is types.MethodType and call[0].__func__ is launcher:
            batch.append(call)
        else:
            call[0](*call[1:])
    if batch:
        _batch_launcher()(batch)
    for kernel, *arguments in batch if seam.watchers else ():
        _report(kernel.__self__, *arguments)


def unbind(kernel: Kernel) -> tuple[abi.Launch, Sequence[int]]:
    """The header and the job of what ``bind`` made."""
    assert isinstance(kernel, types.MethodType)
    assert isinstance(kernel.__self__, bytes)
    words, size = array.array("q", kernel.__self__), len(abi.Launch._fields)
    header = abi.Launch(*words[:size])
    return header, words[size + 2 * header.buffers + header.scalars :]


def task_count(work: int) -> int:
    """Into how many tasks this much work is best cut."""
    return max(1, min(work // _TASK_WORK, _TASKS_PER_THREAD * threads.DEFAULT_COUNT))


def stack_words(shape: Sequence[int], strides: Sequence[Sequence[int]]) -> list[int]:
    """For each axis, innermost first: its size, then each operand's stride."""
    return [word for axis in reversed([*zip(shape, *strides, strict=True)]) for word in axis]
