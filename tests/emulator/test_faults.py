"""Each kind of bug, planted and caught; and beside it the correct code that must pass."""

import numpy as np
import pytest

from kernels_cuda import CudaError
from kernels_cuda.driver.context import get_context
from kernels_cuda.driver.memory import Pool
from tests.emulator.harness import run, snippet

pytestmark = pytest.mark.usefixtures("driver")

TILES = ".shared .align 4 .b8 tile[256]; .shared .align 4 .b8 next_tile[256];"
# %r0 is the thread's word of the tile, and %r1 is its neighbour's.
PLACES = """
    mov.u32 %r2, tile;
    mad.lo.u32 %r0, %thread, 4, %r2;
    xor.b32 %r1, %thread, {distance};
    mad.lo.u32 %r1, %r1, 4, %r2;
    setp.eq.u32 %p0, %thread, 0;
    setp.eq.u32 %p1, %thread, 63;
"""
WRITE = "st.shared.u32 [%r0], %thread;"
READ = "ld.shared.u32 %r3, [%r1]; st.global.u32 [%mine], %r3;"
BARRIER = "bar.sync 0;"
WARP_BARRIER = "bar.warp.sync -1;"


def launch(pool, body, blocks=1, threads=64, distance=32):
    data = np.zeros(64, "uint32")
    run(pool, snippet(PLACES.format(distance=distance) + body, TILES), blocks, threads, data)
    return data


FAULTS = {
    "past the end": ("st.global.u32 [%mine+4], 1;", "out of bounds: 4-byte store at offset 256 "),
    "before the start": ("ld.u32 %r3, [%mine+-4];", "out of bounds: 4-byte load at offset -4 "),
    "far away": ("ld.global.u8 %r3, [%data+1000000000];", "out of bounds"),
    "null": ("mov.u64 %rd0, 0; ld.u32 %r3, [%rd0];", "invalid address"),
    "misaligned word": ("ld.global.u32 %r3, [%data+2];", "misaligned: 4-byte load"),
    "misaligned vector": ("st.v4.u32 [%data+8], {%r0, %r0, %r0, %r0};", "misaligned: 16-byte"),
    "into the next array": ("st.shared.u32 [%r0+4], 1;", "out of bounds.*shared memory"),
    "wrong space": ("mov.u64 %rd0, tile; st.global.u32 [%rd0], 1;", "wrong address space"),
    "uninitialised": (READ, "uninitialised shared memory"),
    "no barrier to read": (f"{WRITE} @%p1 ld.shared.u32 %r3, [%r1];", "read after a write"),
    "no barrier to reuse": (
        f"{WRITE} {BARRIER} {READ} @%p1 {WRITE}",
        "shared memory: write after a read",
    ),
    "two shared writers": ("st.shared.u32 [tile], %thread;", "shared memory: write after a write"),
    "only a warp barrier": (WRITE + WARP_BARRIER + READ, "race in shared memory"),
    "two global writers": ("st.global.u32 [%data], %thread;", "global memory: write after a write"),
    "a byte of a word": (
        "@%p0 st.global.u32 [%data], 7; @%p1 ld.global.u8 %r3, [%data+3];",
        "global memory: read after a write by thread 0 of this block, at offset 3",
    ),
    "the first reader writes": (
        "ld.u32 %r3, [%data]; shfl.sync.up.b32 %r3, %r3, 1, 0, -1; @%p0 st.u32 [%data], 1;",
        "global memory: write after a read",
    ),
    "divergent barrier": (f"@%p0 {BARRIER}\n@!%p0 {BARRIER}", "divergent barrier"),
    "absent lane": (f"@%p0 {BARRIER} {WARP_BARRIER}", "deadlock"),
    "wrong mask": ("bar.warp.sync 1;", "missing from its own member mask"),
    "division by zero": ("div.u32 %r3, 1, %thread;", "integer division by zero"),
    "trap": ("@%p1 trap;", r"trap; PTX line \d+, block \(0, 0, 0\), thread 63"),
    "unknown instruction": ("sad.u32 %r3, %r0, %r1, %r2;", "'sad.u32 .* unknown instruction"),
    "unknown modifier": ("add.sat.s32 %r3, %r0, %r1;", "unknown modifier .sat"),
    "unknown operand": ("mov.u32 %r3, %clock;", "unknown operand %clock"),
    "float atomic": ("red.global.add.f32 [%data], %r0;", "floating-point atomics"),
}


@pytest.mark.parametrize(("body", "message"), FAULTS.values(), ids=FAULTS)
def test_a_planted_bug_is_caught(pool, body, message):
    with pytest.raises(CudaError, match=message):
        launch(pool, body)


def test_a_barrier_does_not_order_blocks(pool):
    increment = f"ld.u32 %r3, [%mine]; {BARRIER} add.u32 %r3, %r3, 1; st.u32 [%mine], %r3;"
    assert (launch(pool, increment) == 1).all()
    with pytest.raises(CudaError, match=r"race in global memory.*another block"):
        launch(pool, increment, blocks=2)


def test_shared_memory_does_not_outlive_its_block(pool):
    body = f"setp.eq.u32 %p2, %block, 0; @%p2 {WRITE} {BARRIER} ld.shared.u32 %r3, [%r1];"
    with pytest.raises(CudaError, match=r"uninitialised.*block \(1, 0, 0\)"):
        launch(pool, body, blocks=2)


@pytest.mark.parametrize(("barrier", "distance"), [(BARRIER, 32), (WARP_BARRIER, 1)])
def test_an_ordered_exchange_passes_even_after_a_fault(pool, barrier, distance):
    with pytest.raises(CudaError, match="trap"):
        launch(pool, f"{WRITE} {barrier} @%p1 trap; {BARRIER}")
    data = launch(pool, WRITE + barrier + READ + barrier + WRITE, distance=distance)
    np.testing.assert_array_equal(data, np.arange(64) ^ distance)


def test_neighbouring_bytes_do_not_race(pool):
    body = "cvt.u64.u32 %rd0, %thread; add.u64 %rd0, %rd0, %data; st.u8 [%rd0], %thread;"
    np.testing.assert_array_equal(launch(pool, body).view("uint8")[:64], np.arange(64))


def test_a_common_flag_and_integer_atomics_do_not_race(pool):
    body = "st.u32 [%data], 5; red.add.u32 [%data+4], 1; atom.max.u32 %r3, [%data+8], %thread;"
    assert launch(pool, body, blocks=2)[:3].tolist() == [5, 128, 63]


def test_a_shuffle_from_an_absent_lane_is_poisoned(pool):
    body = "shfl.sync.down.b32 %r3, %thread, 1, 31, -1; st.u32 [%mine], %r3;"
    assert launch(pool, body, threads=3)[:3].tolist() == [1, 2, 0xFFFFFFFF]


def test_fresh_memory_is_poisoned(pool):
    pool.upload(np.zeros(4, "float32"))
    out = np.zeros(4, "float32")
    pool.download(pool.allocate(16), 0, out)
    assert np.isnan(out).all()


def test_local_memory_is_poisoned_and_private(pool):
    body = """
        .local .align 4 .b8 depot[4];
        @%p0 st.local.u32 [depot], 7; ld.local.u32 %r3, [depot]; st.u32 [%mine], %r3;
    """
    assert launch(pool, body)[:2].tolist() == [7, 0xFFFFFFFF]


def test_use_after_free(pool):
    stale = pool.allocate(256).buffer
    successor = pool.allocate(256)
    kernel = snippet("st.u32 [%mine], 1;")
    run(pool, kernel, 1, 64, successor.buffer)
    with pytest.raises(CudaError, match="use after free"):
        run(pool, kernel, 1, 64, stale)


def test_memory_of_the_other_device(pool):
    elsewhere = Pool(get_context(1)).allocate(256)
    with pytest.raises(CudaError, match="memory of another device"):
        run(pool, snippet("st.u32 [%mine], 1;"), 1, 64, elsewhere.buffer)


def test_a_copy_past_the_end(pool):
    with pytest.raises(CudaError, match="out of bounds: download of 16 bytes"):
        pool.download(pool.allocate(16), 1, np.empty(16, "uint8"))


def test_a_call_needs_its_context_to_be_current(context, choose_gpu):
    choose_gpu(1)
    with pytest.raises(CudaError, match="stream's context is not current"):
        context.check(context.api.cuStreamSynchronize(context.stream))
    context.api.cuCtxSetCurrent(0)
    with pytest.raises(CudaError, match="no current context"):
        context.check(context.api.cuStreamSynchronize(context.stream))


def test_a_driver_call_without_a_model_says_so(context):
    with pytest.raises(CudaError, match="the emulator has no cuProfilerStop"):
        context.check(context.api.cuProfilerStop())
