"""The distance from each row of ``[..., P, M]`` to each of ``[..., R, M]``.

Neither direction holds all ``[P, R, M]`` differences.
"""

from __future__ import annotations

import functools
import itertools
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
from numbagrad.dispatch.replaying import replaying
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


def _gaps(x: Tensor, y: Tensor) -> Tensor:
    return x[..., None, :] - y[..., None, :, :]


@functools.partial(replaying, "cdist")
def _tile(x: Tensor, y: Tensor, p: float) -> Tensor:
    gaps = _gaps(x, y)
    return length([gaps], p, [gaps.ndim - 1], False, dtypes.real_part(x.dtype))


def _for_gaps(grad: Tensor, distances: Tensor, gaps: Tensor, p: float) -> Tensor:
    if p == 2:
        return _euclidean_slopes(grad, distances, gaps)
    if p == 0:
        return filled(gaps._layout.dense(), 0)
    if p == 1:
        return _signs(grad, gaps)
    if p == math.inf:  # ties share the gradient
        widest = _widest(distances.detach(), gaps.detach())
        return _signs(widest * (grad / widest.sum(-1, keepdim=True)), gaps)
    return _power_slopes(p, grad, distances, gaps)


@functools.partial(replaying, "cdist_grad")
def _tile_gradients(
    grad: Tensor, distances: Tensor, x: Tensor, y: Tensor, p: float, sides: tuple[int, ...]
) -> list[Tensor]:
    """Of ``x`` for side 0, and of ``y`` for side 1."""
    terms = _for_gaps(grad[..., None], distances[..., None], _gaps(x, y), p)
    return [-terms.sum(-3) if side else terms.sum(-2) for side in sides]


def _cut(x: Tensor, cuts: list[slice]) -> list[Tensor]:
    return [x[..., rows, :] for rows in cuts] if len(cuts) > 1 else [x]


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
        others = _cut(y, self.columns)
        bands = [
            _joined([_tile(rows, each, self.p) for each in others], -1)
            for rows in _cut(x, self.rows)
        ]
        return _joined(bands, -2)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1, 2)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        totals: list[dict[int, Tensor]] = [{}, {}]
        sides = tuple([side for side in (0, 1) if wanted[side]])
        xs, ys = _cut(saved[0], self.rows), _cut(saved[1], self.columns)
        for i, j in itertools.product(range(len(xs)), range(len(ys))):
            tiles = [grad, saved[2]]
            if len(xs) * len(ys) > 1:
                tiles = [each[..., self.rows[i], self.columns[j]] for each in tiles]
            parts = _tile_gradients(*tiles, xs[i], ys[j], self.p, sides)
            for side, part in zip(sides, parts, strict=True):
                total, at = totals[side], j if side else i
                total[at] = total[at] + part if at in total else part
        return [_joined([*parts.values()], -2) if parts else None for parts in totals]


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
