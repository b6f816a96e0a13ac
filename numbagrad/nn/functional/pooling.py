"""Pooling."""

from numbagrad.dispatch.registry import export as _export

__all__ = _export(globals(), "nn.functional.pooling")
