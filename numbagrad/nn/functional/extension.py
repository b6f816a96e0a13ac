"""Masks and sequences."""

from numbagrad.dispatch.registry import export as _export
from numbagrad.ops.shape.diagonals import diag_embed as diag_embed

__all__ = _export(globals(), "nn.functional.extension")
