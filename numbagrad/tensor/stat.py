"""Statistics."""

from numbagrad.dispatch.registry import export as _export
from numbagrad.ops.convert.casts import cast as cast

__all__ = _export(globals(), "tensor.stat")
