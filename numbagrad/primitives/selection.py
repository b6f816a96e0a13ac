"""Finding the element of a given rank in each long line, by counting and without a sort.

Each bit of its sort key takes one vectorised pass, which counts the keys below a candidate.
"""

from __future__ import annotations

from numbagrad.backend.dtypes import Kind, int32
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.ordering import sort_key
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.primitives.pointwise import Pointwise

# Shorter lines leave lanes idle, and fewer elements do not repay two launches for each bit.
_MIN_LENGTH, _MIN_SIZE = 128, 1 << 16


def _flipped(key: Expr, bit: Expr) -> Expr:
    return key ^ cast(bit, key.dtype)


_keys = Pointwise("median", lambda x, _: sort_key(x), raw=1)
_below = Pointwise("median", lambda x, key, bit: cast(x < _flipped(key, bit), int32), raw=2)
_narrowed = Pointwise(
    "median", lambda key, bit, below, rank: where(below <= rank, _flipped(key, bit), key), raw=2
)
_at_most = Pointwise("median", lambda x, limit: cast(x <= limit, int32))
_if_above = Pointwise("median", lambda x, key, highest: where(x > key, x, highest))


def is_worth_selecting(lines: Tensor) -> bool:
    """Integers mostly differ in few bits, and the sort visits only those."""
    layout = lines._layout
    is_large = _MIN_LENGTH <= layout.shape[-1] < 1 << 31 and layout.size >= _MIN_SIZE
    return is_large and layout.dtype.kind is Kind.FLOAT


class Selected:
    """The element of each line that a stable sort would put at that line's ``rank``."""

    def __init__(self, lines: Tensor, rank: Tensor) -> None:
        self._keys = keys = _keys(lines.detach(), 0)
        bits = 8 * keys.dtype.itemsize
        self._highest = (1 << bits - 1) - 1
        self._key = filled(rank._layout.dense(dtype=keys.dtype), ~self._highest)
        for bit in [~self._highest, *(1 << at for at in reversed(range(bits - 1)))]:
            self._key = _narrowed(self._key, bit, self._count(_below, keys, self._key, bit), rank)
        self.position = self._position(self._key, rank)

    def _count(self, test: Pointwise, *operands: Tensor | int) -> Tensor:
        return test.summed(*operands, axes=[self._keys.ndim - 1], keepdim=True)

    def _position(self, key: Tensor, rank: Tensor) -> Tensor:
        earlier_ties = rank - self._count(_below, self._keys, key, 0)
        found = self._count(_at_most, (self._keys == key).cumsum(-1), earlier_ties)
        return found.astype(rank.dtype)

    def position_near(self, rank: Tensor) -> Tensor:
        """Of the element at ``rank``, which in each line is the first rank or the one after it."""
        following = _if_above(self._keys, self._key, self._highest).min(-1, keepdim=True)
        is_tie = rank < self._count(_at_most, self._keys, self._key)
        return self._position(is_tie.where(self._key, following), rank)
