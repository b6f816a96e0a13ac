"""The buffer pool."""

import gc
import sys
import tracemalloc

import numpy as np
import pytest

import numbagrad as ng
from kernels_cpu.runtime import memory
from kernels_cpu.runtime.memory import BufferPool


def address(buffer):
    return np.frombuffer(buffer, np.uint8).ctypes.data


def test_a_dead_tensors_buffer_serves_the_next():
    memory.pool.clear()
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


def kept_and_peak(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def test_idle_memory_is_bounded_as_soon_as_it_is_given_back():
    pool = BufferPool(installed=8 << 20)
    kept, peak = kept_and_peak(
        lambda: [pool.take(size) for size in range(10_000, 2_000_000, 50_000)]
    )
    assert peak > 30 << 20
    assert kept < 1.1 * (1 << 20)


@pytest.mark.parametrize("order", ["growing", "shrinking", "shuffled"])
def test_changing_sizes_take_a_few_times_what_is_in_use(order, rng):
    pool, sizes = BufferPool(1 << 40), list(range(16 << 10, 1 << 20, 8 << 10))
    sizes = {"growing": sizes, "shrinking": sizes[::-1], "shuffled": rng.permutation(sizes)}[order]

    def work():
        held = [None] * 16
        for size in sizes:
            for at in range(16):
                held[at] = pool.take(int(size))

    assert kept_and_peak(work)[1] < (1.5 if order == "growing" else 4) * (16 << 20)


def test_a_repeated_step_soon_needs_no_new_memory(rng):
    pool, sizes = BufferPool(1 << 40), (8192 * 100 ** rng.random(200)).astype(int).tolist()
    slots = rng.integers(0, 30, 200).tolist()

    def step():
        held = {}
        for slot, size in zip(slots, sizes, strict=True):
            held[slot] = pool.take(size)

    for _ in range(12):
        step()
    blocks = list(pool._blocks)
    step()
    assert list(pool._blocks) == blocks


def test_a_finalizer_can_read_a_tensor_of_the_same_garbage():
    found = []

    class Reporter:
        def __del__(self):
            others = [ng.zeros([100_000]) for _ in range(3)]
            found.append((self.x.numpy().min(), len(others)))

    x, reporter = ng.ones([100_000]), Reporter()
    reporter.x, reporter.cycle = x, reporter
    del x, reporter
    gc.collect()
    assert found == [(1, 3)]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_idle_memory_and_garbage_are_freed_before_an_allocation_fails(run_python):
    code = """
        import gc, resource
        import numbagrad as ng

        gc.disable()
        ng.empty([1])
        with open("/proc/self/statm") as pages:
            used = int(pages.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (150 << 20), -1))
        cycle = [ng.empty([60 << 20], "uint8")]
        cycle.append(cycle)
        ng.empty([60 << 20], "uint8")
        del cycle
        print(ng.empty([120 << 20], "uint8").shape[0] >> 20)
    """
    assert run_python(code) == "120"


def test_more_than_is_installed_is_refused_even_if_the_system_would_promise_it():
    with pytest.raises(MemoryError, match="on the CPU"):
        BufferPool(installed=1 << 20).take(2 << 20)
