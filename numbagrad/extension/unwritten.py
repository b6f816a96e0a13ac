"""Finding the elements that a user's kernel did not write.

An ``empty`` result starts out full of a mark: a nan with a payload that no arithmetic makes, or
an int64 near the largest. Any pattern of a narrower integer may be data, so those start as zeros.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import Kind, int64
from numbagrad.core.maps import fill
from numbagrad.core.tensor import Tensor
from numbagrad.ops.create.creation import on_empty

_MARKS = {size: (1 << 8 * size - 1) - 91 for size in (2, 4, 8)}


def _bits(array: NDArray[Any]) -> NDArray[Any]:
    real = array.real if array.dtype.kind == "c" else array
    return real.view(f"i{real.itemsize}")


def with_marks(
    make: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[Any, list[Storage]]:
    """``make(*args, **kwargs)``, and the memory that it took from ``empty`` and that has marks."""
    marked: list[Storage] = []

    def mark(x: Tensor) -> None:
        layout, is_inexact = x._layout, x.dtype.kind >= Kind.FLOAT
        if x.place.is_cpu_place() and (is_inexact or x.dtype is int64):
            array = layout.device.array_view(x._storage, x._offset, layout, True)
            if x.is_complex():
                array.imag = 0
            bits = _bits(array)
            bits.fill(_MARKS[bits.itemsize])
            marked.append(x._storage)
        else:  # to look for marks on a GPU, the host would have to wait for it
            fill(x, np.nan if is_inexact else 0)

    token = on_empty.set(mark)
    try:
        return make(*args, **kwargs), marked
    finally:
        on_empty.reset(token)


def count_marks(array: NDArray[Any]) -> int:
    """How many elements still hold the mark."""
    bits = _bits(array)
    mark = _MARKS.get(bits.itemsize)
    if mark is None or not bits.size or bits.max() < mark:  # one pass, and no temporary
        return 0
    return int(np.count_nonzero(bits == mark))
