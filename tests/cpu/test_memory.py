"""The buffer pool."""

import numpy as np
import pytest

import numbagrad as ng
from kernels_cpu.memory import BufferPool, _PooledStorage


def address(buffer):
    return np.frombuffer(buffer, np.uint8).ctypes.data


def test_a_dead_tensors_buffer_serves_the_next():
    first = address(ng.empty([100_000])._storage.buffer)
    assert address(ng.empty([99_999])._storage.buffer) == first


def test_a_view_keeps_the_buffer_out_of_the_pool():
    view = ng.ones([100_000])[:5].detach()
    others = [ng.zeros([100_000]) for _ in range(20)]
    assert view.tolist() == [1] * 5
    assert not any(x.any() for x in others)


@pytest.mark.parametrize("size", [8192, 8193, 1_000_001])
def test_buffers_are_aligned_and_waste_little(size):
    buffer = BufferPool(1 << 30).take(size)
    assert address(buffer) % 64 == 0
    assert size <= len(buffer) <= size * 17 / 16


def test_idle_memory_is_bounded():
    pool = BufferPool(installed=8 << 20)
    for size in range(10_000, 2_000_000, 50_000):
        pool.give(pool.take(size))
        held = sum(len(buffer) for buffers in pool._idle.values() for buffer in buffers)
        assert held == pool.idle_bytes <= 1 << 20


def test_more_than_is_installed_is_refused_even_if_the_system_would_promise_it():
    with pytest.raises(MemoryError, match="on the CPU"):
        BufferPool(installed=1 << 20).take(2 << 20)


def test_a_storage_whose_making_was_interrupted_dies_quietly():
    _PooledStorage().__del__()
