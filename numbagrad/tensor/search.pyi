# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Sorting and searching."""

from numbagrad.core.tensor import (ValuesAndIndices as ValuesAndIndices)  # fmt: skip
from numbagrad.ops.convert.asarray import (assign as assign)  # fmt: skip
from numbagrad.tensor import (argmax as argmax, argmin as argmin, argsort as argsort,
    argwhere as argwhere, bucketize as bucketize, index_sample as index_sample,
    index_select as index_select, kthvalue as kthvalue, masked_select as masked_select,
    mode as mode, msort as msort, nonzero as nonzero, searchsorted as searchsorted, sort as sort,
    topk as topk, where as where, where_ as where_)  # fmt: skip
