"""Linear algebra. Importing this attaches to Tensor those of its ops that are methods."""

# ruff: noqa: F401
from numbagrad.ops.linalg import (
    covariance,
    factoring,
    functions,
    norms,
    products,
    ranks,
    solving,
    spectral,
)
