"""Our own stand-ins for the few globals that a checkpoint may name.

NumPy's unpickling trusts the state that it is given, so none of it is called. An array is only
ever a checked shape and a plain dtype over bytes that were in the file.
"""

from __future__ import annotations

import math
import re
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.checkpoint.limits import Allowance, checked_key, checked_shape

PLAIN_DTYPE = re.compile(r"b1|[iu][1248]|f[248]|c8|c16|[US][1-9][0-9]{0,6}")
_BYTES_PER_ITEM = 64  # roughly, in a set or a dict


class Unfinished:
    """What a pickle makes first, and gives its state afterwards."""

    def build(self, state: Any) -> None:
        raise ValueError("an object is given a state that it cannot have")


class SavedDType(Unfinished):
    def __init__(self, code: Any, align: Any = False, copy: Any = True) -> None:
        if not isinstance(code, str) or not PLAIN_DTYPE.fullmatch(code):
            shown = repr(code[:20]) if isinstance(code, str) else "without a name"
            raise ValueError(f"the dtype {shown} is refused; arrays may hold only numbers or text")
        self.dtype = np.dtype(code)

    def build(self, state: Any) -> None:
        order, structure = state[1], state[2:5]
        if order not in ("<", ">", "|", "=") or any(part is not None for part in structure):
            raise ValueError("a dtype with fields is refused")
        self.dtype = self.dtype.newbyteorder(order)


class SavedArray(Unfinished):
    """``values`` may be read-only. They are None until the state arrives."""

    values: NDArray[Any] | None = None

    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance

    def build(self, state: Any) -> None:
        shape, dtype, fortran, data = state[1], state[2], state[3], state[4]
        self.values = _array(self._allowance, data, dtype, shape, "F" if fortran else "C")


class Global(Unfinished):
    def __init__(self, name: str, make: Callable[..., Any]) -> None:
        self.name, self.make = name, make


def _array(allowance: Allowance, data: Any, saved: Any, shape: Any, order: Any) -> NDArray[Any]:
    if not isinstance(saved, SavedDType) or not isinstance(data, str | bytes | memoryview):
        raise ValueError("an array lacks its dtype or its bytes")
    allowance.spend(len(data))
    dtype, shape = saved.dtype, checked_shape(shape, saved.dtype.itemsize)
    if len(data) != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"{len(data)} bytes are not an array of {dtype.name} {list(shape)}")
    data = data.encode("latin1") if isinstance(data, str) else data  # from Python 2
    flat = np.frombuffer(data, dtype).astype(dtype.newbyteorder("="), copy=False)
    if dtype.kind == "b":
        flat = flat.view(np.uint8) != 0  # kernels count on 0 and 1
    elif dtype.kind == "U" and flat.view(np.uint32).max(initial=0) > 0x10FFFF:
        raise ValueError("an array holds text that is not Unicode")
    return flat.reshape(shape, order="F" if order == "F" else "C")


def _from_buffer(allowance: Allowance, data: Any, dtype: Any, shape: Any, order: Any) -> SavedArray:
    array = SavedArray(allowance)
    array.values = _array(allowance, data, dtype, shape, order)
    return array


def _items(allowance: Allowance, items: Any = ()) -> Any:
    if not isinstance(items, list | tuple):
        raise ValueError("a container is made from something other than a list")
    allowance.spend(len(items) * _BYTES_PER_ITEM)
    return items


def _encode(allowance: Allowance, text: Any = "", encoding: Any = "latin1") -> bytes:
    """Protocol 2 has no bytes, and writes them as text."""
    if not isinstance(text, str) or encoding not in ("latin1", "latin-1"):
        raise ValueError("bytes are encoded as something other than Latin-1")
    allowance.spend(len(text))
    return text.encode("latin1")


def _not_callable(*arguments: Any) -> None:
    raise ValueError("numpy.ndarray is called directly")


_MAKERS: dict[str, Callable[..., Any]] = {
    "numpy.ndarray": _not_callable,
    "numpy.dtype": lambda _, *arguments: SavedDType(*arguments),
    "numpy._core.multiarray._reconstruct": lambda cap, kind, shape, code: SavedArray(cap),
    "numpy._core.multiarray.scalar": lambda cap, dtype, data: _array(cap, data, dtype, (), "C")[()],
    "numpy._core.numeric._frombuffer": _from_buffer,
    "collections.OrderedDict": lambda cap, *items: OrderedDict(
        (checked_key(pair[0]), pair[1]) for pair in _items(cap, *items)
    ),
    "builtins.tuple": lambda cap, *items: tuple(_items(cap, *items)),
    "builtins.set": lambda cap, *items: set(map(checked_key, _items(cap, *items))),
    "builtins.frozenset": lambda cap, *items: frozenset(map(checked_key, _items(cap, *items))),
    "builtins.complex": lambda _, real, imag: complex(real, imag),
    "builtins.bytes": _encode,
    "_codecs.encode": _encode,
}


def find_global(module: Any, name: Any) -> Global:
    if not isinstance(module, str) or not isinstance(name, str):
        raise ValueError("a global has no name")
    full = f"{module[:100]}.{name[:100]}"
    today = full.replace("numpy.core.", "numpy._core.").replace("__builtin__.", "builtins.")
    if today not in _MAKERS:
        raise ValueError(
            f"the global {full!r} is refused, because loading it could run code; a checkpoint may "
            "hold only tensors, arrays, numbers, strings and plain containers"
        )
    return Global(full, _MAKERS[today])
