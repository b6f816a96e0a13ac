"""Covariance and correlation matrices."""

from __future__ import annotations

from typing import Any

from numbagrad.backend import dtypes, maths
from numbagrad.backend.expr import Expr, imag, make_complex, real, with_gradient
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.registry import op
from numbagrad.primitives.lengths import extreme_size, unit_factors
from numbagrad.primitives.linalg.matrices import adjoint, transposed, widened
from numbagrad.primitives.pointwise import Pointwise


def _weights(what: str, given: Tensor, samples: Tensor) -> Tensor:
    if given.shape != samples.shape[1:]:
        raise ValueError(f"{what} must have shape {samples.shape[1:]}, got {given.shape}")
    if (given < 0).any() or (what == "fweights" and (given != given.round()).any()):
        raise ValueError(
            f"{what} must be non-negative {'integers' if what[0] == 'f' else 'numbers'}"
        )
    return given.astype(dtypes.real_part(samples.dtype))


def _variables(x: Tensor, rowvar: bool) -> Tensor:
    """One in each row."""
    if x.ndim not in (1, 2):
        raise ValueError(f"expected a vector or a matrix, got shape {x.shape}")
    rows = widened(x if x.ndim == 2 else x.unsqueeze(0))
    return rows if rowvar or len(rows) == 1 else transposed(rows)


def _covariance(
    rows: Tensor, ddof: bool, fweights: Tensor | None, aweights: Tensor | None
) -> Tensor:
    if fweights is None and aweights is None:
        centred = rows - rows.mean(1, keepdim=True)
        centred = centred - centred.mean(1, keepdim=True)  # what rounding left of a large mean
        return centred @ adjoint(centred) / max(rows.shape[1] - bool(ddof), 0)
    repeats = 1 if fweights is None else _weights("fweights", fweights, rows)
    importance = 1 if aweights is None else _weights("aweights", aweights, rows)
    weights: Any = repeats * importance
    total = weights.sum()
    if total == 0:
        raise ValueError("the weights add up to 0")
    centred = rows - (rows * weights).sum(1, keepdim=True) / total
    centred = centred - (centred * weights).sum(1, keepdim=True) / total
    freedom = total - (weights * importance).sum() / total if ddof else total
    covariance: Tensor = (centred * weights) @ adjoint(centred) / freedom.clip(0)
    return covariance


@op("linalg", method=True, keywords=INPUT, replays=True)
def cov(
    x: Tensor,
    rowvar: bool = True,
    ddof: bool = True,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The covariance matrix of variables in rows, or in columns if not ``rowvar``; 0-d for one.

    ``ddof`` makes it unbiased. ``fweights`` counts each sample's repeats; ``aweights`` weighs it.
    """
    return _covariance(_variables(x, rowvar), ddof, fweights, aweights).squeeze().astype(x.dtype)


@with_gradient(lambda grad, out, x: grad)
def _unrounded(x: Expr) -> Expr:
    """Only rounding takes a correlation beyond 1, so undoing that keeps the gradient."""
    if x.is_complex:
        return make_complex(_unrounded(real(x)), _unrounded(imag(x)))
    return maths.minimum(maths.maximum(x, -1), 1)


_within_one = Pointwise("corrcoef", _unrounded)


@op("linalg", method=True, keywords=INPUT, replays=True)
def corrcoef(x: Tensor, rowvar: bool = True, name: str | None = None) -> Tensor:
    """Pearson's correlation matrix: ``cov``, scaled to have ones on its diagonal."""
    rows = _variables(x, rowvar)
    covariance = _covariance(rows * unit_factors(extreme_size([rows], [1])), True, None, None)
    spreads = covariance.diagonal().real().sqrt()
    return _within_one(covariance / spreads / spreads.unsqueeze(1)).squeeze().astype(x.dtype)
