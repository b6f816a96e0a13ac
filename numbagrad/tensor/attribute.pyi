# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Questions about a tensor's kind and shape."""

from numbagrad.ops.convert.asarray import (assign as assign)  # fmt: skip
from numbagrad.tensor import (imag as imag, is_complex as is_complex,
    is_floating_point as is_floating_point, is_integer as is_integer, rank as rank, real as real,
    shape as shape)  # fmt: skip
