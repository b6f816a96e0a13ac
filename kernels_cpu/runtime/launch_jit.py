"""The one built-in function through which Python calls every kernel.

It is called as ``launch(plan, storage, offset, ..., scalar, ...)``. No kernel starts unless each
operand lies wholly inside its storage. While the seam is watched, each launch is reported to it.
"""

from __future__ import annotations

from numba import types

from kernels_cpu.codegen.float_modes import restore_modes, use_standard_modes
from kernels_cpu.codegen.native import (
    WORDS,
    Native,
    address_of,
    c_function,
    call_kernel,
    inlined,
    least,
    object_code,
    reader,
    skip,
    stack_words,
    words_at,
)
from kernels_cpu.runtime import abi
from kernels_cpu.runtime.threads_jit import new_scratch, run_in_parallel, start_workers

BUILT_IN = types.int64(types.int64, WORDS, types.int64)

bytes_data = c_function("PyBytes_AsString")
list_size = c_function("PyList_Size")
_call = c_function("PyObject_Vectorcall")
_get_attribute = c_function("PyObject_GetAttr")
_get_buffer = c_function("PyObject_GetBuffer", types.int32)
_release_buffer = c_function("PyBuffer_Release", types.void)
_decref = c_function("Py_DecRef", types.void)
_as_int = c_function("PyLong_AsLongLong")
_as_float = c_function("PyFloat_AsDouble", types.float64)
_as_real = c_function("PyComplex_RealAsDouble", types.float64)
_as_imaginary = c_function("PyComplex_ImagAsDouble", types.float64)
_from_int = c_function("PyLong_FromLongLong")
_error_is_set = c_function("PyErr_Occurred")
_raise = c_function("PyErr_SetNone", types.void)
_raise_type_error = c_function("PyErr_BadArgument", types.int32)
raise_memory_error = c_function("PyErr_NoMemory")
_release_gil = c_function("PyEval_SaveThread")
_take_gil = c_function("PyEval_RestoreThread", types.void)

_read_launch = reader(abi.Launch)
_HEADER_WORDS = len(abi.Launch._fields)
_operand_words = stack_words(2 * abi.MAX_OPERANDS)
_py_buffer = stack_words(16)
_BUFFER_DATA, _BUFFER_LENGTH = 0, 2


@inlined
def _read_operands(plan: Native, attribute: int, args: Native, operands: Native) -> bool:
    """False, with a Python error set, if an argument is unfit."""
    launch, spans, view = _read_launch(plan), skip(plan, _HEADER_WORDS), _py_buffer()
    for i in range(launch.buffers):
        buffer = _get_attribute(args[2 * i], attribute)
        if buffer == 0:
            return False
        failed = _get_buffer(buffer, view, 0)
        _decref(buffer)  # the storage still holds it
        if failed:
            return False
        offset, length = _as_int(args[2 * i + 1]), view[_BUFFER_LENGTH]
        operands[i] = view[_BUFFER_DATA] + offset
        _release_buffer(view)
        if offset < -spans[2 * i] or offset > length - spans[2 * i + 1]:
            _raise(words_at(launch.pool)[abi.BOUNDS_ERROR])
            return False
    for i in range(launch.scalars):
        kind, value = spans[2 * launch.buffers + i], args[2 * launch.buffers + i]
        slot = launch.buffers + 2 * i
        if kind == abi.FLOAT_SCALAR:
            operands[slot] = _as_float(value)
        elif kind == abi.INT_SCALAR:
            operands[slot] = _as_int(value)
        else:
            operands[slot], operands[slot + 1] = _as_real(value), _as_imaginary(value)
        if _error_is_set():
            return False
    return True


@inlined
def read_call(plan: Native, attribute: int, args: Native, count: int, operands: Native) -> Native:
    """The address of the plan's job; or 0, with a Python error set, if the arguments are unfit."""
    launch = _read_launch(plan)
    if count != 2 * launch.buffers + launch.scalars:
        _raise_type_error()
        return 0
    if not _read_operands(plan, attribute, args, operands):
        return 0
    return address_of(skip(plan, _HEADER_WORDS + 2 * launch.buffers + launch.scalars))


@inlined
def run_tasks(
    pool: Native, function: int, job: Native, operands: Native, tasks: int, lengthy: int
) -> Native:
    """What the built-in function returns."""
    # The GIL guards the list of spare scratch, and the pool's BUSY word.
    scratch = pool[abi.SPARE_SCRATCH]
    if scratch:
        pool[abi.SPARE_SCRATCH] = words_at(scratch)[0]
    else:
        scratch = new_scratch()
        if scratch == 0:
            return raise_memory_error()
    # While one Python thread has the pool, others work alone.
    threads = least(tasks, pool[abi.THREAD_LIMIT])
    parallel = lengthy and threads > 1 and not pool[abi.BUSY]
    if parallel:
        pool[abi.BUSY] = 1
        start_workers(pool, threads)

    thread_state = _release_gil() if lengthy else 0
    modes = use_standard_modes()
    if parallel:
        run_in_parallel(pool, function, job, operands, tasks, scratch)
    else:
        for task in range(tasks):
            call_kernel(function, job, operands, task, scratch)
    restore_modes(modes)
    if lengthy:
        _take_gil(thread_state)

    if parallel:
        pool[abi.BUSY] = 0
    words_at(scratch)[0], pool[abi.SPARE_SCRATCH] = pool[abi.SPARE_SCRATCH], scratch
    return _from_int(0)


def build() -> bytes:
    def launch_kernel(attribute: int, args: Native, count: int) -> Native:
        plan, operands = words_at(bytes_data(args[0])), _operand_words()
        job = read_call(plan, attribute, skip(args, 1), count - 1, operands)
        if job == 0:
            return 0
        pool, function, tasks, lengthy, _, _ = _read_launch(plan)
        state = words_at(pool)
        result = run_tasks(state, function, words_at(job), operands, tasks, lengthy)
        if result and list_size(state[abi.WATCHERS]):
            _decref(result)
            return _call(state[abi.REPORT], address_of(args), count, 0)
        return result

    return object_code(BUILT_IN, launch_kernel, for_c=True, tuned=False)
