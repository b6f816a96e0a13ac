"""What NVVM writes for ordinary kernels runs, and agrees with NumPy."""

import numpy as np
import pytest

from kernels_cuda import CudaError
from kernels_cuda.driver.recipe import Recipe
from tests.emulator.harness import run

KERNELS = "tests.emulator.kernels"
EXACT = ["fmod", "divide", "sqrt", "copysign", "floor"]
APPROXIMATE = ["sin", "cos", "tan", "exp", "log", "tanh", "arctan2", "power"]


def apply(pool, name, x, y):
    out = np.empty_like(x)
    run(pool, Recipe(KERNELS, "pointwise", (name, x.dtype.name)), 3, 64, out, x, y, x.size)
    return out


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", EXACT + APPROXIMATE)
def test_libdevice_with_its_slow_paths(pool, name, dtype):
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    special = [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, info.max, info.smallest_subnormal]
    wide = np.ldexp(rng.uniform(-1, 1, 30), rng.integers(info.minexp, info.maxexp, 30))
    values = np.concatenate([special, wide, rng.normal(0, 3, 20)]).astype(dtype)
    x, y = (axis.ravel() for axis in np.meshgrid(values, values))
    function = getattr(np, name)
    with np.errstate(all="ignore"):
        expected = function(*[x.astype("float64"), y.astype("float64")][: function.nin])
        expected = expected.astype(dtype)
    slack = 0 if name in EXACT else 4
    np.testing.assert_allclose(
        apply(pool, name, x, y), expected, slack * info.eps, slack * info.smallest_subnormal
    )


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32", "int64"])
@pytest.mark.parametrize("name", ["multiply", "floor_divide", "remainder", "maximum"])
def test_integers_of_every_width(pool, name, dtype):
    info = np.iinfo(dtype)
    x, y = np.random.default_rng(0).integers(info.min + 1, info.max, (2, 500), dtype)
    y >>= (np.arange(500) % info.bits).astype(dtype)
    y[y == 0] = 1
    np.testing.assert_array_equal(apply(pool, name, x, y), getattr(np, name)(x, y))


def test_shuffles_and_a_barrier(pool):
    values, out = np.arange(384, dtype="float32"), np.zeros(3, "float32")
    run(pool, Recipe(KERNELS, "block_sums", (True,)), 3, 128, out, values)
    np.testing.assert_array_equal(out, values.reshape(3, 128).sum(1))


def test_a_missing_barrier_is_caught_though_the_sum_would_be_right(driver, pool):
    values, out = np.arange(128, dtype="float32"), np.zeros(1, "float32")
    with pytest.raises(CudaError, match="race in shared memory"):
        run(pool, Recipe(KERNELS, "block_sums", (False,)), 1, 128, out, values)


def test_constant_tables_and_local_arrays(pool):
    indices = np.arange(64)[::-1].copy()
    run(pool, Recipe(KERNELS, "lookup"), 2, 32, indices, 64)
    np.testing.assert_array_equal(indices, np.arange(64)[::-1] ** 2 + 1)


@pytest.mark.parametrize(("index", "count", "space"), [(64, 64, "local"), (0, 65, "constant")])
def test_tables_have_bounds(driver, pool, index, count, space):
    with pytest.raises(CudaError, match=f"out of bounds.*{space} memory"):
        run(pool, Recipe(KERNELS, "lookup"), 1, 1, np.array([index]), count)


def test_grids_of_three_axes(pool):
    out = np.zeros((4, 9, 10), "int64")
    run(pool, Recipe(KERNELS, "positions"), (2, 3, 2), (5, 3, 2), out)
    z, y, x = np.indices(out.shape)
    np.testing.assert_array_equal(out, 10000 * z + 100 * y + x)
