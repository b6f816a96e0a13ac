"""Paddle's checkpoints: a pickle in which NumPy arrays stand for tensors.

A dict of tensors holds bare arrays, and a table of the tensors' names. In anything else a tensor is
the pair ``(name, array)``. A file with neither is taken to mean a tensor by every array. bfloat16
is stored as uint16; the dtype of an array that was no tensor says which of the two it is.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend.dtypes import bfloat16
from numbagrad.checkpoint import objects, pickler
from numbagrad.checkpoint.constructors import (
    BYTES_PER_ITEM,
    PLAIN_DTYPE,
    Global,
    SavedArray,
    SavedDType,
    SavedObject,
)
from numbagrad.checkpoint.limits import Allowance, check_depth, checked_key, checked_shape
from numbagrad.checkpoint.pickler import Array, Call, Name, dtype_call
from numbagrad.checkpoint.source import Source
from numbagrad.checkpoint.unpickler import Unpickler
from numbagrad.checkpoint.values import TENSOR_DTYPE_NAMES, Rooms, Values
from numbagrad.core.tensor import Tensor

NAME_TABLE = "StructuredToParameterName@@"
PARTS_TABLE = "UnpackBigParamInfor@@"
MAX_PART_BYTES = (1 << 30) - 1  # before protocol 4, a larger array is saved in parts

_SCALARS: tuple[Any, ...] = (type(None), bool, int, float, complex, str, bytes)


def plan_write(obj: Any, protocol: int, snapshot: bool) -> Callable[[IO[bytes]], None]:
    """Check all of ``obj`` now. With ``snapshot``, later changes to it do not reach the file."""
    tensors = 0

    def plain(value: Any, where: str, depth: int) -> Any:
        nonlocal tensors
        if type(value) in _SCALARS:
            return value
        if isinstance(value, Tensor):
            tensors += 1
            return value.name, Array(Values(value, snapshot), marked=False)
        if isinstance(value, np.ndarray | np.generic | np.dtype) and not isinstance(
            value, str | bytes
        ):
            return _plain_numpy(value, where, snapshot)
        for kind in _SCALARS[2:]:
            if isinstance(value, kind):  # such as a member of an IntEnum
                return kind(*value.__getnewargs__())
        if isinstance(value, Mapping):
            check_depth(depth + 1)
            return (OrderedDict if isinstance(value, OrderedDict) else dict)(
                (checked_key(plain(k, where, depth)), plain(v, f"{where}[{k!r}]", depth + 1))
                for k, v in value.items()
            )
        for kind in (list, tuple, set, frozenset):
            if isinstance(value, kind):
                check_depth(depth + 1)
                items = (plain(x, f"{where}[{at}]", depth + 1) for at, x in enumerate(value))
                return kind(items if kind in (list, tuple) else map(checked_key, items))
        other = objects.to_save(value, lambda parts: plain(parts, where, depth + 1))
        if other is not None:
            check_depth(depth + 2)  # as loading counts: the object, and its parts
            return other
        advice = "its state_dict()" if hasattr(value, "state_dict") else "it as a dict or a string"
        raise TypeError(
            f"{where} is a {type(value).__name__}, which could not be loaded without running code; "
            f"save {advice}"
        )

    saved = plain(obj, "obj", 0)
    if isinstance(saved, dict):
        names = {key: saved[key][0] for key, x in obj.items() if isinstance(x, Tensor)}
        others_are_dicts = all(key in names or isinstance(x, dict) for key, x in saved.items())
        if len(names) == tensors and others_are_dicts:
            saved = {key: x[1] if key in names else x for key, x in saved.items()}
            saved[NAME_TABLE] = names
            if protocol < 4:
                _split_large(saved)
    return lambda file: pickler.dump(saved, file, protocol)


def _plain_numpy(value: Any, where: str, snapshot: bool) -> Any:
    dtype = value if isinstance(value, np.dtype) else value.dtype
    code = dtype.str[1:] if dtype.kind != "U" else f"U{dtype.itemsize // 4}"
    if not (PLAIN_DTYPE.fullmatch(code) or dtype.name == "bfloat16"):
        raise TypeError(f"{where} has dtype {dtype}; arrays may hold only numbers or text")
    if isinstance(value, np.ndarray):
        return Array(Values(value, snapshot), marked=True)
    if isinstance(value, np.dtype):
        return dtype_call(dtype, marked=True)
    if dtype.name != "bfloat16":
        return value
    parts = dtype_call(dtype, marked=True), np.asarray(value).tobytes()
    return Call(Name("numpy._core.multiarray", "scalar"), parts)


def _split_large(saved: dict[Any, Any]) -> None:
    for key, array in list(saved.items()):
        if isinstance(array, Array) and array.values.nbytes > MAX_PART_BYTES:
            whole = saved.pop(key).values
            flat, step = whole.source.reshape([-1]), MAX_PART_BYTES // whole.dtype.itemsize
            parts = {
                f"{key}@@.{number}": Array(Values(flat[at : at + step]), marked=False)
                for number, at in enumerate(range(0, len(flat), step))
            }
            saved.update(parts)
            entry = {"OriginShape": whole.shape, "slices": list(parts)}
            saved.setdefault(PARTS_TABLE, {})[key] = entry


def _is_pair(value: Any) -> bool:
    return type(value) is tuple and len(value) == 2 and [*map(type, value)] == [str, SavedArray]


def _children(value: Any) -> Iterable[Any]:
    if isinstance(value, SavedObject):
        return value.parts
    return value.values() if isinstance(value, dict) else value


class _Restorer:
    """Turns what was unpickled into what was saved."""

    def __init__(self, allowance: Allowance, return_numpy: bool, rooms: Rooms) -> None:
        self._allowance, self._return_numpy, self._rooms = allowance, return_numpy, rooms
        self._heights: dict[int, int] = {}
        self._restored: dict[int, Any] = {}
        self._uses: dict[int, int] = {}
        self.has_pairs = self.bare_arrays_are_tensors = self.pairs_are_tensors = False

    def survey(self, value: Any, depth: int = 0) -> int:
        """Check the limits before any tensor is made. The result is how deep ``value`` nests."""
        if _is_pair(value):
            self.has_pairs, value = True, value[1]
        if isinstance(value, SavedArray) and value.values is not None:
            self._allowance.spend(value.values.nbytes * (id(value) in self._uses))
            self._uses[id(value)] = self._uses.get(id(value), 0) + 1
        elif isinstance(value, SavedArray):
            raise ValueError("it holds half an array")
        if not isinstance(value, dict | list | tuple | SavedObject):
            return 0
        if id(value) not in self._heights:
            check_depth(depth + 1)
            height = 0
            for child in _children(value):
                height = max(height, self.survey(child, depth + 1))
            self._heights[id(value)] = height + 1
        check_depth(depth + self._heights[id(value)])
        return self._heights[id(value)]

    def _take(self, saved: SavedArray) -> NDArray[Any]:
        """The file's bytes are let go at their last use, so they and the tensors never add up."""
        values = saved.values
        assert values is not None
        self._uses[id(saved)] -= 1
        if not self._uses[id(saved)]:
            saved.values = None
        return values.view()

    def tensor(self, saved: SavedArray, name: str | None) -> Any:
        values = self._take(saved)
        if saved.may_be_bfloat16 and (name is not None or not self._return_numpy):
            values = values.view(bfloat16.numpy)
        return self._rooms.loaded(values, name)

    def restore(self, value: Any) -> Any:
        if _is_pair(value):
            name, saved = value
            fits = saved.may_be_bfloat16 or saved.values.dtype.name in TENSOR_DTYPE_NAMES
            if self.pairs_are_tensors and fits:
                return self.tensor(saved, name)
            return name, self._take(saved).copy()
        if isinstance(value, SavedArray):
            bare = self.bare_arrays_are_tensors
            return self.tensor(value, None) if bare else self._take(value).copy()
        if isinstance(value, SavedDType):
            return value.dtype
        if isinstance(value, Global):
            return value.name
        if not isinstance(value, dict | list | tuple | SavedObject):
            return bytes(value) if isinstance(value, memoryview) else value
        if id(value) not in self._restored:
            items: Any = [self.restore(child) for child in _children(value)]
            if isinstance(value, SavedObject):
                self._restored[id(value)] = self._made(value, objects.Parts(*items))
            else:
                items = zip(value, items, strict=True) if isinstance(value, dict) else items
                self._restored[id(value)] = type(value)(items)
        return self._restored[id(value)]

    def _made(self, saved: SavedObject, parts: objects.Parts) -> Any:
        """Its parts are copied, and many objects may name the same large one."""
        states = parts.state[:4] if type(parts.state) is tuple else [parts.state]
        for part in (parts.arguments, *parts.arguments[:1], *states):
            if isinstance(part, dict | list | tuple | str | bytes):
                self._allowance.spend(BYTES_PER_ITEM * len(part))
        try:
            return saved.make(parts)
        except (TypeError, LookupError, AttributeError, ArithmeticError) as error:
            raise ValueError(f"a {saved.name} in it is damaged") from error


def _join_large(saved: dict[Any, Any], allowance: Allowance) -> None:
    try:
        for key, entry in saved.pop(PARTS_TABLE).items():
            arrays = [saved.pop(checked_key(name)) for name in entry["slices"]]
            parts = [array.values for array in arrays]
            if len({part.dtype for part in parts}) != 1:
                raise TypeError("the parts differ in dtype")
            allowance.spend(sum(part.nbytes for part in parts))
            shape = checked_shape(entry["OriginShape"], parts[0].itemsize)
            saved[key] = SavedArray(allowance)
            saved[key].values = np.concatenate(parts, axis=None).reshape(shape)
            saved[key].may_be_bfloat16 = arrays[0].may_be_bfloat16
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError("the parts of a large tensor do not fit together") from error


def read(source: Source, return_numpy: bool, keep_name_table: bool) -> Any:
    allowance, rooms = Allowance(source), Rooms(return_numpy)
    saved = Unpickler(source, allowance, rooms.make).load()
    if isinstance(saved, dict) and PARTS_TABLE in saved:
        _join_large(saved, allowance)
    restorer = _Restorer(allowance, return_numpy, rooms)
    restorer.survey(saved)
    if not (isinstance(saved, dict) and NAME_TABLE in saved):
        restorer.pairs_are_tensors = True
        restorer.bare_arrays_are_tensors = not restorer.has_pairs
        return restorer.restore(saved)
    names = saved[NAME_TABLE]
    if not isinstance(names, dict) or not all(isinstance(name, str) for name in names.values()):
        raise ValueError("its table of names is damaged")
    return {
        key: restorer.tensor(value, names[key])
        if key in names and isinstance(value, SavedArray)
        else restorer.restore(value)
        for key, value in saved.items()
        if keep_name_table or key != NAME_TABLE
    }
