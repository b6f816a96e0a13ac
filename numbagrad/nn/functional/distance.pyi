# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Distances."""

from numbagrad.nn.functional import (pairwise_distance as pairwise_distance)  # fmt: skip
