"""Our own stand-ins for the globals that a checkpoint names.

NumPy's unpickling trusts the state that it is given, so none of it is called. An array is only
ever a checked shape and a plain dtype over bytes that were in the file.
"""

from __future__ import annotations

import re
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend.dtypes import bfloat16
from numbagrad.checkpoint.limits import Allowance, checked_key
from numbagrad.checkpoint.objects import OBJECT_MAKERS, VALUE_MAKERS, Parts, plain_data
from numbagrad.checkpoint.values import array_over

PLAIN_DTYPE = re.compile(r"b1|[iu][1248]|f[248]|c8|c16|[US][0-9]{1,7}")
BYTES_PER_ITEM = 64  # roughly, in a set or a dict
_MOVED = {
    "numpy.core.": "numpy._core.",
    "__builtin__.": "builtins.",
    "pathlib._local.": "pathlib.",
    "paddle.fluid.": "paddle.base.",
}


class Unfinished:
    """What a pickle makes first, and gives its state afterwards."""

    def build(self, state: Any) -> None:
        raise ValueError("an object is given a state that it cannot have")


class SavedDType(Unfinished):
    """``is_literal`` says that uint16 does not stand for bfloat16."""

    is_literal = False

    def __init__(self, code: Any, align: Any = False, copy: Any = True) -> None:
        if isinstance(code, Global) and code.name == "ml_dtypes.bfloat16":
            self.dtype = bfloat16.numpy
        elif isinstance(code, str) and PLAIN_DTYPE.fullmatch(code):
            self.dtype = np.dtype(code)
        else:
            shown = repr(code[:20]) if isinstance(code, str) else "without a name"
            raise ValueError(f"the dtype {shown} is refused; arrays may hold only numbers or text")

    def build(self, state: Any) -> None:
        order, structure = state[1], state[2:5]
        if order not in ("<", ">", "|", "=") or any(part is not None for part in structure):
            raise ValueError("a dtype with fields is refused")
        if self.dtype.name != "bfloat16":
            self.dtype = self.dtype.newbyteorder(order)
        if self.dtype.name == "uint16" and isinstance(state[-1], dict):
            mark = state[-1].get("dtype")
            self.is_literal = mark == "uint16"
            self.dtype = bfloat16.numpy if mark == "bfloat16" else self.dtype


class SavedArray(Unfinished):
    """``values`` may be read-only. They are None until the state arrives."""

    values: NDArray[Any] | None = None
    may_be_bfloat16 = False

    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance

    def build(self, state: Any) -> None:
        shape, dtype, fortran, data = state[1], state[2], state[3], state[4]
        self.values = _array(self._allowance, data, dtype, shape, "F" if fortran else "C")
        self.may_be_bfloat16 = dtype.dtype.name == "uint16" and not dtype.is_literal


class SavedObject(Unfinished):
    """An object that holds others. ``make`` is given its parts once they have been restored."""

    def __init__(self, name: str, arguments: tuple[Any, ...]) -> None:
        self.name, self.make = name, OBJECT_MAKERS.get(name, plain_data)
        self.parts = Parts(arguments, None, {}, [])

    def build(self, state: Any) -> None:
        self.parts = self.parts._replace(state=state)


class Global(Unfinished):
    """Only the name of a class or a function."""

    def __init__(self, module: Any, name: Any) -> None:
        if not isinstance(module, str) or not isinstance(name, str):
            raise ValueError("a global has no name")
        self.name = f"{module[:100]}.{name[:100]}"
        for earlier, today in _MOVED.items():
            if self.name.startswith(earlier):
                self.name = today + self.name.removeprefix(earlier)

    def call(self, allowance: Allowance, arguments: tuple[Any, ...]) -> Any:
        if self.name in OBJECT_MAKERS:
            return SavedObject(self.name, arguments)
        if self.name not in _MAKERS:
            raise self.refusal()
        allowance.spend(len(arguments) * BYTES_PER_ITEM)
        return _MAKERS[self.name](allowance, *arguments)

    def refusal(self) -> ValueError:
        return ValueError(
            f"the global {self.name!r} is refused, because loading it could run code; a checkpoint "
            "may hold tensors, arrays and other data, but no calls"
        )


def _array(allowance: Allowance, data: Any, saved: Any, shape: Any, order: Any) -> NDArray[Any]:
    if not isinstance(saved, SavedDType) or not isinstance(data, str | bytes | memoryview):
        raise ValueError("an array lacks its dtype or its bytes")
    allowance.spend(len(data))
    data = data.encode("latin1") if isinstance(data, str) else data  # from Python 2
    return array_over(data, saved.dtype, shape, order)


def _scalar(allowance: Allowance, saved: Any, data: Any) -> Any:
    if isinstance(saved, SavedDType) and not saved.dtype.itemsize:
        return saved.dtype.type()  # an empty string
    return _array(allowance, data, saved, (), "C")[()]


def _from_buffer(allowance: Allowance, data: Any, dtype: Any, shape: Any, order: Any) -> SavedArray:
    array = SavedArray(allowance)
    array.build((1, shape, dtype, order == "F", data))
    return array


def _dense_tensor(allowance: Allowance, text: Any = None, names: Any = None, *more: Any) -> Any:
    """Paddle pickles a ``DenseTensor`` as ``eval("data", {"data": array})``."""
    if isinstance(text, str) and text == "data" and isinstance(names, dict):
        return names["data"]
    raise Global("builtins", "eval").refusal()


def _items(allowance: Allowance, items: Any = ()) -> Any:
    if not isinstance(items, list | tuple):
        raise ValueError("a container is made from something other than a list")
    allowance.spend(len(items) * BYTES_PER_ITEM)
    return items


def _encode(allowance: Allowance, text: Any = "", encoding: Any = "latin1") -> bytes:
    """Protocol 2 has no bytes, and writes them as text."""
    if not isinstance(text, str) or encoding not in ("latin1", "latin-1"):
        raise ValueError("bytes are encoded as something other than Latin-1")
    allowance.spend(len(text))
    return text.encode("latin1")


def _bytearray(allowance: Allowance, data: Any = b"", *encoding: Any) -> bytearray:
    if not isinstance(data, bytes):
        return bytearray(_encode(allowance, data, *encoding))
    allowance.spend(len(data))
    return bytearray(data)


def _not_callable(*arguments: Any) -> None:
    raise ValueError("numpy.ndarray is called directly")


_MAKERS: dict[str, Callable[..., Any]] = {
    **VALUE_MAKERS,
    "numpy.ndarray": _not_callable,
    "numpy.dtype": lambda _, *arguments: SavedDType(*arguments),
    "numpy._core.multiarray._reconstruct": lambda cap, kind, shape, code: SavedArray(cap),
    "numpy._core.multiarray.scalar": _scalar,
    "numpy._core.numeric._frombuffer": _from_buffer,
    "collections.OrderedDict": lambda cap, *items: OrderedDict(
        (checked_key(pair[0]), pair[1]) for pair in _items(cap, *items)
    ),
    "builtins.tuple": lambda cap, *items: tuple(_items(cap, *items)),
    "builtins.set": lambda cap, *items: set(map(checked_key, _items(cap, *items))),
    "builtins.frozenset": lambda cap, *items: frozenset(map(checked_key, _items(cap, *items))),
    "builtins.complex": lambda _, real, imag: complex(real, imag),
    "builtins.bytes": _encode,
    "builtins.bytearray": _bytearray,
    "builtins.eval": _dense_tensor,
    "_codecs.encode": _encode,
}
