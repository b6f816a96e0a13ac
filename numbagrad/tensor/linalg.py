"""Products, norms and decompositions."""

from numbagrad.dispatch.registry import export as _export
from numbagrad.ops.convert.casts import cast as cast
from numbagrad.ops.create.creation import full as full
from numbagrad.ops.shape.rearranging import broadcast_shape as broadcast_shape

__all__ = _export(globals(), "tensor.linalg", "linalg")
