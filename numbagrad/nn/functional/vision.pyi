# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Sampling and shuffling images."""

from numbagrad.nn.functional import (affine_grid as affine_grid, channel_shuffle as channel_shuffle,
    grid_sample as grid_sample, pixel_shuffle as pixel_shuffle, pixel_unshuffle as pixel_unshuffle)  # fmt: skip
