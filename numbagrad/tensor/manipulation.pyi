# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Reshaping, joining and indexing."""

from numbagrad.ops.create.creation import (zeros as zeros)  # fmt: skip
from numbagrad.ops.shape.manipulation import (transpose as transpose)  # fmt: skip
from numbagrad.tensor import (as_complex as as_complex, as_real as as_real,
    as_strided as as_strided, atleast_1d as atleast_1d, atleast_2d as atleast_2d,
    atleast_3d as atleast_3d, block_diag as block_diag, broadcast_tensors as broadcast_tensors,
    broadcast_to as broadcast_to, cast as cast, cast_ as cast_, cat as cat, chunk as chunk,
    column_stack as column_stack, concat as concat, concatenate as concatenate, crop as crop,
    diagonal_scatter as diagonal_scatter, dsplit as dsplit, dstack as dstack, expand as expand,
    expand_as as expand_as, fill_diagonal_tensor as fill_diagonal_tensor,
    fill_diagonal_tensor_ as fill_diagonal_tensor_, flatten as flatten, flatten_ as flatten_,
    flip as flip, gather as gather, gather_nd as gather_nd, hsplit as hsplit, hstack as hstack,
    index_add as index_add, index_add_ as index_add_, index_fill as index_fill,
    index_fill_ as index_fill_, index_put as index_put, index_put_ as index_put_,
    masked_fill as masked_fill, masked_fill_ as masked_fill_, masked_scatter as masked_scatter,
    masked_scatter_ as masked_scatter_, moveaxis as moveaxis, narrow as narrow,
    put_along_axis as put_along_axis, put_along_axis_ as put_along_axis_, ravel as ravel,
    repeat_interleave as repeat_interleave, reshape as reshape, reshape_ as reshape_,
    reverse as reverse, roll as roll, rot90 as rot90, row_stack as row_stack, scatter as scatter,
    scatter_ as scatter_, scatter_add as scatter_add, scatter_add_ as scatter_add_,
    scatter_nd as scatter_nd, scatter_nd_add as scatter_nd_add, scatter_reduce as scatter_reduce,
    select_scatter as select_scatter, shard_index as shard_index, slice as slice,
    slice_scatter as slice_scatter, split as split, squeeze as squeeze, squeeze_ as squeeze_,
    stack as stack, strided_slice as strided_slice, swapaxes as swapaxes, swapdims as swapdims,
    take_along_axis as take_along_axis, take_along_dim as take_along_dim,
    tensor_split as tensor_split, tensordot as tensordot, tile as tile, tolist as tolist,
    unbind as unbind, unflatten as unflatten, unfold as unfold, unique as unique,
    unique_consecutive as unique_consecutive, unsqueeze as unsqueeze, unsqueeze_ as unsqueeze_,
    unstack as unstack, view as view, view_as as view_as, view_as_complex as view_as_complex,
    view_as_real as view_as_real, vsplit as vsplit, vstack as vstack)  # fmt: skip
