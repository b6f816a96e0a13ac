"""Linear maps, dropout, padding and resizing."""

from numbagrad.dispatch.registry import export as _export

__all__ = _export(globals(), "nn.functional.common")
