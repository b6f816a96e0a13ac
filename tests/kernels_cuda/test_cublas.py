"""Row-major products through cuBLAS, or the emulator's model of it."""

import numpy as np
import pytest

from kernels_cuda.driver.context import get_context
from kernels_cuda.driver.memory import Pool
from kernels_cuda.matmul import cublas
from kernels_cuda.matmul.cublas import Matrices, plan_gemm
from numbagrad.backend import dtypes
from tests.kernels_cuda.operands import sample


@pytest.fixture(autouse=True)
def _needs_cublas(gpu_count):
    if not cublas.is_available():
        pytest.skip("cuBLAS is not installed")


FLOATS = [dtype for dtype in dtypes.TENSOR_DTYPES if dtype.kind >= dtypes.Kind.FLOAT]
BATCH, M, N, K = SIZES = (2, 3, 4, 5)


def store(pool, values, transposed):
    """Uploads matrices with NaN between their rows, and between one matrix and the next."""
    stored = values.mT if transposed else values
    padded = np.pad(stored, [(0, 0), (0, 1), (0, 2)], constant_values=np.nan)
    matrices = Matrices(padded.shape[2], padded[0].size if len(values) > 1 else 0, transposed)
    return pool.upload(np.ascontiguousarray(padded)), matrices


@pytest.mark.parametrize("dtype", FLOATS, ids=repr)
@pytest.mark.parametrize("transposed", [(False, False), (False, True), (True, False), (True, True)])
@pytest.mark.parametrize(("accumulate", "b_batch"), [(False, BATCH), (True, 1)])
def test_products(stays_on_device, pool, dtype, transposed, accumulate, b_batch):
    a, b, c = (sample(shape, dtype) for shape in [(BATCH, M, K), (b_batch, K, N), (BATCH, M, N)])
    a_storage, a_matrices = store(pool, a, transposed[0])
    b_storage, b_matrices = store(pool, b, transposed[1])
    out = pool.upload(c) if accumulate else pool.allocate(c.nbytes)
    layouts = (Matrices(N, M * N), a_matrices, b_matrices)
    gemm = plan_gemm(pool.context, dtype, SIZES, *layouts, accumulate=accumulate)
    with stays_on_device():
        gemm(out.buffer, a_storage.buffer, b_storage.buffer)
    expected = a.astype(complex) @ b.astype(complex) + accumulate * c.astype(complex)
    pool.download(out, 0, c)
    np.testing.assert_array_equal(c.astype(complex), expected)


def test_each_device_has_its_own_handle(choose_gpu):
    for index in (0, 1, 0):
        pool, out = Pool(get_context(index)), np.zeros(1)
        x, y = pool.upload(np.array([3.0])), pool.allocate(8)
        gemm = plan_gemm(pool.context, dtypes.float64, (1, 1, 1, 1), *[Matrices(1)] * 3)
        choose_gpu(1 - index)
        gemm(y.buffer, x.buffer, x.buffer)
        pool.download(y, 0, out)
        assert out[0] == 9


ACCEPTED = {
    "dtype": dtypes.float32,
    "sizes": SIZES,
    "output": Matrices(N, M * N),
    "a": Matrices(K),
    "b": Matrices(N),
}


@pytest.mark.parametrize(
    "changes",
    [
        {"dtype": dtypes.int32},
        {"sizes": (2**31, M, N, K)},
        {"sizes": (1, 2**31, N, K)},
        {"sizes": (BATCH, M, N, 0)},
        {"a": Matrices(2**31)},
        {"a": Matrices(K - 1)},
        {"a": Matrices(K, -M * K)},
        {"b": Matrices(N, transposed=True)},
        {"output": Matrices(N, M * N - 1)},
        {"output": Matrices(N, M * N, transposed=True)},
    ],
    ids=repr,
)
def test_what_cublas_cannot_take_is_left_to_the_caller(context, changes):
    assert plan_gemm(context, **ACCEPTED) is not None
    assert plan_gemm(context, **ACCEPTED | changes) is None


def test_absence_is_reported(context, monkeypatch):
    from cuda import pathfinder

    def not_found(name):
        raise pathfinder.DynamicLibNotFoundError(name)

    monkeypatch.setattr(pathfinder, "load_nvidia_dynamic_lib", not_found)
    monkeypatch.setattr(cublas, "_library", cublas._library.__wrapped__)
    assert not cublas.is_available()
    assert plan_gemm(context, **ACCEPTED) is None
