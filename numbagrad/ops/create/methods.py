"""``new_zeros`` and its like: new tensors with another tensor's dtype and place."""

from __future__ import annotations

from collections.abc import Callable

from numbagrad.core.dtype import DTypeLike
from numbagrad.core.place import PlaceLike
from numbagrad.core.tensor import Ints, Scalar, Tensor
from numbagrad.dispatch.arguments import spread_ints
from numbagrad.dispatch.classes import AS_GIVEN, CREATES
from numbagrad.dispatch.keywords import NEW_LEAF
from numbagrad.dispatch.registry import op
from numbagrad.ops.create.creation import empty, full, ones, zeros


@op(method=True, keywords=NEW_LEAF, autocast=AS_GIVEN, anomaly=CREATES, replays=True)
def new_full(
    x: Tensor,
    size: Ints,
    fill_value: Scalar | Tensor,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
) -> Tensor:
    """``full``, by default with this tensor's dtype and place."""
    return full(size, fill_value, x.dtype if dtype is None else dtype, device=device or x.place)


def _derive_new(make: Callable[..., Tensor]) -> None:
    def new(
        x: Tensor,
        size: Ints,
        *more: int,
        dtype: DTypeLike | None = None,
        device: PlaceLike | None = None,
    ) -> Tensor:
        shape = spread_ints("size", size, more) if more else size
        return make(shape, x.dtype if dtype is None else dtype, device=device or x.place)

    new.__name__ = new.__qualname__ = f"new_{make.__name__}"
    new.__doc__ = f"``{make.__name__}``, by default with this tensor's dtype and place."
    op(method=True, keywords=NEW_LEAF, autocast=AS_GIVEN, anomaly=CREATES, replays=True)(new)


for _make in (empty, ones, zeros):
    _derive_new(_make)
