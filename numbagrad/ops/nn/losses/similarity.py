"""How alike vectors are, and the losses that pull them together or push them apart."""

from __future__ import annotations

import functools
from collections.abc import Callable

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, where
from numbagrad.core.dtype import result_type
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_axis, as_real, broadcast_shapes
from numbagrad.dispatch.classes import BY_PARTS, FLOAT32
from numbagrad.dispatch.keywords import DIM, KEEPDIMS, TARGET
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import dispatch
from numbagrad.ops.nn.losses.elementwise import hinge, reduced
from numbagrad.ops.nn.softmax import log_softmax
from numbagrad.primitives.lengths import (
    extreme_size,
    in_double,
    is_double,
    length,
    square_root,
    unit_factors,
)
from numbagrad.primitives.matmul import product
from numbagrad.primitives.nn.directions import Directions
from numbagrad.primitives.pointwise import FLOATING, Pointwise, admit
from numbagrad.primitives.views import broadcast_view, reshaped

_terms = Pointwise("dot", lambda x, y: x * y, FLOATING)


def _float_type(*tensors: Tensor) -> DType:
    return admit(FLOATING, result_type([x._layout for x in tensors]))


@op("nn.functional.common", replays=True)
def bilinear(
    x1: Tensor, x2: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``out[n, k] = x1[n] @ weight[k] @ x2[n] + bias[0, k]``"""
    fits = x1.ndim == x2.ndim == 2 and weight.ndim == 3 and len(x1) == len(x2)
    if not fits or weight.shape[1:] != [x1.shape[1], x2.shape[1]]:
        shapes = f"{x1.shape}, {x2.shape} and {weight.shape}"
        raise ValueError(f"expected shapes [N, A], [N, B] and [out, A, B], got {shapes}")
    outputs, left, right = weight.shape
    if bias is not None and bias.shape not in ([1, outputs], [outputs]):
        raise ValueError(f"bias must have shape [1, {outputs}], got {bias.shape}")
    halfway = product(x2, reshaped(weight, (outputs * left, right)), flip_y=True)
    result = _terms.summed(reshaped(halfway, (len(x1), outputs, left)), x1[:, None], axes=[2])
    return result if bias is None else result + bias


_scaled_terms = Pointwise(
    "dot", lambda a, b, x, y: (in_double(x) * a) * (in_double(y) * b), FLOATING, raw=2
)


def _inner_products(x: Tensor, y: Tensor, axis: int) -> list[Tensor | float]:
    """``u . v``, ``u . u`` and ``v . v`` in float64, for ``u = a * x`` and ``v = b * y``; a; b.

    The factors keep the products in range. Those of float32 are in range as they are.
    """
    shape, dtype = broadcast_shapes([x._layout.shape, y._layout.shape]), _float_type(x, y)
    axes = [as_axis(axis, len(shape))] if shape else []
    x, y = (each.astype(dtype) for each in (x, y))
    x, y = (each if each._layout.shape == shape else broadcast_view(each, shape) for each in (x, y))
    a, b = (unit_factors(extreme_size([v], axes)) if is_double(dtype) else 1.0 for v in (x, y))
    pairs = (a, b, x, y), (a, a, x, x), (b, b, y, y)
    sums = [_scaled_terms.summed(*operands, axes=axes) for operands in pairs]
    return [
        *sums,
        *(f if isinstance(f, float) else reshaped(f, sums[0]._layout.shape) for f in (a, b)),
    ]


def _cosine(xy: Expr, xx: Expr, yy: Expr, a: Expr, b: Expr, floor: Expr) -> Expr:
    lengths = maths.sqrt(xx * yy)
    return where(lengths / a / b < floor, xy / a / b / floor, xy / lengths)


_cosines = Pointwise("cosine_similarity", _cosine)


def _cosines_of(x: Tensor, y: Tensor, floor: float, axis: int) -> Tensor:
    return _cosines(*_inner_products(x, y, axis), floor).astype(_float_type(x, y))


@op("nn.functional.common", keywords=DIM, autocast=FLOAT32, replays=True)
def cosine_similarity(x1: Tensor, x2: Tensor, axis: int = 1, eps: float = 1e-8) -> Tensor:
    """``x1 . x2 / max(|x1| * |x2|, eps)`` along ``axis``. The two broadcast."""
    floor, dtype = as_real("eps", eps), _float_type(x1, x2)
    if x1.shape != x2.shape or not (x1.ndim and x1.size) or is_double(dtype):
        return _cosines_of(x1, x2, floor, axis)
    inputs, settings = (x1.astype(dtype), x2.astype(dtype)), (_cosines_of, as_axis(axis, x1.ndim))
    cosines: Tensor = dispatch(Directions, inputs, "cosine_similarity", *settings, scalars=(floor,))
    return cosines


_gap = Pointwise("pairwise_distance", lambda x, y, epsilon: x - y + epsilon, FLOATING)


@op(
    "nn.functional.distance",
    keywords=KEEPDIMS | {"eps": "epsilon", "x1": "x", "x2": "y"},
    replays=True,
)
def pairwise_distance(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    epsilon: float = 1e-6,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The ``p``-norm of ``x - y + epsilon`` along the last axis. At 0 its slope is 0."""
    dtype = _float_type(x, y)
    gaps = _gap(x.astype(dtypes.computed_in(dtype)), y, as_real("epsilon", epsilon))
    if not gaps.ndim:
        raise ValueError("expected at least one axis, got 0-d tensors")
    return length([gaps], as_real("p", p), (gaps.ndim - 1,), keepdim, dtype)


def _cosine_loss(label: Expr, xy: Expr, xx: Expr, yy: Expr, a: Expr, b: Expr, margin: Expr) -> Expr:
    x_length, y_length = (
        maths.hypot(square_root(v), f * 1e-11**0.5) for v, f in ((xx, a), (yy, b))
    )
    cosine = xy / x_length / y_length
    return where(label == 1, 1 - cosine, where(label + 1 == 0, hinge(cosine - margin), 0))


_cosine_losses = Pointwise("cosine_embedding_loss", _cosine_loss, FLOATING, raw=1)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    label: Tensor,
    margin: float = 0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """For each pair of rows, ``1 - cos`` if its label is 1, and ``max(cos - margin, 0)`` if -1."""
    if input1.shape != input2.shape or input1.ndim not in (1, 2) or label.ndim != 1:
        shapes = f"{input1.shape}, {input2.shape} and {label.shape}"
        raise ValueError(f"expected shapes [N, D], [N, D] and [N], got {shapes}")
    products = _inner_products(input1, input2, -1)
    signs = label.detach().astype(dtypes.float32)
    losses = reduced(_cosine_losses, reduction, signs, *products, as_real("margin", margin))
    return losses.astype(_float_type(input1, input2))


_triplet = Pointwise("triplet_margin_loss", lambda near, far, m: hinge(near - far + m), FLOATING)


@op("nn.functional.loss", autocast=BY_PARTS, replays=True)
def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """``max(d(input, positive) - d(input, negative) + margin, 0)``; ``d`` is Euclidean by default.

    With ``swap``, ``d(positive, negative)`` stands in for the second distance where it is smaller.
    """
    if not input.shape == positive.shape == negative.shape:
        shapes = f"{input.shape}, {positive.shape} and {negative.shape}"
        raise ValueError(f"expected three tensors of one shape, got {shapes}")
    if not (gap := as_real("margin", margin)) >= 0:
        raise ValueError(f"margin must be at least 0, got {gap}")
    distance = pairwise_distance if distance_function is None else distance_function
    near, far = distance(input, positive), distance(input, negative)
    if swap:
        far = far.minimum(distance(positive, negative))
    return reduced(_triplet, reduction, near, far, gap)


@op("nn.functional.loss", keywords={"eps": "epsilon"}, autocast=FLOAT32, replays=True)
def triplet_margin_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """``triplet_margin_with_distance_loss`` with ``pairwise_distance`` of order ``p``."""
    distance = functools.partial(pairwise_distance, p=p, epsilon=epsilon)
    return triplet_margin_with_distance_loss(
        input, positive, negative, distance, margin, swap, reduction
    )


@op("nn.functional.loss", autocast=FLOAT32)
def npair_loss(anchor: Tensor, positive: Tensor, labels: Tensor, l2_reg: float = 0.002) -> Tensor:
    """The mean cross entropy of ``anchor @ positive.T``, where rows of one label belong together.

    ``l2_reg / 4`` times the mean squared length of the rows of each is added.
    """
    count = labels.size
    if anchor.ndim != 2 or anchor.shape != positive.shape or len(anchor) != count or not count:
        shapes = f"{anchor.shape}, {positive.shape} and {labels.shape}"
        raise ValueError(f"expected non-empty shapes [N, D], [N, D] and [N], got {shapes}")
    dtype = _float_type(anchor, positive)
    anchor, positive = (x.astype(dtypes.computed_in(dtype)) for x in (anchor, positive))
    alike = (labels.flatten() == labels.flatten()[:, None]).astype(anchor.dtype)
    logs = log_softmax(product(anchor, positive, flip_y=True))
    entropy = -_terms.summed(alike / alike.sum(1, keepdim=True), logs, axes=[0, 1])
    squares = anchor.square().sum() + positive.square().sum()
    return ((entropy + squares * (as_real("l2_reg", l2_reg) / 4)) / count).astype(dtype)
