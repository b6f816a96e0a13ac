"""Writes pickles of plain data. Python's own pickler needs a copy of each array's bytes, whole."""

from __future__ import annotations

import functools
import pickle
import struct
from collections import OrderedDict
from collections.abc import Iterable
from pathlib import PurePath
from typing import IO, Any, NamedTuple

import numpy as np

from numbagrad.checkpoint.values import BLOCK_BYTES, Values

_MAX_SHORT = (1 << 32) - 1  # bytes in one value, before protocol 4
_SCALARS = {type(None), bool, int, float, str}
_SHORT_TUPLES = [pickle.EMPTY_TUPLE, pickle.TUPLE1, pickle.TUPLE2, pickle.TUPLE3]


class Name(NamedTuple):
    """A class or function, which need not be installed here."""

    module: str
    name: str


class Call(NamedTuple):
    """What ``__reduce__`` would give. With ``pickle.NEWOBJ``, the class's ``__new__`` is called."""

    function: Name
    arguments: tuple[Any, ...] = ()
    state: Any = None
    opcode: bytes = pickle.REDUCE


class Array(NamedTuple):
    values: Values
    marked: bool


_DTYPE, _NDARRAY = Name("numpy", "dtype"), Name("numpy", "ndarray")
_RECONSTRUCT = Name("numpy._core.multiarray", "_reconstruct")


@functools.lru_cache(64)
def dtype_call(dtype: np.dtype[Any], marked: bool) -> Call:
    """Paddle stores bfloat16 as uint16. A mark in the dtype's metadata tells the two apart."""
    if dtype.name in ("bfloat16", "uint16"):
        bits = dtype.str if dtype.name == "uint16" else "=u2"
        dtype = np.dtype(bits, metadata={"dtype": dtype.name}) if marked else np.dtype(bits)
    else:
        dtype = np.dtype(dtype.str)  # without the user's metadata
    reduced: Any = dtype.__reduce__()
    return Call(_DTYPE, *reduced[1:])


def _pickled(value: Any, protocol: int) -> bytes:
    """Without the first and last opcodes. Protocol 4 would add a frame."""
    return pickle.dumps(value, min(protocol, 3))[2:-1]


def dump(value: Any, file: IO[bytes], protocol: int) -> None:
    pickler = _Pickler(file, protocol)
    pickler.write(pickle.PROTO + bytes([protocol]))
    pickler.save(value)
    pickler.write(pickle.STOP)
    pickler.flush()


class _Pickler:
    def __init__(self, file: IO[bytes], protocol: int) -> None:
        self._file, self._protocol = file, protocol
        self._waiting = bytearray()
        self.write = self._waiting.extend

    def flush(self) -> None:
        self._file.write(bytes(self._waiting))
        self._waiting.clear()

    def save(self, value: Any) -> None:
        kind = type(value)
        if kind in _SCALARS:
            self.write(_pickled(value, self._protocol))
        elif kind is tuple and len(value) < len(_SHORT_TUPLES):
            self._save_all(b"", value, _SHORT_TUPLES[len(value)])
        elif kind is tuple:
            self._save_all(pickle.MARK, value, pickle.TUPLE)
        elif kind is list:
            self._save_all(pickle.EMPTY_LIST + pickle.MARK, value, pickle.APPENDS)
        elif kind is dict or kind is OrderedDict:
            if kind is dict:
                self.write(pickle.EMPTY_DICT)
            else:
                self.save(Call(Name("collections", "OrderedDict")))
            items = (part for item in value.items() for part in item)
            self._save_all(pickle.MARK, items, pickle.SETITEMS)
        elif kind is set or kind is frozenset:
            self.save(Call(Name("builtins", kind.__name__), (list(value),)))
        elif kind is Name:
            self.write(pickle.GLOBAL + f"{value.module}\n{value.name}\n".encode())
        elif kind is Call:
            self.save(value.function)
            self.save(value.arguments)
            self.write(value.opcode)
            if value.state is not None:
                self.save(value.state)
                self.write(pickle.BUILD)
        elif kind is Array:
            values, marked = value
            state = 1, values.shape, dtype_call(values.dtype, marked), False, values
            self.save(Call(_RECONSTRUCT, (_NDARRAY, (0,), b"b"), state))
        elif kind is Values:
            self._save_bytes(value)
        elif isinstance(value, PurePath):  # its own pickle names a module that varies with Python
            self.save(Call(Name("pathlib", kind.__name__), (str(value),)))
        elif kind is bytes and len(value) > BLOCK_BYTES:
            self._save_bytes(Values(np.frombuffer(value, np.uint8)))
        else:
            self.write(_pickled(value, self._protocol))
        if len(self._waiting) > BLOCK_BYTES:
            self.flush()

    def _save_all(self, before: bytes, items: Iterable[Any], after: bytes) -> None:
        self.write(before)
        for item in items:
            self.save(item)
        self.write(after)

    def _save_bytes(self, values: Values) -> None:
        if self._protocol > 2:
            self._save_sized(pickle.BINBYTES, values.nbytes, values.blocks())
            return
        self.save(Name("_codecs", "encode"))  # protocol 2 has no bytes, and writes them as text
        count = sum(map(len, map(_as_text, values.blocks())))
        self._save_sized(pickle.BINUNICODE, count, map(_as_text, values.blocks()))
        self._save_all(b"", ["latin1"], pickle.TUPLE2 + pickle.REDUCE)

    def _save_sized(self, opcode: bytes, count: int, blocks: Iterable[bytes]) -> None:
        if count <= _MAX_SHORT:
            self.write(opcode + struct.pack("<I", count))
        elif self._protocol == 4:
            self.write(pickle.BINBYTES8 + struct.pack("<Q", count))
        else:
            raise ValueError("an array of more than 4 GiB needs protocol=4")
        for block in blocks:
            count -= len(block)
            if 2 * len(block) < BLOCK_BYTES and not count:
                self.write(block)
            else:
                self.flush()
                self._file.write(block)
        if count:
            raise RuntimeError("save: another thread changed a tensor while it was written")


def _as_text(block: bytes) -> bytes:
    return block.decode("latin1").encode()
