"""Questions about a tensor's kind and shape."""

from numbagrad.dispatch.registry import export as _export
from numbagrad.ops.convert.asarray import assign as assign

__all__ = _export(globals(), "tensor.attribute")
