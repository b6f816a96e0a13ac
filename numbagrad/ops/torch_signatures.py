"""PyTorch's signatures of some ops, which Paddle takes beside its own."""

from __future__ import annotations

import inspect

from numbagrad.core.keywords import other_form
from numbagrad.core.tensor import Scalar, Tensor
from numbagrad.ops.arguments import as_int
from numbagrad.ops.gathering import gather, index_select, take_along_axis
from numbagrad.ops.manipulation import transpose
from numbagrad.ops.scattering import index_add, put_along_axis, scatter


def _checked(index: Tensor) -> Tensor:
    """An integer here would make the call look like this form again."""
    if not isinstance(index, Tensor):
        raise TypeError(f"index must be a Tensor, got {type(index).__name__}")
    return index


@other_form(gather)
def _gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return take_along_axis(input, _checked(index), dim, broadcast=False)


@other_form(index_select)
def _index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return index_select(input, _checked(index), dim)


@other_form(index_add)
def _index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Scalar = 1
) -> Tensor:
    return index_add(input, _checked(index), dim, source, alpha)


@other_form(scatter)
def _scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | Scalar | None = None,
    reduce: str | None = None,
    *,
    value: Scalar | None = None,
) -> Tensor:
    values = value if src is None else src
    if values is None or (src is not None and value is not None):
        raise TypeError("exactly one of src and value must be given")
    return put_along_axis(input, _checked(index), values, dim, reduce or "assign", broadcast=False)


@other_form(transpose)
def _transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    # Through its wrapper, a TypeError would lead back here for ever.
    result: Tensor = inspect.unwrap(transpose)(input, dim0, as_int("dim1", dim1))
    return result
