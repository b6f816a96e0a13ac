"""Calls that skip an op's body, and run at once the primitives that it ran for the same arguments.

Most ops are composites, which take longer to check their arguments and derive layouts than a small
kernel takes to run. Arguments are the same if tensors have the same layouts and are tracked alike,
and everything else has the same type and value.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numbagrad.backend.dtypes import DType
from numbagrad.backend.memo import keep
from numbagrad.core.dtype import dtype_or_default
from numbagrad.core.errors import explain
from numbagrad.core.place import chosen_device
from numbagrad.core.size import ElementCount, Size
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.definition import Function
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.interceptors import in_use
from numbagrad.dispatch.keywords import ON_RESULT
from numbagrad.dispatch.tapes import Replay, taped

# A tape costs about as much to make as this many replays save.
CALLS_BEFORE_TAPING = 16
_MOST_COUNTED = 4096
_counts: dict[int, int] = {}  # by the hash of an op and a key

# In a key, a value of another type follows its type: 1, 1.0 and True are equal.
_BARE = frozenset({int, str, type(None), DType})
_TAGGED = frozenset({bool, type, ElementCount})
_SEQUENCES = frozenset({list, tuple, Size})
_TRACKED = {False: object(), True: object()}  # by whether ops are recorded
_KEYWORDS, _ABSENT = object(), object()

Key = tuple[Any, ...]
F = TypeVar("F", bound=Function)


def replaying(name: str, general: Function) -> Function:
    """``general``, which must read no settings and give no warnings."""
    replays: dict[Key, Replay | tuple[()]] = {}  # empty if the call cannot be replayed

    def in_full(key: Key | None, x: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        args = args if x is _ABSENT else (x, *args)
        if key is None or in_use or not _is_frequent(name, key) or ON_RESULT & kwargs.keys():
            return general(*args, **kwargs)
        before = _defaults()
        result, replay = taped(general, args, kwargs)
        keep(replays, key, replay or ())
        if _defaults() != before:  # another thread has changed them meanwhile
            replays.pop(key, None)
        return result

    # All the way to a replay is spelt out here, since each frame adds a tenth to a small op.
    def call(x: Any = _ABSENT, /, *args: Any, **kwargs: Any) -> Any:
        key: Key
        if type(x) is Tensor:
            key = (x._layout,) if x._edge is None else (x._layout, _TRACKED[is_recording()])
            tensors, rest = [x], args
        else:  # the result may then be on the default device
            key, tensors, rest = (chosen_device(),), [], args if x is _ABSENT else (x, *args)
        if kwargs:
            key += _KEYWORDS, tuple(kwargs)
            rest += tuple(kwargs.values())
        for given in rest:
            kind = type(given)
            if kind in _BARE:
                key += (given,)
            elif kind in _SEQUENCES:
                items: list[Any] = [kind]
                for item in given:
                    if type(item) is int:
                        items.append(item)
                    elif isinstance(item, Tensor):
                        tensors.append(item)
                        items.append(item._layout)
                        if item._edge is not None:
                            items.append(_TRACKED[is_recording()])
                    elif item is None or item is Ellipsis:
                        items.append(item)
                    elif type(item) is slice and _BARE.issuperset(
                        map(type, bounds := (item.start, item.stop, item.step))
                    ):
                        items.append(bounds)
                    else:
                        return in_full(None, x, args, kwargs)
                key += (tuple(items),)
            elif kind in _TAGGED:
                key += kind, given
            elif kind is float:
                key += float, given or repr(given)  # the two zeros are equal too
            elif isinstance(given, Tensor):
                tensors.append(given)
                key += kind, given._layout, given._edge is not None and _TRACKED[is_recording()]
            else:
                return in_full(None, x, args, kwargs)
        replay = replays.get(key)
        if not replay or in_use:
            return in_full(key if replay is None else None, x, args, kwargs)
        try:
            return replay[0](tensors, replay[1])
        except Exception as error:
            explain(error, name)
            raise

    return call


def replayed(name: str) -> Callable[[F], F]:
    """``replaying`` as a decorator, for a part of an op whose other parts read values."""

    def declare(function: F) -> F:
        return cast(F, replaying(name, function))

    return declare


def _defaults() -> tuple[object, ...]:
    return dtype_or_default(None), chosen_device()


def _is_frequent(name: str, key: Key) -> bool:
    mark = hash((name, key))
    count = _counts.pop(mark, 0)
    if count >= CALLS_BEFORE_TAPING:
        return True
    if len(_counts) >= _MOST_COUNTED:
        _counts.clear()
    _counts[mark] = count + 1
    return False
