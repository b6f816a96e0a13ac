"""The CPU, as the back-end contract sees it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernels_cpu.attention.plan import plan_attention, plan_attention_gradient
from kernels_cpu.factoring.plan import plan_factoring
from kernels_cpu.fourier.plan import plan_fourier
from kernels_cpu.map.plan import plan_map
from kernels_cpu.matmul.packed import plan_packed_matmul
from kernels_cpu.matmul.plan import plan_matmul
from kernels_cpu.matmul.steps import plan_steps
from kernels_cpu.order.keys import plan_scan, plan_sort
from kernels_cpu.order.lines import plan_order, plan_running
from kernels_cpu.order.search import plan_nonzero, plan_search
from kernels_cpu.reduce.plan import plan_pass
from kernels_cpu.resampling.plan import plan_peaks, plan_resampling
from kernels_cpu.rows.along import plan_along
from kernels_cpu.rows.bags import plan_bags
from kernels_cpu.rows.plan import plan_direct_scatter, plan_gather, plan_scatter
from kernels_cpu.rows.row_map import plan_row_map
from kernels_cpu.runtime import abi, memory, processor, threads
from kernels_cpu.runtime.launch import launch_all
from kernels_cpu.sampling.plan import plan_sampling
from kernels_cpu.sweep.plan import plan_sweep
from kernels_cpu.windows.plan import plan_convolution, plan_max_pool, plan_max_pool_grad
from numbagrad.backend.arrays import array_at
from numbagrad.backend.device import Device, Kernel, Storage
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, byte_strides
from numbagrad.backend.reducers import Reducer
from numbagrad.backend.staging import plan_passes

_ARITHMETIC = re.compile("sse4|avx|fma|f16c|neon|sve|fullfp16|bf16")


class CpuDevice(Device):
    """A storage's buffer is any object with Python's buffer protocol."""

    in_host_memory = True
    max_threads = abi.MAX_THREADS
    get_num_threads = staticmethod(threads.get_count)
    set_num_threads = staticmethod(threads.set_count)
    suggest_num_threads = staticmethod(threads.suggest_count)

    allocate = staticmethod(memory.allocate)
    launch_all = staticmethod(launch_all)
    plan_row_map = staticmethod(plan_row_map)
    plan_map = staticmethod(plan_map)
    plan_matmul = staticmethod(plan_matmul)
    plan_packed_matmul = staticmethod(plan_packed_matmul)
    plan_steps = staticmethod(plan_steps)
    plan_gather = staticmethod(plan_gather)
    plan_scatter = staticmethod(plan_scatter)
    plan_direct_scatter = staticmethod(plan_direct_scatter)
    plan_along = staticmethod(plan_along)
    plan_nonzero = staticmethod(plan_nonzero)
    plan_search = staticmethod(plan_search)
    plan_bags = staticmethod(plan_bags)
    plan_sort = staticmethod(plan_sort)
    plan_scan = staticmethod(plan_scan)
    plan_order = staticmethod(plan_order)
    plan_running = staticmethod(plan_running)
    plan_attention = staticmethod(plan_attention)
    plan_attention_gradient = staticmethod(plan_attention_gradient)
    plan_convolution = staticmethod(plan_convolution)
    plan_max_pool = staticmethod(plan_max_pool)
    plan_max_pool_grad = staticmethod(plan_max_pool_grad)
    plan_resampling = staticmethod(plan_resampling)
    plan_peaks = staticmethod(plan_peaks)
    plan_sampling = staticmethod(plan_sampling)
    plan_fourier = staticmethod(plan_fourier)
    plan_factoring = staticmethod(plan_factoring)
    plan_sweep = staticmethod(plan_sweep)

    def describe(self) -> dict[str, str]:
        features = sorted(filter(_ARITHMETIC.match, processor.cpu_features()))
        return {
            "processor": processor.cpu_name(),
            "features": " ".join(features) or "none beyond the baseline",
            "threads": str(threads.get_count()),
            "memory": f"{memory.pool.installed / 2**30:.1f} GiB",
        }

    def upload(self, array: NDArray[Any]) -> Storage:
        storage = memory.allocate(array.nbytes)
        np.ndarray(array.shape, array.dtype, storage.buffer)[...] = array
        return storage

    def address(self, storage: Storage) -> int:
        return np.frombuffer(storage.buffer, np.uint8).ctypes.data

    def adopt(self, address: int, nbytes: int, owner: object) -> Storage:
        storage = Storage()
        storage.buffer = array_at(address, (nbytes,), (1,), np.dtype(np.uint8), owner).data
        storage.version = 0
        return storage

    def array_view(self, storage: Storage, offset: int, layout: Layout, writable: bool) -> Any:
        start, strides = self.address(storage) + offset, byte_strides(layout)
        return array_at(start, layout.shape, strides, layout.dtype.numpy, storage, writable)

    def download(self, storage: Storage, offset: int, array: NDArray[Any]) -> None:
        array[...] = np.ndarray(array.shape, array.dtype, storage.buffer, offset)

    def read_bytes(self, storage: Storage, nbytes: int) -> bytes:
        return bytes(storage.buffer[:nbytes])

    def plan_reduce(
        self,
        formula: Formula,
        reducer: Reducer,
        output: Layout,
        inputs: Sequence[Layout],
        axes: Sequence[int],
    ) -> Kernel:
        return plan_passes(plan_pass, formula, reducer, output, inputs, axes)


def open_device(index: int | None) -> Device:
    """The entry point by which numbagrad loads this back end."""
    return CpuDevice("cpu")
