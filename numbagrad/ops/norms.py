"""Normalisation. Statistics of half types are float32, and so may their parameters be."""

from __future__ import annotations

import functools
import math
from typing import Any

from numbagrad.autograd.dispatch import on_one_place
from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Shape
from numbagrad.core.errors import named_in_errors
from numbagrad.core.maps import filled, map_into
from numbagrad.core.tensor import Ints, Tensor, tensor_over
from numbagrad.ops.arguments import as_axes, as_int, as_ints, as_real, check_floating, one_of
from numbagrad.ops.manipulation import concat
from numbagrad.ops.pointwise import Pointwise
from numbagrad.ops.standardise import Groups, rescaled, standardised
from numbagrad.ops.views import reshaped
from numbagrad.ops.writes import write

__all__ = [
    "batch_norm",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "local_response_norm",
    "normalize",
    "rms_norm",
]

FORMATS = ("NC", "NCL", "NCHW", "NCDHW", "NLC", "NHWC", "NDHWC")


def _as_epsilon(value: Any) -> float:
    epsilon = value if type(value) is float else as_real("epsilon", value)
    if not epsilon >= 0:
        raise ValueError(f"epsilon cannot be negative, got {epsilon}")
    return epsilon


def _check_members(shapes: tuple[Shape, ...], **members: Tensor | None) -> None:
    for name, member in members.items():
        if member is not None:
            if member._layout.shape not in shapes:
                raise ValueError(f"{name} must have shape {list(shapes[0])}, got {member.shape}")
            check_floating(member)


def _over_last_axes(
    x: Tensor, sizes: Ints, weight: Tensor | None, bias: Tensor | None, centred: bool
) -> Groups:
    check_floating(x)
    shape, last = x._layout.shape, as_ints("normalized_shape", sizes)
    if not last or shape[-len(last) :] != last:
        raise ValueError(f"shape {x.shape} does not end in normalized_shape {list(last)}")
    width = math.prod(last)
    _check_members(((width,), last), weight=weight, bias=bias)
    return Groups((math.prod(shape[: -len(last)]), width), (1,), (width,), centred)


@named_in_errors
def layer_norm(
    x: Tensor,
    normalized_shape: Ints,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    name: str | None = None,
) -> Tensor:
    """``(x - mean) / sqrt(variance + epsilon) * weight + bias``, over the last axes.

    Those have ``normalized_shape``. So do ``weight`` and ``bias``, or they are flat.
    """
    groups = _over_last_axes(x, normalized_shape, weight, bias, centred=True)
    return standardised(x, groups, weight, bias, _as_epsilon(epsilon))[0]


@named_in_errors
def rms_norm(
    input: Tensor,
    normalized_shape: Ints,
    weight: Tensor | None = None,
    eps: float = 1e-5,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """``input * r * weight`` and ``r``, which is ``1 / sqrt(mean(input ** 2) + eps)``.

    The mean is over the last axes, of ``normalized_shape``. ``r`` lacks those, and is a constant.
    """
    groups, epsilon = (
        _over_last_axes(input, normalized_shape, weight, None, False),
        _as_epsilon(eps),
    )
    result, _, squares = standardised(input, groups, weight, None, epsilon)
    leading = input._layout.shape[: -len(as_ints("normalized_shape", normalized_shape))]
    return result, reshaped((squares.detach() + epsilon).rsqrt(), leading)


def _around_channels(x: Tensor, data_format: str) -> tuple[int, int, int, int]:
    """Sizes: of the batch, the positions before the channels, those, and the positions after."""
    check_floating(x)
    first = one_of("data_format", data_format, FORMATS)[1] == "C"
    if len(x._layout.shape) < 2:
        raise ValueError(f"expected axes for the batch and the channels, got shape {x.shape}")
    batch, *rest = x._layout.shape
    if first:
        return batch, 1, rest[0], math.prod(rest[1:])
    return batch, math.prod(rest[:-1]), rest[-1], 1


def batch_groups(x: Tensor, data_format: str) -> Groups:
    """One for each channel."""
    batch, before, channels, after = _around_channels(x, data_format)
    return Groups((batch * before, channels, after), (0, 2), (channels, 1))


@functools.cache
def _blend(running: DType, fresh: DType) -> Formula:
    def blend(old: Expr, new: Expr, momentum: Expr, rest: Expr) -> Expr:
        return cast(cast(old, fresh) * cast(momentum, fresh) + new * cast(rest, fresh), running)

    return Formula.trace(blend, [running, fresh], [dtypes.float64] * 2)


def update_running(running: Tensor, fresh: Tensor, momentum: float) -> None:
    """Move a running statistic towards a contiguous one of the same size, outside the graph."""
    flat = tensor_over(fresh._storage, fresh._offset, fresh._layout.dense(running._layout.shape))
    map_into(_blend(running.dtype, fresh.dtype), (running, running, flat), momentum, 1 - momentum)
    running._storage.version += 1


def _by_running(x: Tensor, groups: Groups, mean: Tensor, variance: Tensor, *rest: Any) -> Tensor:
    mean, variance = (reshaped(each.detach(), groups.parameters) for each in (mean, variance))
    return rescaled(x, groups, mean, variance, *rest)


@named_in_errors
def batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """Standardise each channel, then scale it by ``weight`` and add ``bias``.

    With ``use_global_stats``, which by default is ``not training``, the running statistics are
    used. Otherwise the batch's mean and biased variance are, and each running statistic becomes
    ``momentum * running + (1 - momentum) * batch``.
    """
    groups, epsilon = batch_groups(x, data_format), _as_epsilon(epsilon)
    momentum = as_real("momentum", momentum)
    on_one_place((x, running_mean, running_var))
    running = {"running_mean": running_mean, "running_var": running_var}
    _check_members((groups.parameters[:1],), weight=weight, bias=bias, **running)
    if not training if use_global_stats is None else use_global_stats:
        return _by_running(x, groups, running_mean, running_var, weight, bias, epsilon)
    result, mean, variance = standardised(x, groups, weight, bias, epsilon)
    if x._layout.size:
        update_running(running_mean, mean, momentum)
        update_running(running_var, variance, momentum)
    return result


def _sample_groups(x: Tensor, count: int | None, data_format: str) -> Groups:
    """``count`` in each sample, or one for each channel."""
    batch, before, channels, after = _around_channels(x, data_format)
    if count is not None and (count < 1 or channels % count):
        raise ValueError(f"num_groups must divide the {channels} channels, got {count}")
    split = (channels, 1) if count is None else (count, channels // count)
    return Groups((batch, before, *split, after), (1, 3, 4), (*split, 1))


@named_in_errors
def instance_norm(
    x: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-5,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Standardise each channel of each sample, then scale it by ``weight`` and add ``bias``.

    The running statistics are used in place of the samples' own unless ``use_input_stats``. They
    are never updated, so ``momentum`` has no effect.
    """
    groups, epsilon = _sample_groups(x, None, data_format), _as_epsilon(eps)
    _check_members((groups.parameters[:1],), weight=weight, bias=bias)
    if use_input_stats:
        return standardised(x, groups, weight, bias, epsilon)[0]
    if running_mean is None or running_var is None:
        raise ValueError("running_mean and running_var are needed unless use_input_stats")
    return batch_norm(x, running_mean, running_var, weight, bias, False, 1, epsilon, data_format)


@named_in_errors
def group_norm(
    x: Tensor,
    num_groups: int,
    epsilon: float = 1e-5,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Standardise each group of neighbouring channels in each sample.

    ``weight`` and ``bias`` have a value for each channel.
    """
    groups = _sample_groups(x, as_int("num_groups", num_groups), data_format)
    _check_members(((math.prod(groups.parameters),),), weight=weight, bias=bias)
    return standardised(x, groups, weight, bias, _as_epsilon(epsilon))[0]


_damped = Pointwise(
    "local_response_norm", lambda x, total, a, beta, k: x * maths.power(k + a * total, -beta)
)


@named_in_errors
def local_response_norm(
    x: Tensor,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """``x / (k + alpha * m) ** beta``, where ``m`` is the mean square of ``size`` channels.

    They start ``size // 2`` before the element's own, and those beyond the ends count as 0.
    """
    batch, before, channels, after = _around_channels(x, data_format)
    width = as_int("size", size)
    if width < 1 or x.ndim < 3:
        raise ValueError(f"expected a positive size and 3 axes or more, got {width} and {x.shape}")
    wide = reshaped(x, (batch * before, channels, after)).astype(dtypes.computed_in(x.dtype))
    margins = (min(reach, channels) for reach in (width // 2, (width - 1) // 2))
    left, right = (filled(wide._layout.dense((batch * before, n, after)), 0) for n in margins)
    squares = concat([left, wide * wide, right], 1)
    total = squares[:, :channels]
    for start in range(1, squares.shape[1] - channels + 1):
        total = total + squares[:, start : start + channels]
    settings = as_real("alpha", alpha) / width, as_real("beta", beta), as_real("k", k)
    return reshaped(_damped(wide, total, *settings).astype(x.dtype), x._layout.shape)


def _over_length(x: Expr, length: Expr, epsilon: Expr) -> Expr:
    return x / where(length < epsilon, epsilon, length)


_squares = Pointwise("normalize", lambda x: x * x)
_powers = Pointwise("normalize", lambda x, p: where(x == 0, 0, maths.power(maths.absolute(x), p)))
_square_root = Pointwise("normalize", lambda total: where(total == 0, 0, maths.sqrt(total)))
_unit = Pointwise("normalize", _over_length)


def length(x: Tensor, p: float, axes: tuple[int, ...]) -> Tensor:
    """The p-norm, with slope 0 at the origin."""
    if p == 2:
        return _square_root(_squares.summed(x, axes=axes, keepdim=True, wide=True))
    if p == 0:
        return (x != 0).sum(axes, dtypes.computed_in(x.dtype), keepdim=True)
    if math.isinf(p):
        return (x.abs().max if p > 0 else x.abs().min)(axes, keepdim=True)
    return _powers(_powers.summed(x, p, axes=axes, keepdim=True, wide=True), 1 / p)


@named_in_errors
def normalize(
    x: Tensor,
    p: float = 2,
    axis: int = 1,
    epsilon: float = 1e-12,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """``x`` over its ``p``-norm along ``axis``, or over ``epsilon`` if that is larger."""
    check_floating(x)
    axes, order, floor = as_axes([axis], x.ndim), as_real("p", p), _as_epsilon(epsilon)
    if out is not None:
        _check_members((x._layout.shape,), out=out)
        on_one_place((x, out))
    result = _unit(x, length(x, order, axes), floor).astype(x.dtype) if x.size else x.clone()
    if out is None:
        return result
    write(out, result)
    return out
