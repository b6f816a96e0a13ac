"""A pool of native threads that share out a kernel's tasks.

There is no barrier. Threads claim tasks one at a time, and the caller waits only for tasks that
were claimed, so a worker that is asleep or has lost its core delays nothing. Locks and threads
come from CPython's own portable layer.
"""

from __future__ import annotations

from typing import Any

from llvmlite import binding, ir
from numba import types

from kernels_cpu.codegen.float_modes import use_standard_modes
from kernels_cpu.codegen.native import (
    WORDS,
    Native,
    address_of,
    c_function,
    call_c,
    call_kernel,
    emitted,
    inlined,
    least,
    object_code,
    skip,
    words_at,
)
from kernels_cpu.runtime import abi
from numbagrad.backend.llvm import call

# An idle worker polls for some hundreds of microseconds, which spans the Python between two ops,
# and offers its core to other threads all along. Then it sleeps.
_POLLS_PER_YIELD = 32
_POLLS_BEFORE_SLEEP = 512 * _POLLS_PER_YIELD

_start_thread = c_function("PyThread_start_new_thread", types.int32)
_new_lock = c_function("PyThread_allocate_lock")
_acquire = c_function("PyThread_acquire_lock", types.int32)
_release = c_function("PyThread_release_lock", types.void)
_malloc = c_function("PyMem_RawMalloc")


@emitted(types.int64)
def _load(builder: Any, words: Any, at: Any) -> Any:
    return builder.load_atomic(builder.gep(words, [at]), "acquire", 8, typ=at.type)


@emitted(types.int64)
def _swap(builder: Any, words: Any, at: Any, value: Any) -> Any:
    return builder.atomic_rmw("xchg", builder.gep(words, [at]), value, "seq_cst")


@emitted(types.int64)
def _fetch_add(builder: Any, words: Any, at: Any, value: Any) -> Any:
    return builder.atomic_rmw("add", builder.gep(words, [at]), value, "seq_cst")


@emitted(types.void)
def _pause(builder: Any) -> None:
    triple = binding.get_process_triple()
    if triple.startswith("x86_64"):
        call(builder, "llvm.x86.sse2.pause", ir.VoidType())
    elif triple.startswith(("aarch64", "arm64")):
        call(builder, "llvm.aarch64.isb", ir.VoidType(), ir.IntType(32)(15))


@inlined
def _wait(pool: Native, polls: int) -> None:
    _pause()
    if polls % _POLLS_PER_YIELD == 0:
        call_c(pool[abi.YIELD])


@inlined
def _claim(pool: Native) -> Native:
    """Whether this thread now owes one task. The job cannot end, or change, until it is done."""
    return _load(pool, abi.UNCLAIMED) > 0 and _fetch_add(pool, abi.UNCLAIMED, -1) > 0


@inlined
def new_scratch() -> Native:
    """Aligned scratch memory, which is never freed; 0 if there is none."""
    return (_malloc(abi.SCRATCH_BYTES + 64) + 63) & -64


def build_worker() -> bytes:
    def work(worker: Native) -> None:
        use_standard_modes()  # a thread starts with those of its parent
        pool, polls = words_at(worker[abi.POOL]), 0
        while True:
            wanted = worker[abi.RANK] < _load(pool, abi.THREAD_LIMIT)
            if wanted and _claim(pool):
                # The caller works from the front. So each thread tends to get the same part of
                # a tensor in one op after another, and finds it in its own cache.
                task = _fetch_add(pool, abi.FROM_BACK, -1)
                job, operands = pool[abi.JOB], pool[abi.OPERANDS]
                call_kernel(pool[abi.FUNCTION], job, operands, task, worker[abi.SCRATCH])
                _fetch_add(pool, abi.FINISHED, 1)
                polls = 0
            elif wanted and polls < _POLLS_BEFORE_SLEEP:
                polls += 1
                _wait(pool, polls)
            else:
                _swap(worker, abi.ASLEEP, 1)
                _acquire(worker[abi.LOCK], 1)
                polls = 0

    return object_code(types.void(WORDS), work, for_c=True, tuned=False)


@inlined
def _worker(pool: Native, rank: int) -> Native:
    return skip(pool, abi.WORKERS + rank * abi.WORKER_WORDS)


@inlined
def start_workers(pool: Native, threads: int) -> None:
    """Needs the GIL. If the system refuses a thread, those that exist do the work."""
    for rank in range(pool[abi.STARTED] + 1, threads):
        worker = _worker(pool, rank)
        worker[abi.POOL], worker[abi.RANK], worker[abi.ASLEEP] = address_of(pool), rank, 0
        worker[abi.LOCK] = _new_lock()
        if worker[abi.SCRATCH] == 0:
            worker[abi.SCRATCH] = new_scratch()
        ready = worker[abi.LOCK] != 0 and worker[abi.SCRATCH] != 0 and _acquire(worker[abi.LOCK], 0)
        if not ready or _start_thread(pool[abi.WORKER_MAIN], worker) == -1:
            pool[abi.THREAD_LIMIT] = rank
            return
        pool[abi.STARTED] = rank


@inlined
def run_in_parallel(
    pool: Native, function: int, job: Native, operands: Native, tasks: int, scratch: int
) -> None:
    """Run every task. The caller must have the pool to itself."""
    pool[abi.FUNCTION], pool[abi.JOB] = function, address_of(job)
    pool[abi.OPERANDS], pool[abi.FROM_BACK], pool[abi.FINISHED] = address_of(operands), tasks - 1, 0
    _swap(pool, abi.UNCLAIMED, tasks)
    for rank in range(1, least(pool[abi.STARTED] + 1, pool[abi.THREAD_LIMIT], tasks)):
        worker = _worker(pool, rank)
        if _load(worker, abi.ASLEEP) and _swap(worker, abi.ASLEEP, 0):
            _release(worker[abi.LOCK])
    own = 0
    while _claim(pool):
        call_kernel(function, job, operands, own, scratch)
        own += 1
    polls = 0
    while _load(pool, abi.FINISHED) < tasks - own:
        polls += 1
        _wait(pool, polls)
