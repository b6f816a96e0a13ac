"""Keeping what ops save for backward in a form that the user chooses."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from numbagrad.backend.layout import Layout
from numbagrad.core.exposure import as_saved, safe_to_save
from numbagrad.core.tensor import Tensor, tensor_over
from numbagrad.dispatch.grad_mode import GradMode
from numbagrad.dispatch.nodes import Saver, changed_error, saving_with
from numbagrad.dispatch.primitive import Op


class _Packer(Saver):
    def __init__(self, pack: Callable[[Tensor], Any], unpack: Callable[[Any], Tensor]) -> None:
        self.pack, self.unpack = pack, unpack

    def save(self, op: Op, x: Tensor) -> Callable[[], Tensor]:
        x = safe_to_save(x)
        layout, version, original = x._layout, x._storage.version, weakref.ref(x._storage)
        with GradMode(False):
            packed = self.pack(x)

        def restore() -> Tensor:
            with GradMode(False):
                found = self.unpack(packed)
            if not isinstance(found, Tensor) or not _alike(found._layout, layout):
                raise ValueError(
                    f"backward: {op.name} saved a {layout.dtype.name} tensor of shape "
                    f"{list(layout.shape)} on {layout.device}, but got back {found!r:.100}"
                )
            if found._storage is not original():
                return found
            if found._storage.version != version:
                raise changed_error(op.name, layout, version, found._storage.version)
            return tensor_over(as_saved(found._storage), found._offset, found._layout)

        return restore


def _alike(a: Layout, b: Layout) -> bool:
    return (a.shape, a.dtype, a.device) == (b.shape, b.dtype, b.device)


def saved_tensors_hooks(
    pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
) -> saving_with:
    """Inside this block, ops keep ``pack_hook(tensor)`` in place of each tensor that they save.

    Backward turns that into a tensor of the same shape, dtype and place with ``unpack_hook``.
    """
    if not callable(pack_hook) or not callable(unpack_hook):
        raise TypeError("saved_tensors_hooks: both hooks must be callable")
    return saving_with(_Packer(pack_hook, unpack_hook))
