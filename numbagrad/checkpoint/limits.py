"""What a checkpoint may hold. Saving keeps to the same limits, so what is saved can be loaded."""

from __future__ import annotations

import math
from typing import Any

from numbagrad.backend.layout import MAX_RANK
from numbagrad.checkpoint.source import Source

MAX_DEPTH = 100  # of containers within containers
MAX_ARRAY_BYTES = 1 << 40
MAX_KEY_ITEMS = 64  # in a tuple that is a key, at all depths
MAX_EXPANSION = 64  # of the file's size, by values that it uses more than once
FREE_EXPANSION = 64 << 20
_KEY_PACKAGES = ("builtins", "numpy", "pathlib", "datetime")


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"containers are nested more than {MAX_DEPTH} deep, or hold themselves")


def checked_shape(shape: Any, itemsize: int) -> tuple[int, ...]:
    if not isinstance(shape, tuple | list):
        raise ValueError("an array's shape is not a tuple")
    if len(shape) > MAX_RANK:
        raise ValueError(f"an array has {len(shape)} axes, and the limit is {MAX_RANK}")
    if not all(type(size) is int and size >= 0 and size.bit_length() < 64 for size in shape):
        raise ValueError("an array's sizes are not all integers from 0 to 2**63")
    if math.prod(size or 1 for size in shape) * itemsize > MAX_ARRAY_BYTES:
        raise ValueError(f"an array of shape {list(shape)} is beyond the limit of 1 TiB")
    return tuple(shape)


def checked_key(key: Any) -> Any:
    """Python hashes a tuple by unguarded recursion, and huge integers can be made to collide."""
    parts = [key]
    for part in parts:
        if type(part) in (tuple, frozenset):
            if len(parts) + len(part) > MAX_KEY_ITEMS + 1:
                raise ValueError(f"a key has more than {MAX_KEY_ITEMS} items")
            parts.extend(part)
        elif isinstance(part, int) and part.bit_length() > 64:
            raise ValueError("a key is an integer of more than 64 bits")
        elif type(part).__module__.partition(".")[0] not in _KEY_PACKAGES:
            raise ValueError("a key is an array, or some other thing that is not a plain value")
    return key


class Allowance:
    """Keeps a small file from asking for much memory by naming one value many times."""

    def __init__(self, source: Source) -> None:
        self._source, self._spent = source, 0

    def spend(self, nbytes: int) -> None:
        self._spent += nbytes
        if self._spent > MAX_EXPANSION * self._source.position + FREE_EXPANSION:
            raise ValueError(f"it would expand to more than {MAX_EXPANSION} times its size")
