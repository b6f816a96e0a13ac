# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Convolutions."""

from numbagrad.nn.functional import (conv1d as conv1d, conv1d_transpose as conv1d_transpose,
    conv2d as conv2d, conv2d_transpose as conv2d_transpose, conv3d as conv3d,
    conv3d_transpose as conv3d_transpose)  # fmt: skip
