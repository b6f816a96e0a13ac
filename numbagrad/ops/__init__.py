"""The ops, a family to a file. Importing this attaches them to Tensor as methods and operators."""

# ruff: noqa: F401
from numbagrad.core import host
from numbagrad.ops import (
    activation,
    arithmetic,
    conversion,
    copying,
    creation,
    diagonals,
    elementary,
    engine_methods,
    gathering,
    indexing,
    lerp,
    logic,
    manipulation,
    matmul,
    random,
    rearranging,
    reduction,
    scans,
    scattering,
    sorting,
    special,
    writes,
)

# Last, because its methods are derived from the others.
from numbagrad.ops import twins  # isort: skip
