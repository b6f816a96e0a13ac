"""What this machine can do at best, measured with loops that do nothing else."""

from __future__ import annotations

import functools
import operator
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from bench.cases import Cost

_TRIES = 7
_SIZES = [1 << bits for bits in range(19, 30)]


@dataclass(frozen=True)
class Limits:
    flops: float  # float32, each second
    bandwidths: dict[int, float]  # bytes read each second, by the size of the working set

    def least_seconds(self, cost: Cost) -> float:
        sizes = [size for size in self.bandwidths if size <= cost.bytes_moved]
        bandwidth = self.bandwidths[max(sizes, default=min(self.bandwidths))]
        return max(cost.flops / self.flops, cost.bytes_moved / bandwidth)


def measure(threads: int) -> Limits:
    from numba import njit

    from kernels_cpu.codegen.vectors import function_of, loader, storer
    from kernels_cpu.matmul.parts import tile_bytes
    from numbagrad.backend.dtypes import float32
    from numbagrad.backend.expr import fma
    from numbagrad.backend.formula import Formula

    lanes = max(tile_bytes() // 4, 32)  # thrice this is twelve registers, to hide an FMA's latency
    step = function_of(Formula.trace(lambda x: fma(x, 0.5, 1.0), [float32]).lower(), lanes)
    add = function_of(Formula.trace(operator.add, [float32, float32]).lower(), 64)
    load, store = loader(float32, lanes), storer(float32, lanes)
    load_line, store_line = loader(float32, 64), storer(float32, 64)

    @njit(nogil=True)
    def multiply(address: int, nbytes: int, repeats: int) -> None:
        x, y, z = load(address), load(address + 256), load(address + 512)
        for _ in range(repeats):
            x, y, z = step(x), step(y), step(z)
        store(address, x)
        store(address + 256, y)
        store(address + 512, z)

    @njit(nogil=True)
    def read(address: int, nbytes: int, repeats: int) -> None:
        total, quarter = load_line(address), nbytes // 1024 * 256
        for _ in range(repeats):
            for at in range(address, address + quarter, 256):  # one stream would not fill the bus
                first = add(load_line(at), load_line(at + quarter))
                second = add(load_line(at + 2 * quarter), load_line(at + 3 * quarter))
                total = add(total, add(first, second))
        store_line(address, total)

    with ThreadPoolExecutor(threads) as pool:
        seconds = functools.partial(_best_seconds, pool, threads)
        repeats = 1 << 23
        flops = 6 * lanes * repeats * threads / seconds(multiply, 4096 * threads, repeats)
        passes = {size: max((1 << 30) // size, 1) for size in _SIZES}
        return Limits(
            flops, {n: n * count / seconds(read, n, count) for n, count in passes.items()}
        )


def _best_seconds(
    pool: ThreadPoolExecutor, threads: int, loop: Callable[..., None], nbytes: int, repeats: int
) -> float:
    parts = [np.ones(nbytes // threads // 4 + 16, np.float32) for _ in range(threads)]

    def run(part: np.ndarray) -> None:
        loop(-(-part.ctypes.data // 64) * 64, part.nbytes - 64, repeats)

    def timed() -> float:
        start = time.perf_counter()
        list(pool.map(run, parts))
        return time.perf_counter() - start

    return min(timed() for _ in range(_TRIES))
