"""A NumPy model of cublasGemmStridedBatchedEx, which refuses what its documentation forbids."""

from __future__ import annotations

import ctypes
import dataclasses
from collections.abc import Callable
from ctypes import c_int, c_longlong, c_uint64, c_void_p
from typing import Any

import ml_dtypes
import numpy as np

from tests.emulator import build
from tests.emulator.driver import Driver, RefusedError, Stream, put
from tests.emulator.hardware import Gpu

# From cublas_api.h and library_types.h.
_INVALID_VALUE, _EXECUTION_FAILED, _NOT_SUPPORTED = 7, 13, 15
_OP_N, _OP_T, _OP_C = 0, 1, 2
_DEFAULT_ALGORITHMS = (-1, 99)
_FULL_PRECISION_MATH = 16  # the default mode, and no reductions in the output's type
_COMPUTE_32F, _COMPUTE_64F = 68, 70
# For a data type and a compute type: the type of the elements, and that of alpha and beta.
_TYPES = {
    (2, _COMPUTE_32F): (np.float16, np.float32),
    (14, _COMPUTE_32F): (ml_dtypes.bfloat16, np.float32),
    (0, _COMPUTE_32F): (np.float32, np.float32),
    (4, _COMPUTE_32F): (np.complex64, np.complex64),
    (1, _COMPUTE_64F): (np.float64, np.float64),
    (5, _COMPUTE_64F): (np.complex128, np.complex128),
}
_MATRIX = (c_uint64, c_int, c_int, c_longlong)
_GEMM = (c_uint64, *[c_int] * 5, c_uint64, *_MATRIX, *_MATRIX, c_uint64, *_MATRIX, *[c_int] * 3)


@dataclasses.dataclass
class _Handle:
    gpu: Gpu
    stream: int = 0
    math_mode: int = 0
    atomics: int = 0


def _require(condition: object, reason: str, status: int = _INVALID_VALUE) -> None:
    if not condition:
        raise RefusedError(status, reason)


def _host_array(address: int, count: int, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    memory = (ctypes.c_char * (count * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype)


class Blas:
    """Once made, this is the cuBLAS that the process finds."""

    def __init__(self, driver: Driver, null_call: Any = None) -> None:
        self._driver = driver
        self._handles: list[_Handle] = []
        self._reason = ctypes.create_string_buffer(512)
        self._callbacks = {
            "cublasCreate_v2": self._callback(self._create, c_uint64),
            "cublasSetStream_v2": self._setter("stream", c_uint64),
            "cublasSetMathMode": self._setter("math_mode", c_int),
            "cublasSetAtomicsMode": self._setter("atomics", c_int),
            "cublasGemmStridedBatchedEx": null_call or self._callback(self._gemm, *_GEMM),
            "cublasGetStatusString": ctypes.CFUNCTYPE(c_void_p, c_int)(
                lambda status: ctypes.addressof(self._reason)
            ),
        }
        ctypes.CDLL(str(build.stand_in("libcublasLt.so.13")))
        library = ctypes.CDLL(str(build.stand_in("libcublas.so.13")))
        for name, callback in self._callbacks.items():
            c_void_p.in_dll(library, f"model_{name}").value = ctypes.cast(callback, c_void_p).value

    def _callback(self, model: Callable[..., None], *parameters: Any) -> Any:
        def call(*arguments: int) -> int:
            try:
                model(*arguments)
            except BaseException as error:  # ctypes would print it, and return any status at all
                self._reason.value = str(error).encode()[:511]
                status = getattr(error, "status", None)
                return status if status in (_INVALID_VALUE, _NOT_SUPPORTED) else _EXECUTION_FAILED
            return 0

        return ctypes.CFUNCTYPE(c_int, *parameters)(call)

    def _setter(self, field: str, type_: Any) -> Any:
        def set_field(handle: int, value: int) -> None:
            setattr(self._handle(handle), field, value)

        return self._callback(set_field, c_uint64, type_)

    def _create(self, out: int) -> None:
        self._handles.append(_Handle(self._driver.current_gpu()))
        put(out, len(self._handles))

    def _handle(self, number: int) -> _Handle:
        _require(0 < number <= len(self._handles), "not a handle")
        handle = self._handles[number - 1]
        _require(handle.gpu is self._driver.current_gpu(), "the handle's context is not current")
        return handle

    def _gemm(self, number: int, op_a: int, op_b: int, m: int, n: int, k: int, *rest: int) -> None:
        alpha_at, a, b, beta_at, c = rest[0], rest[1:5], rest[5:9], rest[9], rest[10:14]
        batch, compute_type, algorithm = rest[14:]
        self._driver.calls["cublasGemmStridedBatchedEx"] += 1
        handle = self._handle(number)
        # cuBLAS would accept these, and give results out of order, less precise or unrepeatable.
        self._driver.lookup(handle.stream, Stream)
        _require(handle.math_mode == _FULL_PRECISION_MATH, "the math mode loses precision")
        _require(not handle.atomics, "atomics give other bits on each run")

        _require(min(m, n, k, batch) >= 0, "a size is negative")
        _require({op_a, op_b} <= {_OP_N, _OP_T, _OP_C}, "unknown operation")
        _require(algorithm in _DEFAULT_ALGORITHMS, "unknown algorithm")
        _require(alpha_at and beta_at, "alpha or beta is null")
        types = (a[1], compute_type)
        _require(a[1] == b[1] == c[1] and types in _TYPES, "unsupported types", _NOT_SUPPORTED)
        dtype, scalar_type = map(np.dtype, _TYPES[types])
        [alpha], [beta] = (_host_array(at, 1, scalar_type) for at in (alpha_at, beta_at))

        left = _matrices(handle.gpu, "A", a, dtype, op_a, (batch, m, k))
        right = _matrices(handle.gpu, "B", b, dtype, op_b, (batch, k, n))
        output = _matrices(handle.gpu, "C", c, dtype, _OP_N, (batch, m, n))
        _require(batch < 2 or not np.shares_memory(output[:1], output[1:]), "the Cs overlap")
        for operand in (left, right):
            _require(not np.shares_memory(output, operand), "C overlaps an operand")
        with np.errstate(all="ignore"):
            result = left.astype(scalar_type) @ right.astype(scalar_type)
            if alpha != 1:
                result *= alpha
            if beta:  # otherwise C is not read, and may hold anything
                result += beta * output.astype(scalar_type)
            output[...] = result


def _matrices(
    gpu: Gpu,
    name: str,
    description: tuple[int, ...],
    dtype: np.dtype[Any],
    operation: int,
    shape: tuple[int, int, int],
) -> np.ndarray[Any, Any]:
    """``op(X)``, of this shape, for a batch of column-major matrices in device memory."""
    address, _, leading, stride = description
    batch = shape[0]
    rows, columns = shape[1:] if operation == _OP_N else shape[:0:-1]
    _require(leading >= max(1, rows), f"the leading dimension of {name} is less than {rows}")
    _require(address % dtype.itemsize == 0, f"{name} is misaligned")
    _require(stride >= 0, f"a negative stride for {name} is not documented", _NOT_SUPPORTED)
    if 0 in shape:
        return np.zeros(shape, dtype)
    count = (batch - 1) * stride + (columns - 1) * leading + rows
    flat = _host_array(gpu.resolve(address, count * dtype.itemsize, name), count, dtype)
    strides = [step * dtype.itemsize for step in (stride, 1, leading)]
    stored = np.ndarray((batch, rows, columns), dtype, flat.view(np.uint8), strides=strides)
    if operation == _OP_N:
        return stored
    return stored.mT.conj() if operation == _OP_C else stored.mT
