"""DLPack's C structures, and the capsules that carry them."""

from __future__ import annotations

import ctypes
import functools
from ctypes import c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType

READ_ONLY, COPIED = 1, 2  # flags
NO_STREAM, DEFAULT_STREAM = -1, 1

_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}
TYPE_CODES = {dtype: _CODES[dtype.name.rstrip("0123456789")] for dtype in dtypes.TENSOR_DTYPES}


class Description(ctypes.Structure):
    """``DLTensor``"""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides", ctypes.POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )

    def dtype(self) -> DType:
        for dtype, code in TYPE_CODES.items():
            if (code, 8 * dtype.itemsize, 1) == (self.code, self.bits, self.lanes):
                return dtype
        raise BufferError(f"no dtype has DLPack's code {self.code} and {self.bits} bits")


_Deleter = ctypes.PYFUNCTYPE(None, c_void_p)


class _Legacy(ctypes.Structure):
    _fields_ = (("tensor", Description), ("context", c_void_p), ("deleter", _Deleter))
    name, used_name = b"dltensor", b"used_dltensor"
    major, flags = 1, 0


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("context", c_void_p),
        ("deleter", _Deleter),
        ("flags", c_uint64),
        ("tensor", Description),
    )
    name, used_name = b"dltensor_versioned", b"used_dltensor_versioned"


Managed = _Legacy | _Versioned


def _python_api(name: str, result: Any, *more: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, *more)((name, ctypes.pythonapi))


_is_valid = _python_api("PyCapsule_IsValid", ctypes.c_int, c_char_p)
_pointer = _python_api("PyCapsule_GetPointer", c_void_p, c_char_p)
_rename = _python_api("PyCapsule_SetName", ctypes.c_int, c_char_p)

# A capsule only points to its name, and may outlive this module.
for _kind in (_Legacy, _Versioned):
    _python_api("Py_IncRef", None)(_kind.used_name)


def contents(capsule: object) -> Managed:
    """What an unused capsule holds. The capsule still owns it."""
    for kind in (_Legacy, _Versioned):
        if _is_valid(ctypes.py_object(capsule), kind.name):
            managed = kind.from_address(_pointer(capsule, kind.name))
            if managed.major != 1:
                raise BufferError(f"DLPack {managed.major} is not supported")
            return managed
        if _is_valid(ctypes.py_object(capsule), kind.used_name):
            raise ValueError("this DLPack capsule was used already")
    raise TypeError(f"expected a DLPack capsule or __dlpack__, got {type(capsule).__name__}")


class Claim:
    """Uses up a capsule, and gives the memory back to its producer when it dies."""

    # Each has its own finalizer, which is C: one in Python could swallow Ctrl-C.
    __slots__ = ("__del__",)

    def __init__(self, capsule: object) -> None:
        managed = contents(capsule)
        deleter, address = managed.deleter, ctypes.addressof(managed)
        _rename(capsule, managed.used_name)
        if deleter:
            self.__del__ = functools.partial(deleter, address)
