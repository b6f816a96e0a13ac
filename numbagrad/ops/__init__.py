"""The ops, a family to a file. Importing this attaches them to Tensor as methods and operators."""

# ruff: noqa: F401
from numbagrad.core import host
from numbagrad.ops import (
    activation,
    aliases,
    arithmetic,
    complex_numbers,
    conversion,
    copying,
    creation,
    diagonals,
    elementary,
    engine_methods,
    floating,
    gathering,
    histograms,
    indexing,
    integers,
    lerp,
    linalg,
    logic,
    manipulation,
    matmul,
    nucleus,
    placing,
    random,
    rearranging,
    reduction,
    sampling,
    scans,
    scattering,
    searching,
    sorting,
    special,
    spectrogram,
    stacking,
    statistics,
    viewing,
    writes,
)

# Last, because its methods are derived from the others.
from numbagrad.ops import twins  # isort: skip
