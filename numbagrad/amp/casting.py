"""The interceptor behind ``auto_cast``. It casts an op's operands, and not those of its parts."""

from __future__ import annotations

import inspect
from typing import Any

from numbagrad.amp.kernel_names import with_our_names
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.core.nests import map_leaves, tensors_in
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.classes import Precision
from numbagrad.dispatch.definition import Definition
from numbagrad.dispatch.interceptors import Proceed, Rewriter, as_written

_CASTABLE = frozenset({dtypes.float32, *dtypes.HALVES})


def _cast(nest: Any, dtype: DType) -> Any:
    def cast(x: Any) -> Any:
        if isinstance(x, Tensor) and x._layout.dtype is not dtype and x._layout.dtype in _CASTABLE:
            return x.cast(dtype)
        return x

    return map_leaves(cast, nest)


def _call_in(dtype: DType, proceed: Proceed, definition: Definition, args: Any, kwargs: Any) -> Any:
    if definition.autocast.after:
        return _cast(proceed(definition, args, kwargs), dtype)
    by_position, by_name = _operands(definition, args, kwargs)
    args = (*_cast(by_position, dtype), *args[len(by_position) :])
    return proceed(definition, args, kwargs | _cast(by_name, dtype) if by_name else kwargs)


def _operands(definition: Definition, args: Any, kwargs: Any) -> tuple[Any, dict[str, Any]]:
    """The arguments that may be cast."""
    count = definition.autocast.leading
    if not kwargs or (count is not None and len(args) >= count):
        return args[:count], {}
    names = kwargs if count is None else list(inspect.signature(definition.body).parameters)[:count]
    return args, {name: kwargs[name] for name in names if name in kwargs and name != "out"}


class Autocast(Rewriter):
    """One setting of ``auto_cast``. ``white`` and ``black`` override the classes of ops."""

    def __init__(
        self, level: str, dtype: DType, promotes: bool, white: frozenset[str], black: frozenset[str]
    ) -> None:
        self.level, self.dtype, self._promotes = level, dtype, promotes or level != "O2"
        self._listed = {
            **dict.fromkeys(with_our_names(white), "half"),
            **dict.fromkeys(with_our_names(black), "float32 in O2"),
            **dict.fromkeys(white, "half"),  # a name itself counts for more than a synonym
        }
        self._chosen = white | black

    def _kind(self, definition: Definition, args: Any, kwargs: Any) -> str:
        own: Precision = definition.autocast
        name = definition.name if definition.name in self._listed else definition.original
        if own.condition and name not in self._chosen and not own.condition(*args, **kwargs):
            return "widest"
        return own.kind if definition.writes else self._listed.get(name, own.kind)

    def _target(self, kind: str, found: set[DType], is_pointwise: bool) -> DType | None:
        """The dtype to cast operands to, if those that are ``found`` will not do."""
        is_black = kind == "float32 in O2" or (kind == "float32" and self.level == "O1")
        if kind == "half":
            target = self.dtype
        elif is_black or self.level == "OD":
            target = dtypes.float32
        elif not self._promotes and (is_pointwise or len(found) > 1):
            target = self.dtype
        elif len(found) > 1 and not is_pointwise:  # which promotes without a copy
            target = dtypes.float32
        else:
            return None
        return None if found <= {target} else target

    def call(self, proceed: Proceed, definition: Any, args: Any, kwargs: Any) -> Any:
        kind = self._kind(definition, args, kwargs)
        if kind == "by parts":
            return proceed(definition, args, kwargs)
        if kind != "as given":
            found = {x._layout.dtype for x in tensors_in(_operands(definition, args, kwargs))}
            target = self._target(kind, found & _CASTABLE, definition.pointwise)
            if target is not None:
                return as_written(_call_in, target, proceed, definition, args, kwargs)
        return as_written(proceed, definition, args, kwargs)

    def run(self, proceed: Proceed, op: Any, inputs: Any, scalars: Any) -> Any:
        return as_written(proceed, op, inputs, scalars)
