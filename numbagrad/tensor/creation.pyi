# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""New tensors."""

from numbagrad.tensor import (BFloat16Tensor as BFloat16Tensor, BoolTensor as BoolTensor,
    ByteTensor as ByteTensor, CharTensor as CharTensor, DoubleTensor as DoubleTensor,
    FloatTensor as FloatTensor, HalfTensor as HalfTensor, IntTensor as IntTensor,
    LongTensor as LongTensor, ShortTensor as ShortTensor, arange as arange, asarray as asarray,
    assign as assign, cauchy_ as cauchy_, clone as clone, complex as complex, diag as diag,
    diag_embed as diag_embed, diagflat as diagflat, empty as empty, empty_like as empty_like,
    eye as eye, from_numpy as from_numpy, full as full, full_like as full_like,
    geometric_ as geometric_, linspace as linspace, logspace as logspace, meshgrid as meshgrid,
    ones as ones, ones_like as ones_like, polar as polar, to_tensor as to_tensor, tril as tril,
    tril_ as tril_, tril_indices as tril_indices, triu as triu, triu_ as triu_,
    triu_indices as triu_indices, zeros as zeros, zeros_like as zeros_like)  # fmt: skip
