"""Loading kernels, and passing their arguments."""

import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from kernels_cuda import CudaError
from kernels_cuda.driver.context import get_context
from kernels_cuda.driver.launch import Function, load
from kernels_cuda.driver.memory import Pool
from kernels_cuda.driver.recipe import Recipe
from tests.emulator.harness import run

ECHO = Recipe("tests.emulator.kernels", "echo")


@pytest.mark.parametrize("index", [0, -1])
def test_arguments_arrive_unchanged(gpu_count, index):
    arguments, out = (0.1, -(2**63), 2**63 - 1, -1, 7), np.zeros(5, "int64")
    run(Pool(get_context(index % gpu_count)), ECHO, 1, 1, out, *arguments)
    assert struct.unpack("d4q", out) == arguments


def test_constants_follow_the_arguments(pool):
    storage, out = pool.allocate(40), np.zeros(5, "int64")
    load(pool.context, ECHO).launcher(1, 1, [-(2**63), 3, 4])(storage.buffer, 0.5, 1)
    pool.download(storage, 0, out)
    assert struct.unpack("d4q", out) == (0.5, 1, -(2**63), 3, 4)


def test_a_kernel_is_loaded_once_for_each_device(driver, context):
    assert load(context, ECHO) is load(context, Recipe(ECHO.module, ECHO.builder))
    assert load(context, ECHO) is not load(get_context(1), ECHO)


def test_a_cubin_for_another_device_is_refused(driver, context):
    with pytest.raises(CudaError, match=r"loading numbagrad_echo.*NO_BINARY_FOR_GPU"):
        Function(context, ECHO.binary((8, 0)))


def test_a_launch_is_one_driver_call(driver, pool, choose_gpu):
    launch, out = load(pool.context, ECHO).launcher(1, 1), pool.allocate(40)
    choose_gpu(1)
    before = driver.calls.copy()
    launch(out.buffer, 0, 0, 0, 0, 0)
    assert driver.calls - before == {"cuLaunchKernel": 1}


def test_the_wrong_number_of_arguments(context):
    with pytest.raises(struct.error, match="expected 6 items"):
        load(context, ECHO).launcher(1, 1)(0, 0)


@pytest.mark.parametrize(
    ("grid", "block"), [(0, 1), (2**31, 1), ((1, 65536), 1), (1, 1025), (1, (1, 1, 1, 1))]
)
def test_impossible_sizes_are_refused_when_planning(context, grid, block):
    with pytest.raises(ValueError, match="has sizes from 1 to"):
        load(context, ECHO).launcher(grid, block)


def test_launch_bounds_hold(pool):
    recipe = Recipe(ECHO.module, "pointwise", ("divide", "float32"))
    with pytest.raises(CudaError, match="launching numbagrad_pointwise"):
        run(pool, recipe, 1, 257, 0, 0, 0, 0)


def test_threads_keep_their_own_arguments(pool):
    launch, count = load(pool.context, ECHO).launcher(1, 1), 2000
    storage, out = pool.allocate(40 * count), np.empty((count, 5), "int64")

    def work(first):
        for i in range(first, count, 4):
            launch(storage.buffer + 40 * i, 0.0, i, i, i, i)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    pool.download(storage, 0, out)
    np.testing.assert_array_equal(out, np.outer(np.arange(count), [0, 1, 1, 1, 1]))
