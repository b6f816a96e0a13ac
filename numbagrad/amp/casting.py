"""The interceptor behind ``auto_cast``. It casts an op's operands, and not those of its parts."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from numbagrad.amp import op_lists
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.core.interception import Interceptor, Proceed, as_written
from numbagrad.core.tensor import Tensor

_CASTABLE = (dtypes.float32, *dtypes.HALVES)
_OPS = ("numbagrad.ops", "numbagrad.signal", "numbagrad.nn.initializer")


class _Kind(enum.Enum):
    NO_OP = enum.auto()  # the ops that it calls are cast
    UNTOUCHED = enum.auto()
    WHITE = enum.auto()
    BLACK = enum.auto()
    UNLISTED = enum.auto()


class _Treatment(NamedTuple):
    kind: _Kind
    leading: tuple[str, ...] | None = None  # the only parameters to cast
    after: bool = False
    only_if: Callable[..., bool] | None = None  # of a call's arguments; or else it is unlisted


def _castable_dtypes(values: Iterable[Any], found: set[DType]) -> set[DType]:
    for value in values:
        if isinstance(value, Tensor):
            if value._layout.dtype in _CASTABLE:
                found.add(value._layout.dtype)
        elif type(value) in (list, tuple):
            _castable_dtypes(value, found)
    return found


def _cast(value: Any, dtype: DType) -> Any:
    if isinstance(value, Tensor):
        own = value._layout.dtype
        return value.cast(dtype) if own is not dtype and own in _CASTABLE else value
    if type(value) in (list, tuple):
        return type(value)([_cast(item, dtype) for item in value])
    return value


def _call_in(
    dtype: DType, how: _Treatment, proceed: Proceed, function: Any, args: Any, kwargs: Any
) -> Any:
    if how.after:
        return _cast(proceed(function, args, kwargs), dtype)
    count = len(args if how.leading is None else how.leading)
    args = (*_cast(args[:count], dtype), *args[count:])
    kwargs = {
        key: _cast(value, dtype) if key != "out" and key in (how.leading or kwargs) else value
        for key, value in kwargs.items()
    }
    return proceed(function, args, kwargs)


class Autocast(Interceptor):
    """One setting of ``auto_cast``. ``white`` and ``black`` override the standard lists."""

    def __init__(
        self, level: str, dtype: DType, promotes: bool, white: frozenset[str], black: frozenset[str]
    ) -> None:
        self.level, self.dtype, self._promotes = level, dtype, promotes or level != "O2"
        standard = {"O1": op_lists.BLACK, "O2": op_lists.BLACK_IN_O2}.get(level, frozenset())
        self._kinds = {
            **dict.fromkeys(op_lists.WHITE, _Kind.WHITE),
            **dict.fromkeys(standard, _Kind.BLACK),
            **dict.fromkeys(op_lists.with_our_names(white), _Kind.WHITE),
            **dict.fromkeys(op_lists.with_our_names(black), _Kind.BLACK),
            **dict.fromkeys(white, _Kind.WHITE),  # a name itself counts for more than a synonym
        }
        self._chosen = white | black
        self._treatments: dict[Any, _Treatment] = {}

    def _treatment(self, function: Any) -> _Treatment:
        original = inspect.unwrap(function)  # of an alias
        name, module = function.__name__, original.__module__
        if name not in self._kinds and not name.endswith("_"):
            name = original.__name__
        if name in op_lists.CALL_BACK:
            return _Treatment(_Kind.NO_OP)
        if op_lists.UNTOUCHED.fullmatch(name):
            return _Treatment(_Kind.UNTOUCHED)
        if name in self._kinds:
            kind = self._kinds[name]
        elif not module.startswith(_OPS):
            kind = _Kind.NO_OP
        elif module.rpartition(".")[2] in op_lists.UNTOUCHED_FAMILIES:
            kind = _Kind.UNTOUCHED
        else:
            kind = _Kind.BLACK if name.endswith("_loss") and self.level == "O1" else _Kind.UNLISTED
        count = op_lists.LEADING.get(name)
        leading = None if count is None else tuple(inspect.signature(function).parameters)[:count]
        only_if = None if name in self._chosen else op_lists.CONTRACTS.get(name)
        return _Treatment(kind, leading, name in op_lists.CAST_AFTER, only_if)

    def _target(self, kind: _Kind, found: set[DType], is_pointwise: bool) -> DType | None:
        """The dtype to cast operands to, if those that are ``found`` will not do."""
        if kind is _Kind.WHITE:
            target = self.dtype
        elif kind is _Kind.BLACK or self.level == "OD":
            target = dtypes.float32
        elif not self._promotes and (is_pointwise or len(found) > 1):
            target = self.dtype
        elif len(found) > 1 and not is_pointwise:  # which promotes without a copy
            target = dtypes.float32
        else:
            return None
        return None if found <= {target} else target

    def call(self, proceed: Proceed, function: Any, args: Any, kwargs: Any) -> Any:
        how = self._treatments.get(function)
        if how is None:
            how = self._treatments[function] = self._treatment(function)
        if how.kind is _Kind.NO_OP:
            return proceed(function, args, kwargs)
        if how.kind is not _Kind.UNTOUCHED:
            operands = (*args, *kwargs.values())
            if how.leading is not None:
                operands = (*args[: len(how.leading)], *map(kwargs.get, how.leading))
            kind = (
                how.kind if how.only_if is None or how.only_if(*args, **kwargs) else _Kind.UNLISTED
            )
            target = self._target(kind, _castable_dtypes(operands, set()), False)
            if target is not None:
                return as_written(_call_in, target, how, proceed, function, args, kwargs)
        return as_written(proceed, function, args, kwargs)

    def run(self, proceed: Proceed, op: Any, inputs: Any, scalars: Any) -> Any:
        if op.replanned is not None:
            kind = self._kinds.get(op.name, _Kind.UNLISTED)
            target = self._target(kind, _castable_dtypes(inputs, set()), True)
            if target is not None:
                return as_written(lambda: op.replanned(_cast(inputs, target), scalars))
        return as_written(proceed, op, inputs, scalars)
