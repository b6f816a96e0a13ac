"""Attention under the names and layouts of FlashAttention."""

from numbagrad.dispatch.registry import export as _export

__all__ = _export(globals(), "nn.functional.flash_attention")
