"""The distance from each row of ``[..., P, M]`` to each of ``[..., R, M]``.

Neither direction holds all ``[P, R, M]`` differences.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import float64
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import broadcast_shapes
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.joining import concatenated
from numbagrad.primitives.lengths import length
from numbagrad.primitives.matmul import product
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.rows import add_rows, take_rows, true_positions
from numbagrad.primitives.views import broadcast_view, reshaped

_TILE = 1 << 18  # differences that are held at once; it fixes the order of the gradients' sums


def _power_slope(p: Expr, grad: Expr, distance: Expr, gap: Expr) -> Expr:
    share = maths.power(maths.absolute(gap) / distance, cast(p - 1, distance.dtype))
    return where(gap == 0, 0, grad * share * maths.sign(gap))


def _is_widest(distance: Expr, gap: Expr) -> Expr:
    return cast((maths.absolute(gap) == distance) | (gap != gap), distance.dtype)


_euclidean_slopes = Pointwise(
    "cdist_grad", lambda g, d, gap: where(d == 0, 0, g * (gap / d)), raw=2
)
_power_slopes = Pointwise("cdist_grad", _power_slope, raw=3)
_signs = Pointwise("cdist_grad", lambda grad, gap: grad * maths.sign(gap), raw=1)
_widest = Pointwise("cdist_grad", _is_widest, raw=1)


def _joined(parts: list[Tensor], axis: int) -> Tensor:
    return parts[0] if len(parts) == 1 else concatenated(parts, axis)


def _gaps(x: Tensor, y: Tensor, rows: slice, columns: slice) -> Tensor:
    return x[..., rows, None, :] - y[..., None, columns, :]


class _Distances(Op):
    """A tile of pairs at a time. Backward takes the differences again."""

    name = "cdist"

    def __init__(self, p: float, x: Layout, y: Layout) -> None:
        self.p, (height, depth), width = p, x.shape[-2:], y.shape[-2]
        batch = math.prod(broadcast_shapes([x.shape[:-2], y.shape[:-2]]))
        pairs = max(_TILE // max(batch * depth, 1), 1)
        across = max(min(width, max(math.isqrt(pairs), pairs // max(height, 1))), 1)
        self.rows, self.columns = (
            [slice(start, start + step) for start in range(0, max(size, 1), step)]
            for size, step in ((height, pairs // across), (width, across))
        )

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        x, y = (each.detach() for each in inputs)
        settings = self.p, [max(x.ndim, y.ndim)], False, dtypes.real_part(x.dtype)
        bands = [
            _joined([length([_gaps(x, y, rows, each)], *settings) for each in self.columns], -1)
            for rows in self.rows
        ]
        return _joined(bands, -2)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1, 2)

    def _for_gaps(self, grad: Tensor, distances: Tensor, gaps: Tensor) -> Tensor:
        if self.p == 2:
            return _euclidean_slopes(grad, distances, gaps)
        if self.p == 0:
            return filled(gaps._layout.dense(), 0)
        if self.p == 1:
            return _signs(grad, gaps)
        if self.p == math.inf:  # ties share the gradient
            widest = _widest(distances.detach(), gaps.detach())
            return _signs(widest * (grad / widest.sum(-1, keepdim=True)), gaps)
        return _power_slopes(self.p, grad, distances, gaps)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        for_x: dict[int, Tensor] = {}
        for_y: dict[int, Tensor] = {}
        for i, rows in enumerate(self.rows):
            for j, columns in enumerate(self.columns):
                tile, found = (each[..., rows, columns, None] for each in (grad, saved[2]))
                terms = self._for_gaps(tile, found, _gaps(saved[0], saved[1], rows, columns))
                if wanted[0]:
                    for_x[i] = for_x[i] + terms.sum(-2) if j else terms.sum(-2)
                if wanted[1]:
                    for_y[j] = for_y[j] - terms.sum(-3) if i else -terms.sum(-3)
        return [_joined([*parts.values()], -2) if parts else None for parts in (for_x, for_y)]


def by_differences(x: Tensor, y: Tensor, p: float) -> Tensor:
    """For operands of one dtype, which is not a half type."""
    result: Tensor = dispatch(_Distances, (x, y), p)
    return result


def _is_trusted(square: Expr, x_noise: Expr, y_noise: Expr) -> Expr:
    return (square > x_noise + y_noise + 2.0**-900) & (square < math.inf)


_doubted = Pointwise("cdist", lambda *operands: ~_is_trusted(*operands))
_ROOTS = {
    dtype: Pointwise(
        "cdist", lambda doubted, x, to=dtype: cast(where(doubted, 0, maths.sqrt(x)), to), raw=1
    )
    for dtype in (dtypes.float32, float64)
}
# Below this share of the points' own squares, too few bits of a squared distance are left.
_CANCELLED = {dtypes.float32: 2.0**-24, float64: 2.0**-10}


def by_products(x: Tensor, y: Tensor) -> Tensor:
    """Euclidean distances of float32 or float64, from ``|x|**2 + |y|**2 - 2 x.y`` in float64.

    Pairs for which that cancels or leaves the range are then computed from their differences.
    """
    a, b = x.astype(float64), y.astype(float64)
    aa, bb = ((each * each).sum(-1, keepdim=True) for each in (a, b))
    left = concatenated([a, aa, filled(aa._layout.dense(), 1)], -1)
    right = concatenated([b * -2, filled(bb._layout.dense(), 1), bb], -1)
    squares = product(left, right, flip_y=True)
    x_noise, y_noise = (each.detach() * _CANCELLED[x.dtype] for each in (aa, bb))
    doubted = _doubted(squares.detach(), x_noise, y_noise[..., None, :, 0])
    pairs, (*batch, height, width), depth = true_positions(doubted), squares.shape, x.shape[-1]
    if pairs.size * depth > squares.size + a.size + b.size:
        return by_differences(x, y, 2)
    distances = _ROOTS[x.dtype](doubted, squares)
    if not pairs.size:
        return distances

    def points(of: Tensor, count: int, rows: Tensor) -> Tensor:
        every = broadcast_view(of, (*batch, count, depth))
        return take_rows(reshaped(every, (math.prod(batch) * count, depth)), rows)

    ends = (
        points(x, height, pairs // width),
        points(y, width, pairs // (height * width) * width + pairs % width),
    )
    exact = length(ends, 2, [1], False, x.dtype)
    whole = add_rows(reshaped(distances, (distances.size,)), pairs, exact)
    return reshaped(whole, distances._layout.shape)
