"""Exchanging tensors with other libraries, without a copy."""

from numbagrad.ops.convert.dlpack import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
