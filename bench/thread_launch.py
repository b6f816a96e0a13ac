"""The cost of one small parallel launch: our thread pool against Numba's ``prange``.

Each adds two arrays into a new one, on two threads and two cores: first alone, then beside a busy
process. The mean is shown because a stalled launch is rare but costs a whole time slice.
"""

from __future__ import annotations

import argparse
import contextlib
import multiprocessing
import os
import statistics
import sys
from collections.abc import Iterator
from multiprocessing.synchronize import Event
from typing import Any

import numpy as np

from bench import contest, machine, report, timing
from bench.worker import configure_children, fresh_process

_THREADS = 2
_SIZE = 24 * 1024  # a little over the least that our planner cuts into two tasks
_ROUNDS = 5
_TURN_SECONDS = 0.15
_LAYERS = ("omp", "tbb", "workqueue")

# The statement that a contender's process times, and its names.
_work: tuple[str, dict[str, Any]]


def _prepare_ours(threads: int) -> bool:
    import numbagrad as paddle

    global _work
    paddle.set_device("cpu")
    paddle.set_num_threads(threads)
    _work = "a + b", {name: paddle.ones([_SIZE]) for name in "ab"}
    exec(*_work)
    return True


def _prepare_prange(layer: str) -> bool:
    """Whether this threading layer is available."""
    os.environ["NUMBA_THREADING_LAYER"] = layer
    import numba

    global _work
    try:
        numba.set_num_threads(_THREADS)
    except ValueError:
        return False

    @numba.njit(parallel=True)
    def add(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        out = np.empty_like(a)
        for i in numba.prange(a.size):
            out[i] = a[i] + b[i]
        return out

    _work = "add(a, b)", {"add": add} | {name: np.ones(_SIZE, np.float32) for name in "ab"}
    exec(*_work)
    return True


def _take_turn() -> float:
    samples = timing.take_turn(*_work, _TURN_SECONDS)
    timing.wait_until_idle()
    return statistics.fmean(samples)


def _spin(started: Event) -> None:
    parent = os.getppid()
    started.set()
    while os.getppid() == parent:  # so that it cannot outlive a benchmark that is killed
        sum(range(100_000))


@contextlib.contextmanager
def _busy_process() -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    started = context.Event()
    process = context.Process(target=_spin, args=(started,))
    process.start()
    try:
        started.wait()
        yield
    finally:
        process.terminate()
        process.join()


def main() -> None:
    argparse.ArgumentParser(prog="python -m bench.thread_launch", description=__doc__).parse_args()
    if machine.usable_cores() < _THREADS:
        sys.exit(f"this measurement needs {_THREADS} cores")
    if hasattr(os, "sched_setaffinity"):  # with a spare core, the busy process would not compete
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:_THREADS])
    configure_children(_THREADS)

    contenders: dict[str, tuple[Any, ...]] = {
        "numbagrad, one thread": (_prepare_ours, 1),
        "numbagrad, its pool": (_prepare_ours, _THREADS),
        **{f"prange on {layer}": (_prepare_prange, layer) for layer in _LAYERS},
    }
    with contextlib.ExitStack() as stack:
        processes = {}
        for name, preparation in contenders.items():
            process = stack.enter_context(fresh_process())
            if process.submit(*preparation).result():
                process.submit(timing.wait_until_idle).result()
                processes[name] = process
            else:
                print(f"skipping {name}: not available")

        def turn(name: str) -> float:
            return processes[name].submit(_take_turn).result()

        quiet = contest.in_turns(list(processes), _ROUNDS, turn)
        with _busy_process():
            busy = contest.in_turns(list(processes), _ROUNDS, turn)

    print(f"{f'mean time to add {_SIZE} floats':<32}{'quiet':>12}{'busy':>12}")
    for name in processes:
        means = (report.duration(statistics.fmean(times[name])) for times in (quiet, busy))
        print(f"{name:<32}" + "".join(f"{mean:>12}" for mean in means))


if __name__ == "__main__":
    main()
