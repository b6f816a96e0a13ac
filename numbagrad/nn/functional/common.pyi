# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Linear maps, dropout, padding and resizing."""

from numbagrad.nn.functional import (alpha_dropout as alpha_dropout, bilinear as bilinear,
    class_center_sample as class_center_sample, cosine_similarity as cosine_similarity,
    dropout as dropout, dropout1d as dropout1d, dropout2d as dropout2d, dropout3d as dropout3d,
    feature_alpha_dropout as feature_alpha_dropout, fold as fold, interpolate as interpolate,
    label_smooth as label_smooth, linear as linear, pad as pad, unfold as unfold,
    upsample as upsample)  # fmt: skip
