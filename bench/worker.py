"""A long-lived process for each library, so that no two share a heap or a thread pool."""

from __future__ import annotations

import multiprocessing
import os
import statistics
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, Self, TypeVar

from bench import libraries, timing
from bench.agreement import Results
from bench.cases import Timed, Work

T = TypeVar("T")

_THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def configure_children(threads: int) -> None:
    """Size every pool of the processes that start from now on."""
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
    # Intel's OpenMP spins for 200 ms before it sleeps. 20 ms still spans the gap between two ops.
    os.environ.setdefault("KMP_BLOCKTIME", "20")
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"


def in_fresh_process(function: Callable[..., T], *args: Any) -> T:
    with fresh_process() as process:
        return process.submit(function, *args).result()


def fresh_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


class Worker:
    """The handle of one library's process. Whenever that answers, its threads are asleep."""

    def __init__(self, name: str, device: str, threads: int) -> None:
        self.name = name
        self._process = fresh_process()
        try:
            self.about = self._process.submit(_load, name, device, threads).result()
        except BaseException:
            self._process.shutdown()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.shutdown()

    def prepare(self, case: Timed) -> Future[Results]:
        """Make this the current case, and run it once."""
        return self._process.submit(_prepare, case)

    def take_turn(self, seconds: float) -> float:
        """The median time of the current case."""
        return self._process.submit(_take_turn, seconds).result()


# What follows runs in the worker's process.
_library: libraries.Library
_work: Work


def _load(name: str, device: str, threads: int) -> dict[str, str]:
    global _library
    _library = libraries.load(name, device, threads)
    timing.wait_until_idle()
    return _library.about


def _prepare(case: Timed) -> Results:
    global _work
    _work = case.prepare(_library)
    timing.wait_until_idle()
    return _work.results


def _take_turn(seconds: float) -> float:
    samples = timing.take_turn(_work.statement, _work.names(), seconds, _library.synchronize)
    timing.wait_until_idle()
    return statistics.median(samples)
