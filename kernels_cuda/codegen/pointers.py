"""Typed pointers from the plain addresses that kernels are given."""

from __future__ import annotations

from typing import Any

from numba.cuda import types
from numba.cuda.extending import intrinsic

_GLOBAL_ADDRESS_SPACE = 1


@intrinsic
def pointer_to(typing_context: Any, element: Any, address: Any) -> Any:
    """``pointer_to(float32, address)`` is a pointer into global memory that can be indexed.

    Numba does not convert a byte to a boolean when it loads through a pointer: use uint8.
    """
    pointer = types.CPointer(element.instance_type)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        generic = context.get_value_type(pointer)
        # Passing through the global space lets NVVM use ld.global, which is cheaper than ld.
        in_global = generic.pointee.as_pointer(_GLOBAL_ADDRESS_SPACE)
        return builder.addrspacecast(builder.inttoptr(arguments[1], in_global), generic)

    return pointer(element, types.int64), generate
