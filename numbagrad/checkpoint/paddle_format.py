"""Paddle's checkpoints: a pickle in which NumPy arrays stand for tensors.

A dict of tensors holds bare arrays, and a table of the tensors' names. In anything else a tensor is
the pair ``(name, array)``. A file with neither is taken to mean a tensor by every array. bfloat16
is stored as uint16.
"""

from __future__ import annotations

import pickle
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import BY_NAME, TENSOR_DTYPES, bfloat16, uint8
from numbagrad.backend.layout import Layout
from numbagrad.checkpoint.constructors import PLAIN_DTYPE, SavedArray, Unfinished
from numbagrad.checkpoint.limits import Allowance, check_depth, checked_key, checked_shape
from numbagrad.checkpoint.unpickler import Unpickler
from numbagrad.core import host
from numbagrad.core.place import device_at
from numbagrad.core.sharing import lend
from numbagrad.core.tensor import Tensor, allocate, tensor_over
from numbagrad.ops.creation import to_tensor

NAME_TABLE = "StructuredToParameterName@@"
PARTS_TABLE = "UnpackBigParamInfor@@"
MAX_PART_BYTES = (1 << 30) - 1  # before protocol 4, a larger array is saved in parts

_SCALARS: tuple[Any, ...] = (type(None), bool, int, float, complex, str, bytes)
_TENSOR_DTYPES = {dtype.name for dtype in TENSOR_DTYPES}


class _Values:
    """A tensor's array. Unless ``now``, it is fetched when its turn comes to be written."""

    def __init__(self, x: Tensor, now: bool) -> None:
        self.name, self.nbytes = x.name, x._layout.size * x.element_size()
        self._source = host.numpy(x) if now else x

    def array(self) -> NDArray[Any]:
        source = self._source
        return _stored(host.numpy(source) if isinstance(source, Tensor) else source)


def _stored(array: NDArray[Any]) -> NDArray[Any]:
    return array.view(np.uint16) if array.dtype.name == "bfloat16" else array


def plan_write(obj: Any, protocol: int, snapshot: bool) -> Callable[[IO[bytes]], None]:
    """Check all of ``obj`` now. With ``snapshot``, later changes to it do not reach the file."""
    pairs: list[tuple[str, _Values]] = []

    def plain(value: Any, where: str, depth: int) -> Any:
        if type(value) in _SCALARS:
            return value
        if isinstance(value, Tensor):
            checked_shape(value._layout.shape, value.element_size())
            values = _Values(value, snapshot)
            pairs.append((values.name, values))
            return pairs[-1]
        if isinstance(value, np.ndarray | np.generic) and not isinstance(value, str | bytes):
            return _plain_array(value, where, snapshot)
        for kind in _SCALARS[2:]:
            if isinstance(value, kind):  # such as a member of an IntEnum
                return kind(*value.__getnewargs__())
        check_depth(depth + 1)
        if isinstance(value, Mapping):
            return (OrderedDict if isinstance(value, OrderedDict) else dict)(
                (checked_key(plain(k, where, depth)), plain(v, f"{where}[{k!r}]", depth + 1))
                for k, v in value.items()
            )
        for kind in (list, tuple, set, frozenset):
            if isinstance(value, kind):
                items = (plain(x, f"{where}[{at}]", depth + 1) for at, x in enumerate(value))
                return kind(items if kind in (list, tuple) else map(checked_key, items))
        advice = "its state_dict()" if hasattr(value, "state_dict") else "it as a dict or a string"
        raise TypeError(
            f"{where} is a {type(value).__name__}, which could not be loaded without running code; "
            f"save {advice}"
        )

    saved = plain(obj, "obj", 0)
    if isinstance(saved, dict):
        names = {key: saved[key][0] for key, x in obj.items() if isinstance(x, Tensor)}
        others_are_dicts = all(key in names or isinstance(x, dict) for key, x in saved.items())
        if len(names) == len(pairs) and others_are_dicts:
            saved = {key: x[1] if key in names else x for key, x in saved.items()}
            saved[NAME_TABLE] = names
            if protocol < 4:
                _split_large(saved)
    return lambda file: _Pickler(file, protocol).dump(saved)


def _plain_array(value: Any, where: str, snapshot: bool) -> Any:
    array = _stored(np.array(value, copy=snapshot or None))
    if not PLAIN_DTYPE.fullmatch(array.dtype.__reduce__()[1][0]):
        raise TypeError(f"{where} has dtype {array.dtype}; arrays may hold only numbers or text")
    checked_shape(array.shape, array.itemsize)
    return array[()] if isinstance(value, np.generic) and array.dtype == value.dtype else array


def _split_large(saved: dict[Any, Any]) -> None:
    for key, value in list(saved.items()):
        if isinstance(value, _Values) and value.nbytes > MAX_PART_BYTES:
            array = saved.pop(key).array()
            flat, step = array.reshape(-1), MAX_PART_BYTES // array.itemsize
            starts = enumerate(range(0, flat.size, step))
            parts = {f"{key}@@.{number}": flat[at : at + step] for number, at in starts}
            saved.update(parts)
            entry = {"OriginShape": array.shape, "slices": list(parts)}
            saved.setdefault(PARTS_TABLE, {})[key] = entry


class _Pickler(pickle.Pickler):
    def __init__(self, file: IO[bytes], protocol: int) -> None:
        super().__init__(file, protocol)
        self.fast = True  # a memo would keep a copy of every tensor until the end

    def reducer_override(self, obj: Any) -> Any:
        return obj.array().__reduce__() if isinstance(obj, _Values) else NotImplemented


def as_loaded(array: NDArray[Any], return_numpy: bool, name: str | None = None) -> Any:
    """A tensor, if it is wanted and has such a dtype."""
    if return_numpy or array.dtype.name not in _TENSOR_DTYPES:
        return array if array.flags.owndata else array.copy()
    x = to_tensor(array)
    if name:
        x.name = name
    return x


class _Rooms:
    """Tensor memory that arrays are read straight into. One tensor may then keep each piece."""

    def __init__(self) -> None:
        self._unclaimed = weakref.WeakValueDictionary[int, Storage]()  # by address

    def make(self, nbytes: int) -> memoryview:
        room = allocate(Layout(device_at("cpu"), uint8, (nbytes,)))
        array = lend(room, uint8.numpy)
        self._unclaimed[array.ctypes.data] = room._storage
        return array.data

    def claim(self, values: NDArray[Any]) -> Tensor | None:
        if not values.flags.c_contiguous or values.dtype.name not in _TENSOR_DTYPES:
            return None
        storage = self._unclaimed.pop(values.ctypes.data, None)
        layout = Layout(device_at("cpu"), BY_NAME[values.dtype.name], values.shape)
        return None if storage is None else tensor_over(storage, 0, layout)


def _is_pair(value: Any) -> bool:
    return type(value) is tuple and len(value) == 2 and [*map(type, value)] == [str, SavedArray]


def _children(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, dict) else value


class _Restorer:
    """Turns what was unpickled into what was saved."""

    def __init__(self, allowance: Allowance, return_numpy: bool, rooms: _Rooms) -> None:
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
        elif isinstance(value, Unfinished):
            raise ValueError("it holds a class, a dtype or half an array in place of a value")
        if not isinstance(value, dict | list | tuple):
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
        if values.dtype == np.uint16 and (name is not None or not self._return_numpy):
            values = values.view(bfloat16.numpy)
        x = self._rooms.claim(values)
        if x is None:
            return as_loaded(values, self._return_numpy, name)
        if name:
            x.name = name
        return x

    def restore(self, value: Any) -> Any:
        if _is_pair(value):
            name, saved = value
            if self.pairs_are_tensors and saved.values.dtype.name in (*_TENSOR_DTYPES, "uint16"):
                return self.tensor(saved, name)
            return name, self._take(saved).copy()
        if isinstance(value, SavedArray):
            bare = self.bare_arrays_are_tensors
            return self.tensor(value, None) if bare else self._take(value).copy()
        if not isinstance(value, dict | list | tuple):
            return bytes(value) if isinstance(value, memoryview) else value
        if id(value) not in self._restored:
            items: Any = [self.restore(child) for child in _children(value)]
            items = zip(value, items, strict=True) if isinstance(value, dict) else items
            self._restored[id(value)] = type(value)(items)
        return self._restored[id(value)]


def _join_large(saved: dict[Any, Any], allowance: Allowance) -> None:
    try:
        for key, entry in saved.pop(PARTS_TABLE).items():
            parts = [saved.pop(checked_key(name)).values for name in entry["slices"]]
            if len({part.dtype for part in parts}) != 1:
                raise TypeError("the parts differ in dtype")
            allowance.spend(sum(part.nbytes for part in parts))
            shape = checked_shape(entry["OriginShape"], parts[0].itemsize)
            saved[key] = SavedArray(allowance)
            saved[key].values = np.concatenate(parts, axis=None).reshape(shape)
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError("the parts of a large tensor do not fit together") from error


def read(file: IO[bytes], return_numpy: bool, keep_name_table: bool) -> Any:
    allowance, rooms = Allowance(), _Rooms()
    stays_here = not return_numpy and device_at() is device_at("cpu")
    saved = Unpickler(file, allowance, rooms.make if stays_here else None).load()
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
