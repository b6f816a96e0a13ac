"""Losses that compare elements one by one. The formula and its reduction are a single kernel."""

from __future__ import annotations

from typing import Any

from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import one_of
from numbagrad.ops.pointwise import FLOATING, Pointwise

REDUCTIONS = ("mean", "sum", "none")


def _reduced(loss: Pointwise, reduction: str, *operands: Any) -> Tensor:
    if one_of("reduction", reduction, REDUCTIONS) == "none":
        return loss(*operands)
    ndim = max(len(x._layout.shape) for x in operands if not isinstance(x, float))
    return loss.summed(*operands, axes=range(ndim), average=reduction == "mean")


_squared_error = Pointwise("mse_loss", lambda x, y: (x - y) * (x - y), FLOATING)


@named_in_errors
def mse_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """``(input - label) ** 2``, reduced by ``"mean"``, ``"sum"`` or ``"none"``."""
    return _reduced(_squared_error, reduction, input, label)
