"""Linear algebra on batches of matrices, which lie along the last two axes.

Decompositions, solvers and determinants call NumPy's LAPACK on the host, on one thread, whatever
the place of their input. They compute half types in float32, and give that.
"""

from numbagrad.ops.linalg.covariance import corrcoef, cov
from numbagrad.ops.linalg.factoring import (
    cholesky,
    householder_product,
    lu,
    lu_solve,
    lu_unpack,
    ormqr,
    qr,
)
from numbagrad.ops.linalg.functions import det, matrix_exp, matrix_power, slogdet
from numbagrad.ops.linalg.norms import cond, matrix_norm, norm, vector_norm
from numbagrad.ops.linalg.products import cross, matrix_transpose, multi_dot, vecdot
from numbagrad.ops.linalg.ranks import lstsq, matrix_rank, pca_lowrank, pinv, svd_lowrank
from numbagrad.ops.linalg.solving import (
    cholesky_inverse,
    cholesky_solve,
    inv,
    solve,
    triangular_solve,
)
from numbagrad.ops.linalg.spectral import eig, eigh, eigvals, eigvalsh, svd, svdvals
from numbagrad.tensor import diagonal, matmul

__all__ = [
    "cholesky",
    "cholesky_inverse",
    "cholesky_solve",
    "cond",
    "corrcoef",
    "cov",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder_product",
    "inv",
    "lstsq",
    "lu",
    "lu_solve",
    "lu_unpack",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "ormqr",
    "pca_lowrank",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svd_lowrank",
    "svdvals",
    "triangular_solve",
    "vecdot",
    "vector_norm",
]
