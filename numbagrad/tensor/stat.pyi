# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Statistics."""

from numbagrad.ops.convert.casts import (cast as cast)  # fmt: skip
from numbagrad.tensor import (mean as mean, median as median, nanmedian as nanmedian,
    nanquantile as nanquantile, numel as numel, quantile as quantile, std as std, var as var)  # fmt: skip
