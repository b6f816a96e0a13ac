"""The ops, a family to a file. Importing this attaches them to Tensor as methods and operators."""

from numbagrad.core import host
from numbagrad.ops import (
    activation,
    arithmetic,
    conversion,
    creation,
    elementary,
    indexing,
    logic,
    manipulation,
    matmul,
    random,
    reduction,
    writes,
)

__all__ = [
    "activation",
    "arithmetic",
    "conversion",
    "creation",
    "elementary",
    "host",
    "indexing",
    "logic",
    "manipulation",
    "matmul",
    "random",
    "reduction",
    "writes",
]
