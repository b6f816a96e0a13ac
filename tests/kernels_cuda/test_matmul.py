"""Matrix products, by cuBLAS and by the tiled kernel."""

import numpy as np
import pytest

from kernels_cuda.matmul import cublas
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import TENSOR_DTYPES, computed_in, float32
from tests.kernels_cuda.operands import Mirror, assert_same_bits, run_matmul, sample, shifted


@pytest.fixture(params=["cublas", "tiled"])
def route(request, gpu, monkeypatch):
    if request.param == "tiled":
        monkeypatch.setattr(cublas, "is_available", lambda: False)
    elif not cublas.is_available():
        pytest.skip("cuBLAS is not installed")


def check(gpu, a, b, bias=None):
    wide = computed_in(dtypes.BY_NAME[a.dtype.name]).numpy
    expected = a.astype(wide) @ b.astype(wide)
    if bias is not None:
        expected += bias.astype(wide)
    np.testing.assert_array_equal(run_matmul(gpu, a, b, bias), expected.astype(a.dtype))


@pytest.mark.parametrize("dtype", TENSOR_DTYPES, ids=repr)
def test_every_dtype(gpu, route, dtype):
    check(gpu, sample((2, 9, 19), dtype), sample((2, 19, 70), dtype), sample((70,), dtype))


VIEWS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.mT.copy().mT,
    "misaligned": shifted,
    "padded": lambda x: np.concatenate([x, x], -1)[..., : x.shape[-1]],
    "stepped": lambda x: np.repeat(x, 2, -1)[..., ::2],
    "reversed": np.flip,
    "shared": lambda x: np.broadcast_to(x[0, 0], x.shape),
    "shared and reversed": lambda x: np.broadcast_to(x[0, 0, ::-1], x.shape),
    "half shared": lambda x: np.broadcast_to(x[:, :1], x.shape),
    "one row": lambda x: np.broadcast_to(x[..., :1, :], x.shape),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize(("m", "k", "n"), [(5, 7, 6), (1, 3, 1), (4, 1, 3)])
def test_layouts(gpu, route, view, m, k, n):
    a, b = sample((2, 3, m, k), float32), sample((2, 3, k, n), float32)
    check(gpu, view(a), b)
    check(gpu, a, view(b), sample((n,), float32))


@pytest.mark.parametrize(("m", "k", "n"), [(64, 16, 64), (130, 33, 67)])
def test_whole_and_ragged_tiles(gpu, route, m, k, n):
    check(gpu, sample((m, k), float32), sample((k, n), float32))


def test_a_long_dot_product_of_integers(gpu):
    check(gpu, sample((2, 1, 5000), dtypes.int32), sample((2, 5000, 1), dtypes.int32))


def test_many_batch_axes(gpu, route):
    check(gpu, sample((2, 3, 2, 2, 3), float32).swapaxes(0, 2), sample((2, 3, 2, 3, 2), float32))


@pytest.mark.parametrize(("dtype", "large"), [(dtypes.float16, 2048), (dtypes.bfloat16, 256)])
@pytest.mark.parametrize("n", [1, 2])
def test_half_types_are_rounded_once(gpu, route, dtype, large, n):
    # Beside `large`, a single 1 is lost to rounding, but two together are not.
    a, ones = np.array([[large, 1]], dtype.numpy), np.ones((2, n), dtype.numpy)
    assert_same_bits(run_matmul(gpu, a, ones, ones[0]), np.full((1, n), large + 2, dtype.numpy))


@pytest.mark.parametrize("name", ["dense", "transposed", "misaligned", "padded", "shared"])
def test_cublas_needs_no_copy_for(driver, gpu, name):
    x = VIEWS[name](sample((2, 3, 4, 4), float32))
    mirror = Mirror(gpu, np.empty(x.shape, x.dtype), x, x)
    kernel = gpu.plan_matmul(*mirror.layouts, None)
    before = driver.calls.copy()
    kernel(*mirror.arguments)
    assert driver.calls - before == {"cublasGemmStridedBatchedEx": 1}
