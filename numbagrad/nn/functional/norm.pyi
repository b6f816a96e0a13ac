# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Normalisation."""

from numbagrad.nn.functional import (batch_norm as batch_norm, group_norm as group_norm,
    instance_norm as instance_norm, layer_norm as layer_norm,
    local_response_norm as local_response_norm, normalize as normalize, rms_norm as rms_norm)  # fmt: skip
