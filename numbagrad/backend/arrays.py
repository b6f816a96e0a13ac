"""NumPy arrays over memory that something else owns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


class _Loan:
    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__, self.owner = interface, owner


def array_at(
    address: int,
    shape: Sequence[int],
    byte_strides: Sequence[int],
    dtype: np.dtype[Any],
    owner: object,
    writable: bool = True,
) -> NDArray[Any]:
    """An array that keeps ``owner`` alive. Making it touches no element."""
    if 0 in shape:  # the address may be null
        empty = np.empty(shape, dtype)
        empty.flags.writeable = writable
        return empty
    interface = {
        "version": 3,
        "data": (address, not writable),
        "shape": tuple(shape),
        "strides": tuple(byte_strides),
        "typestr": f"|V{dtype.itemsize}",  # bfloat16 has no such name
    }
    return np.asarray(_Loan(interface, owner)).view(dtype)
