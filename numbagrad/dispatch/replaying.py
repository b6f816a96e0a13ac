"""Calls that skip an op's body, and run at once the primitives that it ran for the same arguments.

Most ops are composites, which take longer to check their arguments and derive layouts than a small
kernel takes to run. Arguments are the same if tensors have the same layouts and are tracked alike,
and everything else has the same type and value.
"""

from __future__ import annotations

from typing import Any

from numbagrad.backend.dtypes import DType
from numbagrad.backend.memo import keep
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
_TRACKED, _OPEN = object(), object()  # a sequence is closed by its type


def replaying(name: str, general: Function) -> Function:
    """``general``, which must draw no random numbers, read no settings and give no warnings."""
    replays: dict[tuple[Any, ...], Replay | tuple[()]] = {}  # empty if there can be none

    def call(*args: Any, **kwargs: Any) -> Any:
        if in_use:
            return general(*args, **kwargs)
        parts: list[Any] = [is_recording()]
        tensors = []
        for given in (*args, *kwargs.values()) if kwargs else args:
            kind = type(given)
            if kind is Tensor:
                tensors.append(given)
                parts.append(given._layout)
                if given._edge is not None:
                    parts.append(_TRACKED)
            elif kind in _BARE:
                parts.append(given)
            elif kind in _SEQUENCES:
                parts.append(_OPEN)
                for item in given:
                    if type(item) is int:
                        parts.append(item)
                    elif isinstance(item, Tensor):
                        tensors.append(item)
                        parts.append(item._layout)
                        if item._edge is not None:
                            parts.append(_TRACKED)
                    else:
                        return general(*args, **kwargs)
                parts.append(kind)
            elif kind in _TAGGED:
                parts += kind, given
            elif kind is float:
                parts += float, given or repr(given)  # the two zeros are equal too
            elif isinstance(given, Tensor):
                tensors.append(given)
                parts += Tensor, kind, given._layout, given._edge is None
            else:
                return general(*args, **kwargs)
        if kwargs:
            parts.append(tuple(kwargs))
        if not tensors:
            parts.append(chosen_device())
        replay = replays.get(key := tuple(parts))
        if replay:
            try:
                return replay[0](tensors, replay[1])
            except Exception as error:
                explain(error, name)
                raise
        if replay is not None or not _is_frequent(name, key) or not ON_RESULT.isdisjoint(kwargs):
            return general(*args, **kwargs)
        result, made = taped(general, args, kwargs)
        keep(replays, key, made or ())
        return result

    return call


def _is_frequent(name: str, key: tuple[Any, ...]) -> bool:
    mark = hash((name, key))
    count = _counts.pop(mark, 0)
    if count >= CALLS_BEFORE_TAPING:
        return True
    if len(_counts) >= _MOST_COUNTED:
        _counts.clear()
    _counts[mark] = count + 1
    return False
