"""What people keep beside their weights: settings, paths, times and the like.

A class that a file names is never imported. A few of the standard library's are made from checked
parts, and an instance of any other becomes the plain data that it held.
"""

from __future__ import annotations

import argparse
import collections
import datetime
import decimal
import functools
import operator
import os
import pathlib
import pickle
import types
import uuid
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from numbagrad.backend.dtypes import BY_NAME, DType
from numbagrad.checkpoint.binary_format import DTYPE_CODES as _VAR_TYPES
from numbagrad.checkpoint.limits import Allowance
from numbagrad.checkpoint.pickler import Call, Name

# The numbers of `paddle.dtype`, which differ from those in a static graph.
_DATA_TYPES = {
    **{"bool": 1, "uint8": 2, "int8": 3, "int16": 5, "int32": 7, "int64": 9, "float32": 10},
    **{"float64": 11, "complex64": 12, "complex128": 13, "float16": 15, "bfloat16": 16},
}
_FACTORIES = {f"builtins.{x.__name__}": x for x in (dict, float, int, list, set, str)}
_PICKLED_AS_THEY_ARE = {
    *(datetime.date, datetime.timedelta, datetime.timezone),
    *(decimal.Decimal, range, uuid.UUID),
}
_NATIVE_PATH = "WindowsPath" if os.name == "nt" else "PosixPath"


# Values without parts that change. They are made at once, and so may be keys.


def _path(kind: type[pathlib.PurePath], allowance: Allowance, *parts: Any) -> pathlib.PurePath:
    allowance.spend(32 * sum(map(len, parts)))  # a letter and a slash become a string
    return kind(*parts)


def _moment(kind: Any, allowance: Allowance, packed: Any, *zone: Any) -> Any:
    return kind(packed, *zone).replace()  # which checks the fields


def _from_parts(kind: Any, *allowed: type) -> Callable[..., Any]:
    def make(allowance: Allowance, *parts: Any) -> Any:
        if not all(isinstance(part, allowed) for part in parts):
            raise TypeError(f"these are not the parts of a {kind.__name__}")
        sizes = (x.bit_length() if isinstance(x, int) else len(str(x)) for x in parts)
        if any(size > 1000 for size in sizes):
            raise ValueError(f"a {kind.__name__} has a part of more than 1000 digits")
        return kind(*parts)

    return make


_PATHS: dict[str, type[pathlib.PurePath]] = {
    **dict.fromkeys(["PosixPath", "PurePosixPath"], pathlib.PurePosixPath),
    **dict.fromkeys(["WindowsPath", "PureWindowsPath"], pathlib.PureWindowsPath),
    _NATIVE_PATH: pathlib.Path,
}
VALUE_MAKERS: dict[str, Callable[..., Any]] = {
    **{f"pathlib.{name}": functools.partial(_path, kind) for name, kind in _PATHS.items()},
    "datetime.date": functools.partial(_moment, datetime.date),
    "datetime.time": functools.partial(_moment, datetime.time),
    "datetime.datetime": functools.partial(_moment, datetime.datetime),
    "datetime.timedelta": _from_parts(datetime.timedelta, int),
    "datetime.timezone": _from_parts(datetime.timezone, datetime.timedelta, str),
    "decimal.Decimal": _from_parts(decimal.Decimal, str),
    "builtins.range": _from_parts(range, int),
    "builtins.xrange": _from_parts(range, int),
}


# Objects that hold others. They are made last, when those have been restored.


class Parts(NamedTuple):
    """All that a pickle says about an object."""

    arguments: tuple[Any, ...]
    state: Any
    entries: dict[Any, Any]
    items: list[Any]


def _attributes(state: Any) -> dict[str, Any]:
    """A class with slots gives two dicts. One with a state of its own may give anything."""
    halves = state if type(state) is tuple and len(state) == 2 else [state]
    dicts = [half for half in halves if half is not None]
    if all(isinstance(x, dict) and all(type(key) is str for key in x) for x in dicts):
        return {key: value for x in dicts for key, value in x.items()}
    return {"state": state}


def _namespace(kind: type, parts: Parts) -> Any:
    made = kind()
    vars(made).update(_attributes(parts.state))
    return made


def plain_data(parts: Parts) -> Any:
    """For an instance of a class that is not known here."""
    if parts.entries or parts.items:
        return parts.entries or parts.items
    if len(parts.arguments) == 1 and isinstance(parts.arguments[0], int | float | str | bytes):
        return parts.arguments[0]  # of a subclass of that type
    return parts.arguments or _namespace(types.SimpleNamespace, parts)


def _dtype(codes: dict[str, int], parts: Parts) -> Any:
    names = [name for name, code in codes.items() if code == operator.index(parts.state)]
    return BY_NAME[names[0]] if names else plain_data(parts)


def _generator_state(parts: Parts) -> tuple[int, int]:
    """Our generator is not Paddle's. It gets the seed, and a stream that this state alone fixes."""
    _, seed, offset, engine = parts.state
    if not isinstance(engine, list):
        raise TypeError("expected a list")
    digest = zlib.crc32(bytes(engine), operator.index(offset) % (1 << 32))
    return operator.index(seed), digest << 28


def _deque(parts: Parts) -> collections.deque[Any]:
    first, *limit = parts.arguments or [()]
    if not isinstance(first, list | tuple):
        raise TypeError("expected a list")
    return collections.deque([*first, *parts.items], *limit)


def _defaultdict(parts: Parts) -> dict[Any, Any]:
    factory = next((_FACTORIES.get(x) for x in parts.arguments if isinstance(x, str)), None)
    return collections.defaultdict(factory, parts.entries)


OBJECT_MAKERS: dict[str, Callable[[Parts], Any]] = {
    "argparse.Namespace": functools.partial(_namespace, argparse.Namespace),
    "types.SimpleNamespace": functools.partial(_namespace, types.SimpleNamespace),
    "builtins.slice": lambda parts: slice(*parts.arguments),
    "collections.Counter": lambda parts: collections.Counter(dict(parts.arguments[0].items())),
    "collections.defaultdict": _defaultdict,
    "collections.deque": _deque,
    "uuid.UUID": lambda parts: uuid.UUID(int=operator.index(parts.state["int"])),
    "paddle.dtype": functools.partial(_dtype, _DATA_TYPES),
    "paddle.base.libpaddle.DataType": functools.partial(_dtype, _DATA_TYPES),
    "paddle.base.libpaddle.VarDesc.VarType": functools.partial(_dtype, _VAR_TYPES),
    "paddle.base.libpaddle.GeneratorState": _generator_state,
}


def to_save(value: Any, plain: Callable[[Any], Any]) -> Any:
    """One of the above, as the pickler takes it; or None. ``plain`` does that for what it holds."""
    kind = type(value)
    if kind in (argparse.Namespace, types.SimpleNamespace):
        return Call(Name(kind.__module__, kind.__name__), state=plain(vars(value)))
    if isinstance(value, pathlib.PurePath):
        name = next(base.__name__ for base in kind.__mro__ if base.__name__ in _PATHS)
        return _PATHS[name](value)
    if kind in (datetime.datetime, datetime.time):
        return value if isinstance(value.tzinfo, datetime.timezone | None) else None
    if kind in _PICKLED_AS_THEY_ARE:
        return value
    if kind is bytearray:
        return Call(Name("builtins", "bytearray"), (bytes(value),))
    if kind is slice:
        return Call(Name("builtins", "slice"), plain((value.start, value.stop, value.step)))
    if kind is collections.deque:
        return Call(Name("collections", "deque"), plain((list(value), value.maxlen)))
    if kind is DType and value.name in _DATA_TYPES:
        return Call(Name("paddle", "dtype"), (), _DATA_TYPES[value.name], pickle.NEWOBJ)
    return None
