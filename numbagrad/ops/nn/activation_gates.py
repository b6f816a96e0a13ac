"""Activations with a learnt or random slope, and those that combine several elements."""

from __future__ import annotations

import math

from numbagrad.backend import dtypes, maths
from numbagrad.backend.expr import Expr, cast, where, with_gradient
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_axis, as_int, as_real, check_floating
from numbagrad.dispatch.keywords import DIM, INPUT
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import dispatch
from numbagrad.ops.create.random import rand
from numbagrad.ops.index.gathering import take_along_axis
from numbagrad.ops.nn.softmax import softmax
from numbagrad.ops.shape.joining import split
from numbagrad.primitives.counting import positions
from numbagrad.primitives.nn.data_format import has_channels_last
from numbagrad.primitives.nn.gates import Gated
from numbagrad.primitives.pointwise import FLOATING, Pointwise
from numbagrad.primitives.views import reshaped

_sloped = Pointwise("prelu", lambda x, slope: where(x > 0, x, slope * x), FLOATING)


@op("nn.functional.activation", keywords=INPUT, replays=True)
def prelu(x: Tensor, weight: Tensor, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """``x`` above 0, and ``weight * x`` elsewhere; with one weight, or one for each channel."""
    first = not has_channels_last(data_format)
    if weight.ndim < 2 and weight.size == 1:
        return _sloped(x, reshaped(weight, ()))
    if x.ndim < 2 or weight.shape != [x.shape[1 if first else -1]]:
        raise ValueError(
            f"weight must hold one value, or one for each channel of {data_format} {x.shape}; "
            f"got shape {weight.shape}"
        )
    return _sloped(x, reshaped(weight, (weight.size, *[1] * (x.ndim - 2) * first)))


def _draws_like(x: Tensor) -> Tensor:
    return rand(x.shape, dtypes.computed_in(x.dtype), device=x.place)


def _randomly_sloped(draw: Expr, x: Expr, lower: Expr, upper: Expr) -> Expr:
    return where(x >= 0, x, x * (lower + cast(draw, x.dtype) * (upper - lower)))


_rrelu = Pointwise("rrelu", _randomly_sloped, FLOATING, raw=1)


@op("nn.functional.activation", keywords=INPUT)
def rrelu(
    x: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = True,
    name: str | None = None,
) -> Tensor:
    """``leaky_relu`` with slopes drawn between the bounds, or their middle if not ``training``."""
    check_floating(x)
    low, high = as_real("lower", lower), as_real("upper", upper)
    if not 0 <= low <= high <= 1:
        raise ValueError(f"expected 0 <= lower <= upper <= 1, got {low} and {high}")
    return _rrelu(_draws_like(x) if training else 0.5, x, low, high)


_glu = Pointwise("glu", lambda x, gate: x * maths.sigmoid(gate), FLOATING)
_swiglu = Pointwise("swiglu", lambda gate, y: gate * maths.sigmoid(gate) * y, FLOATING)


def _of_halves(gate: Pointwise, x: Tensor, axis: int) -> Tensor:
    at = as_axis(axis, x.ndim)
    if x.ndim and x.shape[at] % 2 == 0 and x.is_floating_point():
        result: Tensor = dispatch(Gated, (x,), gate, at)
        return result
    return gate(*split(x, 2, axis))


@op("nn.functional.activation", keywords=INPUT | DIM, replays=True)
def glu(x: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """The first half of ``x`` along ``axis``, times the sigmoid of the second."""
    return _of_halves(_glu, x, axis)


@op("nn.functional.activation", replays=True)
def swiglu(x: Tensor, y: Tensor | None = None, name: str | None = None) -> Tensor:
    """``silu(x) * y``. Without ``y``, the two are the halves of the last axis of ``x``."""
    return _of_halves(_swiglu, x, -1) if y is None else _swiglu(x, y)


@op("nn.functional.activation", replays=True)
def maxout(x: Tensor, groups: int, axis: int = 1, name: str | None = None) -> Tensor:
    """The largest of each ``groups`` neighbouring channels; in a tie, the first."""
    check_floating(x)
    shape, at, count = x._layout.shape, as_axis(axis, x.ndim), as_int("groups", groups)
    if not shape or count < 1 or shape[at] % count:
        raise ValueError(f"axis {axis} of shape {x.shape} cannot be cut into groups of {count}")
    grouped = reshaped(x, (*shape[:at], shape[at] // count, count, *shape[at + 1 :]))
    return take_along_axis(grouped, grouped.argmax(at + 1, keepdim=True), at + 1).squeeze(at + 1)


def _perturbed(x: Expr, draw: Expr, temperature: Expr) -> Expr:
    return (x - maths.log(-maths.log(where(draw > 0, draw, 1e-30)))) / temperature


@with_gradient(lambda grad, out, hard, soft: (None, grad))
def _straight_through(hard: Expr, soft: Expr) -> Expr:
    return hard


_with_noise = Pointwise("gumbel_softmax", _perturbed, FLOATING)
_hardened = Pointwise(
    "gumbel_softmax", lambda won, soft: _straight_through(cast(won, soft.dtype), soft), raw=1
)


@op("nn.functional.activation", keywords=DIM)
def gumbel_softmax(
    x: Tensor,
    temperature: float = 1.0,
    hard: bool = False,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """A relaxed sample of the classes whose logits are ``x``: a softmax after Gumbel noise.

    With ``hard`` it is one-hot, but has the gradient of the relaxed sample.
    """
    check_floating(x)
    warmth, at = as_real("temperature", temperature), as_axis(axis, x.ndim)
    if not 0 < warmth < math.inf:
        raise ValueError(f"temperature must be positive and finite, got {warmth}")
    soft = softmax(_with_noise(x, _draws_like(x), warmth), at)
    if hard and x.ndim and x.size:
        classes = positions(x, (x.shape[at], *[1] * (x.ndim - at - 1)))
        soft = _hardened(soft.argmax(at, keepdim=True) == classes, soft)
    return soft.astype(x.dtype)
