# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Products, norms and decompositions."""

from numbagrad.ops.convert.casts import (cast as cast)  # fmt: skip
from numbagrad.ops.create.creation import (full as full)  # fmt: skip
from numbagrad.ops.shape.rearranging import (broadcast_shape as broadcast_shape)  # fmt: skip
from numbagrad.tensor import (bincount as bincount, bmm as bmm, cdist as cdist,
    cholesky as cholesky, cholesky_inverse as cholesky_inverse, cholesky_solve as cholesky_solve,
    cond as cond, corrcoef as corrcoef, cov as cov, cross as cross, det as det,
    diagonal as diagonal, dist as dist, dot as dot, eig as eig, eigh as eigh, eigvals as eigvals,
    eigvalsh as eigvalsh, histogram as histogram, histogram_bin_edges as histogram_bin_edges,
    histogramdd as histogramdd, householder_product as householder_product, inv as inv,
    lstsq as lstsq, lu as lu, lu_solve as lu_solve, lu_unpack as lu_unpack, matmul as matmul,
    matrix_exp as matrix_exp, matrix_norm as matrix_norm, matrix_power as matrix_power,
    matrix_rank as matrix_rank, matrix_transpose as matrix_transpose, multi_dot as multi_dot,
    mv as mv, norm as norm, ormqr as ormqr, pca_lowrank as pca_lowrank, permute as permute,
    pinv as pinv, qr as qr, slogdet as slogdet, solve as solve, svd as svd,
    svd_lowrank as svd_lowrank, svdvals as svdvals, t as t, t_ as t_, transpose as transpose,
    transpose_ as transpose_, triangular_solve as triangular_solve, vecdot as vecdot,
    vector_norm as vector_norm)  # fmt: skip
