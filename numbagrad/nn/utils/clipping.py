"""Clipping gradients in place, between ``backward`` and ``step``. Sparse ones stay sparse."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable

from numbagrad.backend import maths
from numbagrad.backend.dtypes import computed_in, float64, real_part
from numbagrad.backend.expr import Expr, where
from numbagrad.backend.formula import Formula
from numbagrad.core.errors import named_in_errors
from numbagrad.core.maps import map_into
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.dispatch.arguments import as_real, untracked
from numbagrad.dispatch.grad_mode import no_grad
from numbagrad.dispatch.interceptors import Rewriter, intercepting
from numbagrad.ops.create.creation import zeros
from numbagrad.ops.shape.joining import stack
from numbagrad.optimizer.clip import grad_values, scale_in_place
from numbagrad.optimizer.totals import joint_norm


def _gradients(parameters: Iterable[Tensor] | Tensor) -> list[Tensor]:
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    grads = {id(grad): grad for param in listed if (grad := param.grad) is not None}
    return [values for values in map(grad_values, grads.values()) if values.size]


def _norm(grads: list[Tensor], order: float) -> Tensor:
    """In float64, on the first one's place."""
    if order:
        return joint_norm(grads, order)
    # As the norm of the norms, order 0 counts the gradients that are not all zero.
    return stack([(x != 0).any().to(grads[0].place, "float64") for x in grads]).sum()


@functools.cache
def _shrinking() -> Formula:
    def factor(norm: Expr, limit: Expr) -> Expr:
        padded = norm + 1e-6 * maths.minimum(norm, 1)  # a fixed margin would swamp a small norm
        return where(padded <= limit, 1, limit / padded)

    return Formula.trace(factor, [float64], [float64])


@named_in_errors
@intercepting(without=Rewriter)
def clip_grad_norm_(
    parameters: Iterable[Tensor] | Tensor,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Scale all gradients alike so that their joint norm is at most ``max_norm``.

    The factor is ``min(1, max_norm / (norm + 1e-6 * min(norm, 1)))``. Returns the norm from before.
    """
    limit, order = as_real("max_norm", untracked(max_norm)), float(norm_type)
    if not (limit >= 0 and order >= 0):
        raise ValueError(f"max_norm and norm_type must be at least 0, got {limit} and {order}")
    with no_grad():
        grads = _gradients(parameters)
        if not grads:
            return zeros([])
        norm = _norm(grads, order)
        if error_if_nonfinite and not math.isfinite(norm):
            raise RuntimeError(f"clip_grad_norm_: the gradients' norm is {norm.item()}")
        factor = allocate(norm._layout)
        map_into(_shrinking(), (factor, norm), limit)
        scale_in_place(grads, factor)
        return norm.astype(real_part(computed_in(grads[0].dtype)))


@named_in_errors
@intercepting(without=Rewriter)
def clip_grad_value_(parameters: Iterable[Tensor] | Tensor, clip_value: float) -> None:
    """Keep every element of the gradients between ``-clip_value`` and ``clip_value``."""
    limit = as_real("clip_value", untracked(clip_value))
    if not limit >= 0:
        raise ValueError(f"clip_value must be at least 0, got {limit}")
    with no_grad():
        for grad in _gradients(parameters):
            grad.clip_(-limit, limit)
