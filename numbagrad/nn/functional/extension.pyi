# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Masks and sequences."""

from numbagrad.nn.functional import (gather_tree as gather_tree, sequence_mask as sequence_mask,
    temporal_shift as temporal_shift)  # fmt: skip
from numbagrad.ops.shape.diagonals import (diag_embed as diag_embed)  # fmt: skip
