"""New tensors."""

from numbagrad.dispatch.registry import export as _export

__all__ = _export(globals(), "tensor.creation")
