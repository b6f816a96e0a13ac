"""The model of cuBLAS is column-major, and refuses calls that are wrong."""

import ctypes

import numpy as np
import pytest

from kernels_cuda import CudaError
from kernels_cuda.matmul import cublas

pytestmark = pytest.mark.usefixtures("driver")


@pytest.fixture
def gemm(pool):
    """The documentation's call, on a 2 by 3 A and a 3 by 2 B, with any arguments changed."""
    handle = cublas._Handle(cublas._library(), pool.context)
    a, b, c = (pool.upload(np.arange(n, dtype="float32")) for n in (6, 6, 8))
    one, zero = ctypes.c_float(1), ctypes.c_float(0)

    def call(*, c_shift=0, **changes):
        arguments = {
            **{"op_a": 0, "op_b": 0, "m": 2, "n": 2, "k": 3, "alpha": ctypes.byref(one)},
            **{"a": a.buffer, "a_type": 0, "lda": 2, "stride_a": 0},
            **{"b": b.buffer, "b_type": 0, "ldb": 3, "stride_b": 0, "beta": ctypes.byref(zero)},
            **{"c": c.buffer + c_shift, "c_type": 0, "ldc": 2, "stride_c": 4},
            **{"batch": 1, "compute": 68, "algorithm": -1},
        }
        handle.check(handle.gemm(handle.pointer, *(arguments | changes).values()))
        out = np.empty(4, "float32")
        pool.download(c, 0, out)
        return out.tolist()

    call.handle, call.a = handle, a.buffer
    return call


def test_matrices_are_column_major(gemm):
    assert gemm() == [10, 13, 28, 40]  # A's rows are (0, 2, 4) and (1, 3, 5)
    assert gemm(op_a=1, lda=3) == [5, 14, 14, 50]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lda": 1}, "leading dimension of A is less than 2"),
        ({"op_a": 1}, "leading dimension of A is less than 3"),
        ({"ldb": 4}, "out of bounds: B"),
        ({"batch": 2, "stride_a": 6}, "out of bounds: A"),
        ({"batch": 2, "stride_c": 3}, "the Cs overlap"),
        ({"c_shift": 2}, "C is misaligned"),
        ({"k": -1}, "negative"),
        ({"op_b": 3}, "unknown operation"),
        ({"beta": None}, "null"),
        ({"compute": 70}, "unsupported types"),
        ({"compute": 77}, "unsupported types"),
        ({"c_type": 2}, "unsupported types"),
    ],
)
def test_a_wrong_argument_is_refused(gemm, changes, message):
    with pytest.raises(CudaError, match=message):
        gemm(**changes)


def test_an_output_on_top_of_an_operand_is_refused(gemm):
    with pytest.raises(CudaError, match="C overlaps an operand"):
        gemm(c=gemm.a)


@pytest.mark.parametrize(
    ("setter", "value", "message"),
    [
        ("cublasSetMathMode", 3, "loses precision"),
        ("cublasSetAtomicsMode", 1, "atomics"),
        ("cublasSetStream_v2", 0xBAD, "not a stream"),
    ],
)
def test_a_wrong_setting_is_refused(gemm, setter, value, message):
    getattr(cublas._library(), setter)(gemm.handle.pointer, value)
    with pytest.raises(CudaError, match=message):
        gemm()


def test_the_handle_needs_its_own_context(gemm, choose_gpu):
    choose_gpu(1)
    with pytest.raises(CudaError, match="context is not current"):
        gemm()
