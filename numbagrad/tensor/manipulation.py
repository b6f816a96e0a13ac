"""Reshaping, joining and indexing."""

from numbagrad.dispatch.registry import export as _export
from numbagrad.ops.create.creation import zeros as zeros
from numbagrad.ops.shape.manipulation import transpose as transpose

__all__ = _export(globals(), "tensor.manipulation")
