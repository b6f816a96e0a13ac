"""Clipping gradients in place, between ``backward`` and ``step``. Sparse ones stay sparse."""

from __future__ import annotations

import math
from collections.abc import Iterable

from numbagrad.autograd.mode import no_grad
from numbagrad.backend.dtypes import computed_in, real_part
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import as_real
from numbagrad.ops.creation import zeros
from numbagrad.ops.joining import stack
from numbagrad.optimizer.clip import grad_values, scale_in_place, sum_of_squares


def _gradients(parameters: Iterable[Tensor] | Tensor) -> list[Tensor]:
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    grads = {id(grad): grad for param in listed if (grad := param.grad) is not None}
    return [values for values in map(grad_values, grads.values()) if values.size]


def _norm(grads: list[Tensor], order: float) -> Tensor:
    """In float64, on the first one's place."""
    first = grads[0].place
    if order == 2:
        places = dict.fromkeys(x.place for x in grads)
        squares = [sum_of_squares([x for x in grads if x.place == it]).to(first) for it in places]
        return stack(squares).sum().sqrt()
    sizes = (x.abs() for x in grads)
    if order == math.inf:
        return stack([x.max().to(first, "float64") for x in sizes]).max()
    if order == 0:  # as the norm of the norms, it counts the gradients that are not all zero
        return stack([(x != 0).any().to(first, "float64") for x in sizes]).sum()
    return stack([(x.astype("float64") ** order).sum().to(first) for x in sizes]).sum() ** (
        1 / order
    )


@named_in_errors
def clip_grad_norm_(
    parameters: Iterable[Tensor] | Tensor,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Scale all gradients alike so that their joint norm is at most ``max_norm``.

    The factor is ``min(1, max_norm / (norm + 1e-6))``. Returns the norm from before.
    """
    limit, order = as_real("max_norm", max_norm), float(norm_type)
    if not (limit >= 0 and order >= 0):
        raise ValueError(f"max_norm and norm_type must be at least 0, got {limit} and {order}")
    with no_grad():
        grads = _gradients(parameters)
        if not grads:
            return zeros([])
        norm = _norm(grads, order)
        if error_if_nonfinite and not math.isfinite(norm):
            raise RuntimeError(f"clip_grad_norm_: the gradients' norm is {norm.item()}")
        scale_in_place(grads, (limit / (norm + 1e-6)).clip(max=1.0))
        return norm.astype(real_part(computed_in(grads[0].dtype)))


@named_in_errors
def clip_grad_value_(parameters: Iterable[Tensor] | Tensor, clip_value: float) -> None:
    """Keep every element of the gradients between ``-clip_value`` and ``clip_value``."""
    limit = as_real("clip_value", clip_value)
    if not limit >= 0:
        raise ValueError(f"clip_value must be at least 0, got {limit}")
    with no_grad():
        for grad in _gradients(parameters):
            grad.clip_(-limit, limit)
