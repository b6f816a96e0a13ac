"""Finds time and memory that grow faster than the job.

Each family of ops runs forward and backward on one thread, then at ten times each size in turn,
then ten times as often in one graph, and last on shapes that keep changing.
"""

from __future__ import annotations

import gc
import math
import time
import tracemalloc
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numbagrad as paddle
from kernels_cpu.runtime.memory import pool
from numbagrad.backend import memo

FACTOR = 10
CALLS = 10  # in the shorter graph
# How much faster than the job a cost may grow. Time jumps where the data leave a cache.
TIME_SLACK, MEMORY_SLACK = 3.0, 1.5
# What changing shapes may leave behind: a few times one call's peak, and each shape's small plans.
SHAPES, KEPT_PEAKS, KEPT_FOR_EACH_SHAPE = 20, 3, 128 << 10

Sizes = dict[str, int]


class Family(NamedTuple):
    """``op(sizes, *operands)``, on operands whose shapes are spelled with a letter for each size.

    A digit is a fixed size. The job is the elements read and written, and any that the method must
    keep in between. ``work`` counts the arithmetic, where that is more.
    """

    name: str
    operands: str
    sizes: Sizes
    op: Callable[..., Any]
    work: Callable[[Any], float] | None = None
    between: Callable[[Any], int] = lambda sizes: 0


class Cost(NamedTuple):
    seconds: float
    peak: int  # bytes, above the operands'
    work: float
    elements: int


class Finding(NamedTuple):
    """For each of time and memory, its growth over the job's; 1 is in proportion."""

    along: str
    time: float
    memory: float

    @property
    def is_fault(self) -> bool:
        return self.time > TIME_SLACK or self.memory > MEMORY_SLACK


def _prepare(family: Family, sizes: Sizes, calls: int = 1) -> Callable[[], int]:
    """One forward and backward pass, which gives the number of elements in its job."""
    shapes = [[sizes.get(x) or int(x) for x in each] for each in family.operands.split()]
    operands = [paddle.nn.Parameter(paddle.rand(shape)) for shape in shapes]
    named = SimpleNamespace(**sizes)

    def run() -> int:
        results = [family.op(named, *operands) for _ in range(calls)]
        total = sum((y.sum() for y in results[1:]), results[0].sum())
        if not total.stop_gradient:
            total.backward()
        for x in operands:
            x.clear_gradient(False)
        return calls * (sum(map(math.prod, [*shapes, results[0].shape])) + family.between(named))

    return run


def _traced(work: Callable[[], object]) -> tuple[int, int]:
    """The bytes that ``work`` leaves behind, and its peak."""
    gc.collect()
    pool.clear()
    tracemalloc.start()
    try:
        work()
        gc.collect()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def measure(family: Family, sizes: Sizes, calls: int = 1) -> Cost:
    run = _prepare(family, sizes, calls)
    elements, times = run(), []
    for _ in range(3):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    work = calls * family.work(SimpleNamespace(**sizes)) if family.work else elements
    return Cost(min(times), _traced(run)[1], work, elements)


def findings(family: Family) -> Iterator[Finding]:
    """Along each size, and then in the number of calls."""

    def compared(along: str, small: Cost, large: Cost) -> Finding:
        elements = large.elements / small.elements
        slower = large.seconds / small.seconds / max(large.work / small.work, elements)
        return Finding(along, slower, large.peak / small.peak / elements)

    usual = measure(family, family.sizes)
    for axis, size in family.sizes.items():
        yield compared(axis, usual, measure(family, {**family.sizes, axis: FACTOR * size}))
    yield compared("calls", *(measure(family, family.sizes, n) for n in (CALLS, FACTOR * CALLS)))


def kept_share(family: Family) -> float:
    """What stays behind while the first size keeps growing, over what may."""
    axis, size = next(iter(family.sizes.items()))
    series = [{**family.sizes, axis: size + step} for step in range(1, SHAPES + 1)]

    def run_all(chosen: list[Sizes]) -> None:
        for sizes in chosen:
            _prepare(family, sizes)()

    run_all(series)  # compiles
    memo.forget_all()
    _, peak = _traced(lambda: run_all(series[-1:]))
    memo.forget_all()
    kept, _ = _traced(lambda: run_all(series))
    return kept / (KEPT_PEAKS * peak + SHAPES * KEPT_FOR_EACH_SHAPE)


def report(families: list[Family]) -> int:
    """Prints a row for each family, and gives the number of faults, which are in bold."""
    paddle.set_num_threads(1)
    print("| Family | Growth of time / memory, over the job's | Share of allowed memory kept |")
    print("|---" * 3 + "|")
    faults = 0
    for family in families:
        cells = {f"{x.along} {x.time:.1f} / {x.memory:.1f}": x.is_fault for x in findings(family)}
        kept = kept_share(family)
        cells[f"{kept:.2f}"] = kept > 1
        faults += sum(cells.values())
        *growths, last = [f"**{text}**" if is_fault else text for text, is_fault in cells.items()]
        print(f"| {family.name} | {', '.join(growths)} | {last} |", flush=True)
    return faults
