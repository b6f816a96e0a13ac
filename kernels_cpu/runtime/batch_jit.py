"""The built-in function that runs a list of kernel calls as one launch, and its task function.

It is called as ``launch(plan, [(kernel, storage, offset, ..., scalar, ...), ...])``, with a list
that nobody else can change. No kernel starts unless the operands of all are fit.
"""

from __future__ import annotations

from numba import types

from kernels_cpu.codegen.native import (
    TASK,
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
from kernels_cpu.runtime.batch_abi import BatchPlan, Member
from kernels_cpu.runtime.launch_jit import (
    BUILT_IN,
    bytes_data,
    list_size,
    raise_memory_error,
    read_call,
    run_tasks,
)

_list_item = c_function("PyList_GetItem")
_tuple_size = c_function("PyTuple_Size")
_tuple_item = c_function("PyTuple_GetItem")
_bound_to = c_function("PyMethod_Self")
_malloc = c_function("PyMem_RawMalloc")
_free = c_function("PyMem_RawFree", types.void)

_read_plan, _read_launch, _read_member = reader(BatchPlan), reader(abi.Launch), reader(Member)
_MEMBER_WORDS, _HEADER_WORDS = len(Member._fields), len(abi.Launch._fields)
_MAX_ARGUMENTS = 2 * abi.MAX_OPERANDS
_argument_words, _one_word = stack_words(_MAX_ARGUMENTS), stack_words(1)


def build_task() -> bytes:
    def run_task(count: Native, members: Native, task: int, scratch: int) -> None:
        low, high = 0, count[0]
        while low < high:
            middle = (low + high) >> 1
            if _read_member(skip(members, middle * _MEMBER_WORDS)).end <= task:
                low = middle + 1
            else:
                high = middle
        for at in range(low, count[0]):
            member = _read_member(skip(members, at * _MEMBER_WORDS))
            if member.first > task:
                break
            call_kernel(member.function, member.job, member.operands, task - member.first, scratch)

    return object_code(TASK, run_task, tuned=False)


@inlined
def _enrol(calls: int, count: int, attribute: int, task_bytes: int, members: Native) -> Native:
    """Fill in the members, and their operands after them. The number of tasks, or -1."""
    operands, arguments = skip(members, count * _MEMBER_WORDS), _argument_words()
    tasks, room = 0, 0
    for at in range(count):
        call = _list_item(calls, at)
        plan, given = words_at(bytes_data(_bound_to(_tuple_item(call, 0)))), _tuple_size(call) - 1
        for i in range(least(given, _MAX_ARGUMENTS)):
            arguments[i] = _tuple_item(call, i + 1)
        job = read_call(plan, attribute, arguments, given, operands)
        if job == 0:
            return -1
        launch, spans = _read_launch(plan), skip(plan, _HEADER_WORDS)
        if launch.tasks == 1 and room > 0:
            first = tasks - 1
        else:
            first, room = tasks, task_bytes if launch.tasks == 1 else 0
        for i in range(launch.buffers):
            room -= spans[2 * i + 1] - spans[2 * i]
        tasks, member = first + launch.tasks, skip(members, at * _MEMBER_WORDS)
        member[0], member[1], member[2] = first, tasks, launch.function
        member[3], member[4] = job, address_of(operands)
        operands = skip(operands, launch.buffers + 2 * launch.scalars)
    return tasks


def build() -> bytes:
    def launch_batch(attribute: int, args: Native, given: int) -> Native:
        plan, count = _read_plan(words_at(bytes_data(args[0]))), _one_word()
        count[0] = list_size(args[1])
        memory = _malloc(8 * count[0] * (_MEMBER_WORDS + _MAX_ARGUMENTS))
        if memory == 0:
            return raise_memory_error()
        members, result = words_at(memory), 0
        tasks = _enrol(args[1], count[0], attribute, plan.task_bytes, members)
        if tasks >= 0:
            lengthy = 1 if tasks > 1 else 0
            result = run_tasks(words_at(plan.pool), plan.function, count, members, tasks, lengthy)
        _free(memory)
        return result

    return object_code(BUILT_IN, launch_batch, for_c=True, tuned=False)
