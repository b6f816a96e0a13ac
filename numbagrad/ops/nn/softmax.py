"""Softmax and its logarithm: one sweep each way."""

from __future__ import annotations

from numbagrad.core.dtype import DTypeLike
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import DIM, INPUT, OUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.inplace import by_copy
from numbagrad.primitives.nn.softmax import normalise


@op(
    "nn.functional.activation",
    method=["softmax"],
    inplace=by_copy,
    keywords=UNARY | DIM,
    autocast=FLOAT32,
    replays=True,
)
def softmax(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """``exp(x)`` scaled to add up to 1 along ``axis``, after a cast to ``dtype`` if given."""
    return normalise("softmax", x, axis, dtype)


@op("nn.functional.activation", keywords=INPUT | DIM, autocast=FLOAT32, replays=True)
def log_softmax(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """The logarithm of ``softmax``, accurate where that underflows."""
    return normalise("log_softmax", x, axis, dtype)


def _by_rank(input: Tensor, dim: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """``nn.functional.softmax``, but by default along axis 0 of 0, 1 or 3 axes, and else axis 1."""
    usual = 0 if input.ndim in (0, 1, 3) else 1
    return softmax(input, usual if dim is None else dim, dtype)


_by_rank.__name__ = _by_rank.__qualname__ = "softmax"
op("tensor", keywords=OUT | {"axis": "dim"}, autocast=FLOAT32, replays=True)(_by_rank)
