"""Sorting and searching."""

from numbagrad.core.modules import publish as _publish
from numbagrad.core.tensor import ValuesAndIndices as ValuesAndIndices
from numbagrad.dispatch.registry import export as _export
from numbagrad.ops.convert.asarray import assign as assign

__all__ = _export(globals(), "tensor.search")
_publish(__name__, ValuesAndIndices)
