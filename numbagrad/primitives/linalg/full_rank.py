"""The pseudo-inverse by QR, for matrices whose singular values are surely all above a cutoff."""

from __future__ import annotations

from typing import Any

import numpy as np

from numbagrad.backend.dtypes import float64
from numbagrad.backend.memo import memoised
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Scalars, Tensors
from numbagrad.dispatch.running import run
from numbagrad.primitives.linalg.kernels import tall_qr
from numbagrad.primitives.linalg.matrices import transposed
from numbagrad.primitives.linalg.solving import PseudoInverse
from numbagrad.primitives.linalg.substitution import UPPER, plan_substitution
from numbagrad.primitives.pointwise import Pointwise

_SMALLEST_CUTOFF = 1e-13  # well above the error of QR itself
_squares = Pointwise("pinv", lambda x: x * x)
_is_clear = Pointwise(
    "pinv",
    lambda info, a, inverse, cutoff: (info == 0) & (a * inverse * cutoff * cutoff < 0.9),
    raw=1,
)
_plan_solve = memoised(plan_substitution)


class _Known(PseudoInverse):
    """Gives its second input, a constant, the gradient of the first one's pseudo-inverse."""

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        return inputs[1].detach()


_known = _Known(0.0, False)


def inverse_by_qr(x: Tensor, cutoff: float) -> tuple[Tensor, Tensor | None] | None:
    """The result, and for which matrices it holds, unless that is all; or None if it is none.

    The product of the Frobenius norms of a matrix and of its inverse bounds its condition number.
    A norm that is out of range makes that product inf or nan.
    """
    factors, is_wide = tall_qr(x, "reduced", float64), x.shape[-2] < x.shape[-1]
    if factors is None:
        return None
    r, q = factors[0], transposed(factors[1])
    solve = _plan_solve((UPPER,), 0, r._layout, q._layout)
    if solve is None:
        return None
    (inverse, info), axes = solve((r, q), ()), (x.ndim - 2, x.ndim - 1)
    sizes = [_squares.summed(each, axes=axes) for each in (r, inverse)]
    holds = _is_clear(info, *sizes, max(cutoff, _SMALLEST_CUTOFF))
    count = np.count_nonzero(holds.numpy())
    if not count:
        return None
    inverse = (transposed(inverse) if is_wide else inverse).astype(x.dtype).contiguous()
    if count == holds.size:
        return run(_known, (x, inverse)), None
    holds = holds[..., None, None]
    return run(_known, (x, holds.where(inverse, 0))), holds
