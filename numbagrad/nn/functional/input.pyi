# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Lookups and encodings."""

from numbagrad.nn.functional import (embedding as embedding, one_hot as one_hot)  # fmt: skip
