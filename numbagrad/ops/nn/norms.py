"""Normalisation. Statistics of half types are float32, and so may their parameters be."""

from __future__ import annotations

import functools
import math
from typing import Any

from numbagrad.autograd.journal import current_journal
from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.maps import PLAN_LIMIT, map_into
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Ints, Tensor, tensor_over
from numbagrad.dispatch.arguments import as_axes, as_int, as_ints, as_real, check_floating
from numbagrad.dispatch.classes import FLOAT32, WIDEST
from numbagrad.dispatch.keywords import DIM, INPUT, OUT
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import different_places, dispatch, on_one_place
from numbagrad.ops.shape.joining import concat
from numbagrad.primitives.generating import constant
from numbagrad.primitives.lengths import length, unit_factor
from numbagrad.primitives.nn.data_format import has_channels_last
from numbagrad.primitives.nn.directions import Directions
from numbagrad.primitives.nn.norms import Groups, Layouts, Standardise
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.views import reshaped
from numbagrad.primitives.writes import write


def as_epsilon(value: Any) -> float:
    epsilon = value if type(value) is float else as_real("epsilon", value)
    if not epsilon >= 0:
        raise ValueError(f"epsilon cannot be negative, got {epsilon}")
    return epsilon


def _check_members(shapes: tuple[Shape, ...], **members: Layout | None) -> None:
    for name, member in members.items():
        if member is not None:
            if member.shape not in shapes:
                found = list(member.shape)
                raise ValueError(f"{name} must have shape {list(shapes[0])}, got {found}")
            check_floating(member)


def layouts_of(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Layouts:
    return (
        x._layout,
        None if weight is None else weight._layout,
        None if bias is None else bias._layout,
    )


# The functions that plan make all the checks, so those cost nothing when a call is repeated.
@functools.lru_cache(PLAN_LIMIT)
def _over_last_axes(name: str, layouts: Layouts, last: Shape) -> Standardise:
    x, weight, bias = layouts
    check_floating(x)
    if not last or x.shape[-len(last) :] != last:
        raise ValueError(f"shape {list(x.shape)} does not end in normalized_shape {list(last)}")
    width = math.prod(last)
    _check_members(((width,), last), weight=weight, bias=bias)
    shape = math.prod(x.shape[: -len(last)]), width
    return Standardise(name, Groups(shape, (1,), (width,), name != "rms_norm"), layouts)


def _as_sizes(sizes: Any) -> Shape:
    if type(sizes) in (list, tuple) and len(sizes) == 1:
        (sizes,) = sizes
    return (sizes,) if type(sizes) is int else as_ints("normalized_shape", sizes)


@op("nn.functional.norm", keywords=INPUT | {"eps": "epsilon"}, autocast=FLOAT32.of_first(1))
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
    op = _over_last_axes("layer_norm", layouts_of(x, weight, bias), _as_sizes(normalized_shape))
    result: Tensor = op(x, weight, bias, as_epsilon(epsilon))[0]
    return result


@op("nn.functional.norm", keywords=OUT, autocast=WIDEST.of_first(1), replays=True)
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
    last, epsilon = _as_sizes(normalized_shape), as_epsilon(eps)
    op = _over_last_axes("rms_norm", layouts_of(input, weight, None), last)
    result, gain = op(input, weight, None, epsilon)
    return result, reshaped(gain.detach(), input._layout.shape[: -len(last)])


def _around_channels(x: Layout, data_format: str) -> tuple[int, int, int, int]:
    """Sizes: of the batch, the positions before the channels, those, and the positions after."""
    check_floating(x)
    first = not has_channels_last(data_format)
    if len(x.shape) < 2:
        raise ValueError(f"expected axes for the batch and the channels, got {list(x.shape)}")
    batch, *rest = x.shape
    if first:
        return batch, 1, rest[0], math.prod(rest[1:])
    return batch, math.prod(rest[:-1]), rest[-1], 1


def channel_groups(layouts: Layouts, mean: Layout, variance: Layout, data_format: str) -> Groups:
    """A batch norm's, having checked its parameters and running statistics."""
    x, weight, bias = layouts
    batch, before, channels, after = _around_channels(x, data_format)
    members = {"running_mean": mean, "running_var": variance, "weight": weight, "bias": bias}
    _check_members(((channels,),), **members)
    for running in (mean, variance):
        if running.device is not x.device:
            raise different_places(place_of(x.device), place_of(running.device))
    return Groups((batch * before, channels, after), (0, 2), (channels, 1))


@functools.lru_cache(PLAN_LIMIT)
def _over_batch(
    layouts: Layouts, mean: Layout, variance: Layout, data_format: str, learns: bool
) -> Standardise:
    groups = channel_groups(layouts, mean, variance, data_format)
    return Standardise("batch_norm", groups, layouts, () if learns else (mean, variance), learns)


@functools.cache
def _blend(running: DType, fresh: DType) -> Formula:
    def blend(old: Expr, new: Expr, momentum: Expr, rest: Expr) -> Expr:
        return cast(cast(old, fresh) * cast(momentum, fresh) + new * cast(rest, fresh), running)

    return Formula.trace(blend, [running, fresh], [dtypes.float64] * 2)


def update_running(running: Tensor, fresh: Tensor, momentum: float) -> None:
    """Move a running statistic towards a contiguous one of the same size, outside the graph."""
    flat = tensor_over(fresh._storage, fresh._offset, fresh._layout.dense(running._layout.shape))
    if journal := current_journal():
        journal.before_write(running)
    map_into(_blend(running.dtype, fresh.dtype), (running, running, flat), momentum, 1 - momentum)
    running._storage.version += 1


@op("nn.functional.norm", keywords=INPUT | {"eps": "epsilon"}, autocast=WIDEST.of_first(1))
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
    epsilon, momentum = as_epsilon(epsilon), as_real("momentum", momentum)
    learns = bool(training if use_global_stats is None else not use_global_stats)
    running = running_mean._layout, running_var._layout
    op = _over_batch(layouts_of(x, weight, bias), *running, data_format, learns)
    if not learns:
        fixed: Tensor = op(x, weight, bias, epsilon, running_mean.detach(), running_var.detach())
        return fixed
    found: tuple[Tensor, ...] = op(x, weight, bias, epsilon)
    if x._layout.size:
        update_running(running_mean, found[1], momentum)
        update_running(running_var, found[-1], momentum)
    return found[0]


@functools.lru_cache(PLAN_LIMIT)
def _over_samples(layouts: Layouts, count: int | None, data_format: str) -> Standardise:
    """With ``count`` groups in each sample, or one for each channel."""
    x, weight, bias = layouts
    batch, before, channels, after = _around_channels(x, data_format)
    if count is not None and (count < 1 or channels % count):
        raise ValueError(f"num_groups must divide the {channels} channels, got {count}")
    _check_members(((channels,),), weight=weight, bias=bias)
    split = (channels, 1) if count is None else (count, channels // count)
    groups = Groups((batch, before, *split, after), (1, 3, 4), (*split, 1))
    return Standardise("instance_norm" if count is None else "group_norm", groups, layouts)


@op("nn.functional.norm", keywords=INPUT, autocast=WIDEST.of_first(1))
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
    if use_input_stats:
        op = _over_samples(layouts_of(x, weight, bias), None, data_format)
        result: Tensor = op(x, weight, bias, as_epsilon(eps))[0]
        return result
    if running_mean is None or running_var is None:
        raise ValueError("running_mean and running_var are needed unless use_input_stats")
    return batch_norm(x, running_mean, running_var, weight, bias, False, 1, eps, data_format)


@op("nn.functional.norm", keywords=INPUT | {"eps": "epsilon"}, autocast=FLOAT32.of_first(1))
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
    op = _over_samples(layouts_of(x, weight, bias), as_int("num_groups", num_groups), data_format)
    result: Tensor = op(x, weight, bias, as_epsilon(epsilon))[0]
    return result


_damped = Pointwise(
    "local_response_norm", lambda x, total, a, beta, k: x * maths.power(k + a * total, -beta)
)


@op("nn.functional.norm", keywords=INPUT, replays=True)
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
    batch, before, channels, after = _around_channels(x._layout, data_format)
    width = as_int("size", size)
    if width < 1 or x.ndim < 3:
        raise ValueError(f"expected a positive size and 3 axes or more, got {width} and {x.shape}")
    wide = reshaped(x, (batch * before, channels, after)).astype(dtypes.computed_in(x.dtype))
    margins = (min(reach, channels) for reach in (width // 2, (width - 1) // 2))
    left, right = (constant(wide._layout.dense((batch * before, n, after)), 0) for n in margins)
    squares = concat([left, wide * wide, right], 1)
    total = squares[:, :channels]
    for start in range(1, squares.shape[1] - channels + 1):
        total = total + squares[:, start : start + channels]
    settings = as_real("alpha", alpha) / width, as_real("beta", beta), as_real("k", k)
    return reshaped(_damped(wide, total, *settings).astype(x.dtype), x._layout.shape)


def _floored(length: Expr, epsilon: Expr) -> Expr:
    return where(length < epsilon, epsilon, length)


@functools.cache
def _factors(dtype: DType) -> Pointwise:
    """A length may be beyond the dtype of its vector, so both are scaled by a power of two."""
    return Pointwise("normalize", lambda *length: unit_factor(cast(_floored(*length), dtype)))


_divisor = Pointwise(
    "normalize",
    lambda length, epsilon, factor: cast(_floored(length, epsilon) * factor, factor.dtype),
    raw=2,
)
_unit = Pointwise("normalize", lambda factor, divisor, x: x * factor / divisor, raw=2)


def _over_length(x: Tensor, p: float, axes: tuple[int, ...], epsilon: float) -> Tensor:
    lengths = length([x], p, axes, True, dtypes.float64)
    factor = _factors(dtypes.computed_in(x.dtype))(lengths.detach(), epsilon)
    return _unit(factor, _divisor(lengths, epsilon, factor), x)


def _unit_vectors(x: Tensor, epsilon: float, axis: int) -> Tensor:
    return _over_length(x, 2, (axis,), epsilon)


@op("nn.functional.norm", keywords=INPUT | DIM | {"eps": "epsilon"}, autocast=FLOAT32, replays=True)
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
    axes, order, floor = as_axes([axis], x.ndim), as_real("p", p), as_epsilon(epsilon)
    if out is not None:
        _check_members((x._layout.shape,), out=out._layout)
        on_one_place((x, out))
    if not x.size:
        result = x.clone()
    elif order == 2 and axes and x.dtype is not dtypes.float64:
        result = dispatch(Directions, (x,), "normalize", _unit_vectors, *axes, scalars=(floor,))
    else:
        result = _over_length(x, order, axes, floor)
    if out is None:
        return result
    write(out, result)
    return out
