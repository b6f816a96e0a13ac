"""The ops, a family to a file. Importing this attaches them to Tensor as methods and operators."""

from numbagrad.core import host
from numbagrad.ops import (
    activation,
    arithmetic,
    conversion,
    copying,
    creation,
    elementary,
    engine_methods,
    indexing,
    lerp,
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
    "copying",
    "creation",
    "elementary",
    "engine_methods",
    "host",
    "indexing",
    "lerp",
    "logic",
    "manipulation",
    "matmul",
    "random",
    "reduction",
    "writes",
]

# Last, because its methods are derived from the others.
from numbagrad.ops import inplace as inplace  # isort: skip
