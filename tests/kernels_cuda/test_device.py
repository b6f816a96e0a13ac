"""Opening a device, and what holds for all its kernels."""

import numpy as np
import pytest

from kernels_cuda import CudaUnavailableError
from kernels_cuda.codegen.geometry import Axis, axis_words
from kernels_cuda.device import open_device
from kernels_cuda.driver.launch import load
from kernels_cuda.map.plan import map_recipe
from numbagrad.backend.dtypes import float32, int64, uint8
from numbagrad.backend.expr import cast, index
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout
from numbagrad.backend.reducers import SUM
from tests.emulator import on_hardware
from tests.kernels_cuda import formulas
from tests.kernels_cuda.operands import Mirror, run_map, sample


def test_each_gpu_is_one_device(gpu, gpu_count):
    assert (open_device(None), repr(gpu)) == (gpu, "gpu:0")
    with pytest.raises(CudaUnavailableError, match=f"no gpu:{gpu_count}"):
        open_device(gpu_count)


def test_the_last_gpu_computes_too(gpu_count):
    x = sample((9,), float32)
    [total] = run_map(open_device(gpu_count - 1), formulas.add(float32), [x, x])
    np.testing.assert_array_equal(total, 2 * x)


def test_the_pool_counts_its_memory(gpu):
    before = gpu.pool.memory_allocated()
    storage = gpu.allocate(100)
    assert gpu.pool.memory_allocated() == before + storage.nbytes


def test_only_synchronize_waits(driver, gpu, stays_on_device):
    x = sample((300, 300), float32)
    mirror = Mirror(gpu, np.empty_like(x), x[::-1], x.T, x[0])
    (out, a, b, bias), arguments = mirror.layouts, mirror.arguments
    with stays_on_device():
        gpu.plan_map(formulas.add(float32), [out], [a, b])(*arguments[:6])
        as_is = conversion(float32, float32)
        gpu.plan_reduce(as_is, SUM, out.dense(()), [a], [0, 1])(*arguments[:4])
        gpu.plan_matmul(out, a, b, bias)(*arguments)
    before = driver.synchronisations
    gpu.synchronize()
    assert driver.synchronisations == before + 1


def test_reciprocals_divide_exactly():
    random = np.random.default_rng(0)
    divisors = [1, 3, 7, *(2**bits + step for bits in range(1, 63) for step in (-1, 0, 1))]
    for divisor in divisors + random.integers(1, 2**40, 100).tolist():
        _, multiplier, shift = axis_words([Axis(divisor, [])])
        last = (2**63 - 1) // divisor * divisor
        for n in (0, divisor - 1, divisor, 2**32, last - 1, last, 2**63 - 1):
            assert 2 * n * (multiplier % 2**64) >> 64 + shift == n // divisor


def test_a_kernel_carries_coordinates_beyond_32_bits(gpu):
    # No test has the memory for a plan that reaches so far, so the index is given large strides.
    recipe = map_recipe(Formula.trace(lambda: index, []).lower())
    lane, chunk, row = 2**33 + 1, 2**41 + 3, 2**55 + 5
    axes = [Axis(3, [16, chunk, 2]), Axis(5, [48, row, 0])]
    storage, out = gpu.allocate(240), np.empty((5, 3, 2), "int64")
    load(gpu.context, recipe).launcher(1, 32, [15, 6, 8, lane, *axis_words(axes)])(storage.buffer)
    gpu.download(storage, 0, out)
    np.testing.assert_array_equal(out, np.indices(out.shape).T.dot([row, chunk, lane]).T)


@pytest.mark.skipif(not on_hardware(), reason="four billion elements are too many to emulate")
def test_more_than_2_to_the_32_elements(gpu):
    layout, last = Layout(gpu, uint8, (2**32 + 77,)), np.empty(100, "uint8")
    storage, total = gpu.allocate(layout.nbytes), gpu.allocate(8)
    gpu.plan_map(Formula.trace(lambda: cast(index >> 32, uint8) + 1, []), [layout], [])(storage, 0)
    gpu.download(storage, layout.nbytes - last.nbytes, last)
    np.testing.assert_array_equal(last, [1] * 23 + [2] * 77)
    output, found = layout.dense((), int64), np.empty((), "int64")
    gpu.plan_reduce(conversion(uint8, int64), SUM, output, [layout], [0])(total, 0, storage, 0)
    gpu.download(total, 0, found)
    assert found == layout.size + 77
