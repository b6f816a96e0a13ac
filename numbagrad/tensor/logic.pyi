# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Comparisons and logic."""

from numbagrad.ops.create.creation import (full as full)  # fmt: skip
from numbagrad.ops.shape.rearranging import (broadcast_shape as broadcast_shape)  # fmt: skip
from numbagrad.tensor import (allclose as allclose, bitwise_and as bitwise_and,
    bitwise_and_ as bitwise_and_, bitwise_invert as bitwise_invert,
    bitwise_invert_ as bitwise_invert_, bitwise_not as bitwise_not, bitwise_not_ as bitwise_not_,
    bitwise_or as bitwise_or, bitwise_or_ as bitwise_or_, bitwise_xor as bitwise_xor,
    bitwise_xor_ as bitwise_xor_, eq as eq, equal as equal, equal_ as equal_,
    equal_all as equal_all, ge as ge, greater as greater, greater_equal as greater_equal,
    greater_equal_ as greater_equal_, greater_than as greater_than, greater_than_ as greater_than_,
    gt as gt, is_empty as is_empty, is_tensor as is_tensor, isclose as isclose, le as le,
    less as less, less_ as less_, less_equal as less_equal, less_equal_ as less_equal_,
    less_than as less_than, less_than_ as less_than_, logical_and as logical_and,
    logical_and_ as logical_and_, logical_not as logical_not, logical_not_ as logical_not_,
    logical_or as logical_or, logical_or_ as logical_or_, logical_xor as logical_xor,
    logical_xor_ as logical_xor_, lt as lt, ne as ne, not_equal as not_equal,
    not_equal_ as not_equal_)  # fmt: skip
