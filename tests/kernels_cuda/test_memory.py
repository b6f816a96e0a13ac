"""The pool, its statistics, and copies."""

import copy
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from kernels_cuda.driver import memory
from kernels_cuda.driver.memory import NO_SPARES_VARIABLE, Pool
from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import TENSOR_DTYPES

MIB = 1 << 20


@pytest.fixture
def pool(context, monkeypatch):
    """A pool that keeps spares, as it does outside the emulator."""
    monkeypatch.delenv(NO_SPARES_VARIABLE, raising=False)
    pool = Pool(context)
    yield pool
    pool.empty_cache()


@pytest.mark.parametrize("dtype", TENSOR_DTYPES, ids=repr)
def test_a_round_trip_from_an_offset(pool, dtype):
    values, out = np.arange(10).astype(dtype.numpy), np.empty((2, 3), dtype.numpy)
    storage = pool.upload(values)
    assert isinstance(storage, Storage)
    assert (type(storage.buffer), storage.buffer % 256, storage.version) == (int, 0, 0)
    pool.download(storage, 4 * dtype.itemsize, out)
    assert out.tobytes() == values[4:].tobytes()


def test_empty_memory_needs_no_driver(driver, pool):
    before = driver.calls.total()
    pool.download(pool.upload(np.empty(0)), 0, np.empty(0))
    assert driver.calls.total() == before


def test_strided_arrays_are_refused(pool):
    with pytest.raises(ValueError, match="C-contiguous"):
        pool.upload(np.zeros(4)[::-1])
    with pytest.raises(ValueError, match="C-contiguous"):
        pool.download(pool.allocate(32), 0, np.zeros(4)[::-1])


def test_a_storage_cannot_be_duplicated(pool):
    with pytest.raises(TypeError, match="one owner"):
        copy.copy(pool.allocate(8))


def test_only_a_download_waits(driver, pool):
    waits, copies = driver.synchronisations, driver.host_copies
    pool.allocate(2 * MIB)
    storage = pool.upload(np.zeros(4))
    assert (driver.synchronisations, driver.host_copies) == (waits, copies + 1)
    pool.download(storage, 0, np.empty(4))
    assert (driver.synchronisations, driver.host_copies) == (waits + 1, copies + 2)


def test_an_upload_from_pinned_memory_waits(driver, pool):
    array, context = np.zeros(1000), pool.context
    context.check(context.call(context.api.cuMemHostRegister, array.ctypes.data, array.nbytes, 0))
    waits = driver.synchronisations
    pool.upload(array[5:])
    context.check(context.call(context.api.cuMemHostUnregister, array.ctypes.data))
    assert driver.synchronisations == waits + 1


def test_a_small_block_is_reused_without_the_driver(driver, pool):
    address = pool.allocate(64).buffer
    before = driver.calls.total()
    again = pool.allocate(64)
    assert (again.buffer, driver.calls.total()) == (address, before)
    assert pool.allocate(64).buffer != address


@pytest.mark.parametrize(("bound", "most"), [("_MOST_SPARES", 4), ("_MOST_SPARE_BYTES", 5000)])
def test_spares_are_bounded(driver, pool, monkeypatch, bound, most):
    monkeypatch.setattr(memory, bound, most)
    before = driver.gpus[0].used
    for nbytes in range(1000, 1050):
        pool.allocate(nbytes)
        pool.reclaim()
        assert driver.gpus[0].used - before <= 5000


@pytest.mark.usefixtures("driver")  # a real pool reserves memory in larger steps
def test_statistics(pool):
    kept, dropped = pool.allocate(100), [pool.allocate(200), pool.allocate(2 * MIB)]
    peak = pool.memory_allocated()
    assert peak == 300 + 2 * MIB
    del dropped
    pool.context.synchronize()
    assert (pool.memory_allocated(), pool.max_memory_allocated()) == (kept.nbytes, peak)
    assert pool.memory_reserved() == peak
    pool.empty_cache()
    assert (pool.memory_reserved(), pool.max_memory_reserved()) == (100, peak)
    pool.reset_max_memory_allocated()
    pool.reset_max_memory_reserved()
    assert (pool.max_memory_allocated(), pool.max_memory_reserved()) == (100, 100)


def test_running_out_of_memory_is_survivable(driver, pool, monkeypatch):
    gpu = driver.gpus[0]
    monkeypatch.setattr(gpu, "memory_limit", gpu.used + 4 * MIB)
    held = pool.allocate(3 * MIB)
    with pytest.raises(MemoryError, match=r"gpu:0 is out of memory: 3,145,728 bytes were asked"):
        pool.allocate(3 * MIB)
    assert pool.memory_allocated() == held.nbytes
    del held
    assert pool.allocate(3 * MIB).nbytes == 3 * MIB


def test_spares_and_garbage_make_room(driver, pool, monkeypatch):
    gpu = driver.gpus[0]
    monkeypatch.setattr(gpu, "memory_limit", gpu.used + 4 * MIB)
    pool.allocate(MIB)
    cycle = [pool.allocate(2 * MIB)]
    cycle.append(cycle)
    del cycle
    assert pool.allocate(4 * MIB).nbytes == 4 * MIB


def test_taking_memory_back_keeps_the_current_context(driver, pool, choose_gpu):
    storage = pool.allocate(2 * MIB)
    before = driver.gpus[0].used
    choose_gpu(1)
    del storage
    assert pool.memory_allocated() == 0
    assert driver.gpus[0].used == before - 2 * MIB
    assert driver.current_gpu() is driver.gpus[1]


def test_borrowed_memory_goes_back_only_after_a_wait(driver, pool):
    owner = pool.allocate(64)
    borrowed, alive = pool.lend(owner.buffer, 64, owner), weakref.ref(owner)
    waits = driver.synchronisations
    del owner, borrowed
    assert alive() is not None
    assert pool.memory_allocated() == 0
    assert (alive(), driver.synchronisations) == (None, waits + 1)


def test_threads_never_share_a_block(pool, monkeypatch):
    monkeypatch.setattr(memory, "_MOST_SPARES", 3)

    def work(value):
        out = np.empty(4, "int64")
        for _ in range(100):
            pool.download(pool.upload(np.full(4, value)), 0, out)
            assert (out == value).all()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(6) as threads:
            list(threads.map(work, range(6)))
    finally:
        sys.setswitchinterval(interval)
    assert pool.memory_allocated() == 0
