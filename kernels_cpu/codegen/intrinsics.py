"""Functions that write LLVM, as values that a kernel can call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, typeof_impl

from numbagrad.backend.llvm import Value


class Intrinsic(types.Callable, types.Dummy):
    """Its own Numba type. Numba's ``intrinsic`` takes ten times as long to type and to lower."""

    def __init__(self, emit: Callable[..., Any], result: Any) -> None:
        self._emit, self._result = emit, result
        super().__init__(emit.__name__)

    @property
    def key(self) -> Any:
        return self._emit, self._result

    def get_call_type(self, context: Any, args: Sequence[Any], named: Any) -> Any:
        if named:
            return None
        kinds = [types.int64 if isinstance(x, types.Integer) else x for x in args]
        returned = self._result if isinstance(self._result, types.Type) else self._result(*kinds)
        return returned(*kinds)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Intrinsic:
        """Only Numba's own lowering asks, when an ordinary ``njit`` function makes the call."""
        lower_builtin(self, *signature.args)(lambda *call: self.generate(*call))
        return self

    def generate(self, context: Any, builder: Any, signature: Any, args: Sequence[Value]) -> Value:
        value, returned = self._emit(builder, *args), signature.return_type
        if returned is types.void:
            return context.get_dummy_value()
        if isinstance(value, list):
            return cgutils.make_anonymous_struct(builder, value, context.get_value_type(returned))
        return value


register_model(Intrinsic)(models.OpaqueModel)
typeof_impl.register(Intrinsic, lambda intrinsic, context: intrinsic)
