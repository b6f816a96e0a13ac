"""Batched matrix products by cuBLAS, where it is installed."""

from __future__ import annotations

import ctypes
import dataclasses
import functools
import importlib
import threading
from collections.abc import Callable
from ctypes import c_int, c_longlong, c_void_p

import numpy as np

from kernels_cuda.driver.context import Context, CudaError
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType

# Called with the addresses of the output, the left operand and the right operand.
Gemm = Callable[[int, int, int], None]

# From cublas_api.h and library_types.h.
_STATUS_ALLOC_FAILED = 3
_ATOMICS_NOT_ALLOWED = 0
_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16  # added to the default mode, which has no TF32
_GEMM_DEFAULT = -1
_COMPUTE_32F, _COMPUTE_64F = 68, 70
_DATA_AND_COMPUTE_TYPES = {
    dtypes.float16: (2, _COMPUTE_32F),
    dtypes.bfloat16: (14, _COMPUTE_32F),
    dtypes.float32: (0, _COMPUTE_32F),
    dtypes.float64: (1, _COMPUTE_64F),
    dtypes.complex64: (4, _COMPUTE_32F),
    dtypes.complex128: (5, _COMPUTE_64F),
}
_INT_MAX = (1 << 31) - 1

_MATRIX = (c_void_p, c_int, c_int, c_longlong)  # address, type, leading dimension, batch stride
_PROTOTYPES = {
    "cublasCreate_v2": (ctypes.POINTER(c_void_p),),
    "cublasSetStream_v2": (c_void_p, c_void_p),
    "cublasSetMathMode": (c_void_p, c_int),
    "cublasSetAtomicsMode": (c_void_p, c_int),
    "cublasGemmStridedBatchedEx": (
        *(c_void_p, c_int, c_int, c_int, c_int, c_int),  # handle, two transpositions, m, n, k
        *(c_void_p, *_MATRIX, *_MATRIX),  # alpha, A, B
        *(c_void_p, *_MATRIX),  # beta, C
        *(c_int, c_int, c_int),  # batch count, compute type, algorithm
    ),
}


@dataclasses.dataclass(frozen=True)
class Matrices:
    """How a batch of matrices lies in memory. Distances are in elements."""

    leading: int  # from one row to the next; if transposed, from one column to the next
    batch_stride: int = 0  # 0 uses one matrix for the whole batch
    transposed: bool = False  # the elements of a column are adjacent, not those of a row

    def suits_cublas(self, rows: int, columns: int) -> bool:
        """Whether cuBLAS can be told about matrices of this shape that lie like this."""
        adjacent = rows if self.transposed else columns
        return adjacent <= self.leading <= _INT_MAX and self.batch_stride >= 0


def is_available() -> bool:
    """Whether cuBLAS is installed."""
    return _library() is not None


def plan_gemm(
    context: Context,
    dtype: DType,
    sizes: tuple[int, int, int, int],
    output: Matrices,
    a: Matrices,
    b: Matrices,
    *,
    accumulate: bool = False,
) -> Gemm | None:
    """``output = a @ b``, or ``+=``, for ``sizes = (batch, m, n, k)``; ``a`` is ``m`` by ``k``.

    Returns None if cuBLAS is absent, or cannot take this dtype, these sizes or these layouts.
    Half types are summed in float32 and rounded once.
    """
    batch, m, n, k = sizes
    if not (
        dtype in _DATA_AND_COMPUTE_TYPES
        and all(0 < size <= _INT_MAX for size in sizes)
        and a.suits_cublas(m, k)
        and b.suits_cublas(k, n)
        and output.suits_cublas(m, n)
        and not output.transposed
        and (batch == 1 or output.batch_stride >= (m - 1) * output.leading + n)
        and is_available()
    ):
        return None
    handle = _handle(context)
    data_type, compute_type = _DATA_AND_COMPUTE_TYPES[dtype]
    scalars = np.array([1, accumulate], dtypes.computed_in(dtype).numpy)
    alpha, beta = (scalars[i:].ctypes.data_as(c_void_p) for i in (0, 1))  # these keep it alive

    def gemm(output_address: int, a_address: int, b_address: int) -> None:
        # cuBLAS is column-major, so it sees each matrix transposed: it computes C' = B' A'.
        with handle.lock:
            status = context.call(
                handle.gemm, handle.pointer, b.transposed, a.transposed, n, m, k,
                alpha,
                b_address, data_type, b.leading, b.batch_stride,
                a_address, data_type, a.leading, a.batch_stride,
                beta,
                output_address, data_type, output.leading, output.batch_stride,
                batch, compute_type, _GEMM_DEFAULT,
            )  # fmt: skip
        if status:
            handle.check(status)

    return gemm


class _Handle:
    """cuBLAS on one device. With one stream and no atomics, it gives the same bits on each run."""

    def __init__(self, library: ctypes.CDLL, context: Context) -> None:
        self._library = library
        self._index = context.index
        self.gemm = library.cublasGemmStridedBatchedEx
        # One product may be several kernels that share the handle's workspace.
        self.lock = threading.Lock()
        self.pointer = c_void_p()
        context.call(self._create, int(context.stream))

    def _create(self, stream: int) -> None:
        library = self._library
        self.check(library.cublasCreate_v2(ctypes.byref(self.pointer)))
        self.check(library.cublasSetStream_v2(self.pointer, stream))
        self.check(library.cublasSetAtomicsMode(self.pointer, _ATOMICS_NOT_ALLOWED))
        mode = _MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
        self.check(library.cublasSetMathMode(self.pointer, mode))

    def check(self, status: int) -> None:
        if status:
            error = MemoryError if status == _STATUS_ALLOC_FAILED else CudaError
            reason = self._library.cublasGetStatusString(status).decode()
            raise error(f"cuBLAS failed on gpu:{self._index}: {reason}")


@functools.cache
def _handle(context: Context) -> _Handle:
    library = _library()
    assert library is not None
    return _Handle(library, context)


@functools.cache
def _library() -> ctypes.CDLL | None:
    try:
        pathfinder = importlib.import_module("cuda.pathfinder")
        library = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("cublas").abs_path)
    except (ImportError, OSError, RuntimeError):
        return None
    for name, parameters in _PROTOTYPES.items():
        getattr(library, name).argtypes = parameters
    library.cublasGetStatusString.restype = ctypes.c_char_p
    return library
