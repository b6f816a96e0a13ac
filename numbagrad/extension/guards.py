"""Noticing that something which a function reads, besides its arguments, has changed.

The function's bytecode names the globals and closure variables that it loads, and the attributes
and constant keys that follow each. A guard holds the value at every step of those paths, through
all the functions and layers that they lead to. Where it meets what it cannot see into, such as a
clock or a generator, it is incomplete, and never holds.
"""

from __future__ import annotations

import builtins
import dis
import enum
import functools
import itertools
import operator
import types
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from numbagrad.backend.dtypes import DType
from numbagrad.core.dtype import get_default_dtype
from numbagrad.core.place import Place
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.registry import DEFINITIONS

_MOST_VALUES = 2000  # beyond this, tracing the function costs no more than checking a guard
_MISSING = NotImplemented  # stands for an absent attribute or global

_NUMBERS = (int, float, complex, np.number, np.bool_)
_SINGLETONS = (type(None), type(...), type(NotImplemented))
_ATOMS = (*_NUMBERS, *_SINGLETONS, str, bytes, range, enum.Enum, DType, np.dtype, Place, np.ufunc)
_CONTAINERS = (tuple, list, set, frozenset, dict, OrderedDict, defaultdict)
_TRANSPARENT = (object, types.SimpleNamespace, *_CONTAINERS)  # base classes with no hidden state

# Their functions read nothing but their arguments.
_PURE_MODULES = ("math", "cmath", "_operator", "_functools")
_PURE_BUILTINS = frozenset(
    """abs all any bool callable complex dict divmod enumerate filter float getattr hasattr int
    isinstance len list map max min pow print range repr reversed round set slice sorted str sum
    super tuple type zip""".split()  # noqa: SIM905
)
_NEVER_CALLED = ("__init__", "__repr__", "__dict__", "__weakref__", "extra_repr")

_Step = tuple[Callable[..., Any], Any]  # how to look up, and the name or key


class _Path(NamedTuple):
    is_global: bool
    name: str
    steps: tuple[_Step, ...]


class _Unknowable(Exception):
    pass


def _attribute(owner: Any, name: str) -> Callable[[], Any]:
    return functools.partial(getattr, owner, name, _MISSING)


def _item(owner: Any, key: Any) -> Callable[[], Any]:
    return functools.partial(operator.getitem, owner, key)


def _steps(following: list[dis.Instruction]) -> Iterator[_Step]:
    rest = iter(following)
    for now in rest:
        if now.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            yield _attribute, now.argval
        elif now.opname == "LOAD_CONST" and next(rest).opname == "BINARY_SUBSCR":
            yield _item, now.argval
        else:
            return


@functools.lru_cache(256)
def _paths(code: types.CodeType) -> tuple[_Path, ...]:
    """What the code, and the functions defined in it, load. A path may end early, never late."""
    listed = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    paths = []
    for at, now in enumerate(listed):
        if now.opname == "IMPORT_NAME":
            raise _Unknowable
        is_global = now.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        if is_global or "LOAD_FAST" in now.opname or "DEREF" in now.opname:
            *others, last = now.argval if isinstance(now.argval, tuple) else [now.argval]
            paths += [_Path(is_global, name, ()) for name in others]
            paths.append(_Path(is_global, last, tuple(_steps(listed[at + 1 :]))))
    for inner in code.co_consts:
        paths += _paths(inner) if isinstance(inner, types.CodeType) else ()
    return tuple(dict.fromkeys(paths))


def _is_ours(module: Any) -> bool:
    return str(module).partition(".")[0] == "numbagrad"


def _same(a: Any, b: Any) -> bool:
    """Looking up a method or a computed number gives a new object each time."""
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, _NUMBERS):
        return repr(a) == repr(b)  # which tells -0.0 from 0.0, and finds nan
    return isinstance(a, str | bytes | types.MethodType | types.BuiltinMethodType) and a == b


class Guard:
    """The state that a callable can read, as it is now."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._readers: list[Callable[[], Any]] = [get_default_dtype]
        self._collections: list[Collection[Any]] = []
        self._seen: list[Any] = [get_default_dtype()]
        self._items: list[list[Any]] = []
        self._visited: dict[Any, Any] = {}  # by ids, and holding the objects so that those last
        try:
            self._watch(function)
            self.is_complete = True
        except Exception:  # a lookup may also fail, on a branch that the function does not take
            self.is_complete = False
        self._seen += [*map(len, self._items), *itertools.chain(*self._items)]

    def holds(self) -> bool:
        """Whether all is certainly as it was."""
        if not self.is_complete:
            return False
        collections, seen = self._collections, self._seen
        try:
            now = [*map(operator.call, self._readers)]
            if collections:
                now += map(len, collections)
                now += itertools.chain(*collections)
        except Exception:  # a key is gone, or another thread is changing a collection
            return False
        if len(now) != len(seen):
            return False
        return all(map(operator.is_, now, seen)) or all(map(_same, now, seen))

    def _is_new(self, *objects: Any) -> bool:
        key = tuple(map(id, objects))
        if len(self._visited) > _MOST_VALUES:
            raise _Unknowable
        return self._visited.setdefault(key, objects) is objects

    def _read(self, reader: Callable[[], Any], *source: Any) -> Any:
        value = reader()
        if self._is_new(*source):
            self._readers.append(reader)
            self._seen.append(value)
        return value

    def _watch_items(self, collection: Collection[Any]) -> None:
        if len(collection) > _MOST_VALUES:
            raise _Unknowable
        items = list(collection)
        self._collections.append(collection)
        self._items.append(items)
        for item in items:
            self._watch(item)

    def _watch(self, value: Any) -> None:
        """All that can be learned from ``value``, by calling it or in any other way."""
        if isinstance(value, _ATOMS) or not self._is_new(value):
            return
        if isinstance(value, types.FunctionType):
            self._watch_function(value)
        elif isinstance(value, types.MethodType):
            self._watch_method(value.__func__, value.__self__)
        elif isinstance(value, types.BuiltinFunctionType):
            self._watch_builtin(value)
        elif isinstance(value, functools.partial):
            self._watch((value.func, value.args, value.keywords))
        elif isinstance(value, staticmethod | classmethod):
            self._watch(value.__func__)
        elif isinstance(value, property):
            self._watch(value.fget)
        elif isinstance(value, types.ModuleType):
            if not (value.__name__ in _PURE_MODULES or _is_ours(value.__name__)):
                raise _Unknowable
        elif isinstance(value, type):
            self._watch_class(value, ())
        elif type(value) is np.ndarray and value.size <= _MOST_VALUES and value.dtype != object:
            self._read(value.tobytes, value, "tobytes")
        else:
            self._watch_object(value)

    def _watch_builtin(self, function: types.BuiltinFunctionType) -> None:
        owner, name = function.__self__, function.__name__
        if owner is builtins and name in _PURE_BUILTINS:
            return
        if owner is None:
            raise _Unknowable
        if (type(owner), name) not in ((list, "append"), (list, "extend"), (set, "add")):
            self._watch(owner)  # but those three only write

    def _watch_class(self, cls: type, skipped: Collection[str]) -> None:
        is_builtin = cls.__module__ == "builtins"
        if is_builtin and (cls.__name__ in _PURE_BUILTINS or issubclass(cls, Exception)):
            return
        if issubclass(cls, _ATOMS) and not issubclass(cls, enum.Enum):
            return
        for base in cls.__mro__:
            if base in _TRANSPARENT or _is_ours(base.__module__) or base.__module__ == "typing":
                continue
            for name, member in vars(base).items():
                is_bookkeeping = name.startswith(("__", "_abc_")) and not callable(member)
                if name not in skipped and not is_bookkeeping:
                    self._read(_item(vars(base), name), base, name, _item)
                    self._watch(member)
            self._read(vars(base).__len__, base, len)

    def _watch_object(self, value: Any) -> None:
        if isinstance(value, Tensor):
            raise _Unknowable
        if self._is_new(type(value), _NEVER_CALLED):
            self._watch_class(type(value), _NEVER_CALLED)
        if isinstance(value, _CONTAINERS):
            self._watch_items(value)
            if isinstance(value, dict):
                self._watch_items(value.values())
        elif not hasattr(value, "__dict__"):
            raise _Unknowable
        if hasattr(value, "__dict__"):
            self._watch(self._read(_attribute(value, "__dict__"), value, "__dict__"))

    def _watch_method(self, function: Any, owner: Any) -> None:
        """Only what it reads of its owner, which may be a whole model."""
        is_plain = isinstance(function, types.FunctionType) and function.__code__.co_argcount
        if is_plain and "super" not in function.__code__.co_names:
            if not _is_ours(function.__globals__.get("__name__")):
                self._watch_function(function, {function.__code__.co_varnames[0]: owner})
                return
        elif not isinstance(function, types.FunctionType) or not _is_ours(function.__module__):
            self._watch(function)
        self._watch(getattr(function, "__wrapped__", None))
        self._watch(owner)

    def _watch_function(self, function: Any, bound: dict[str, Any] | None = None) -> None:
        if function in DEFINITIONS or function is get_default_dtype:
            return
        if _is_ours(function.__globals__.get("__name__")):
            if hasattr(function, "__wrapped__"):  # such as another elementwise op
                self._watch(function.__wrapped__)
            else:  # it may read a setting
                raise _Unknowable
            return
        code = self._read(_attribute(function, "__code__"), function, "__code__")
        for name in ("__defaults__", "__kwdefaults__"):
            self._watch(self._read(_attribute(function, name), function, name))
        if bound is None and vars(function):  # whoever gets the function may read its attributes
            self._watch(vars(function))
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        for is_global, name, steps in _paths(code):
            if is_global:
                space = function.__globals__
                value = self._read(functools.partial(space.get, name, _MISSING), space, name)
                value = getattr(builtins, name, value) if value is _MISSING else value
            elif name in cells:
                value = self._read(_attribute(cells[name], "cell_contents"), cells[name], name)
            elif bound and name in bound:
                value = bound[name]
            else:
                continue
            for look_up, key in steps:
                if isinstance(value, _ATOMS):
                    break
                value = self._read(look_up(value, key), value, key, look_up)
            self._watch(value)
