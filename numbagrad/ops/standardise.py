"""What layer, batch, instance, group and RMS norm share: they differ only in their ``Groups``."""

from __future__ import annotations

from typing import NamedTuple

from numbagrad.backend import dtypes, maths
from numbagrad.backend.layout import Shape
from numbagrad.core.tensor import Tensor
from numbagrad.ops.pointwise import Pointwise
from numbagrad.ops.views import reshaped


class Groups(NamedTuple):
    """Seen in ``shape``, the elements along ``axes`` share their statistics."""

    shape: Shape
    axes: tuple[int, ...]
    parameters: Shape  # in which the weight and the bias broadcast against ``shape``
    centred: bool = True  # otherwise the mean is taken to be 0


_as_is = Pointwise("mean", lambda x: x)
_squared = Pointwise("var", lambda x, mean: (x - mean) * (x - mean))
_gain = Pointwise("norm", lambda variance, eps, weight: weight / maths.sqrt(variance + eps))
_affine = Pointwise("norm", lambda x, mean, gain, bias: (x - mean) * gain + bias)


def moments(x: Tensor, groups: Groups) -> tuple[Tensor, Tensor]:
    """The mean and the biased variance, in float32 for half types, with size 1 along the axes."""
    x, axes = reshaped(x, groups.shape), groups.axes
    average = x.size > 0  # the nan of an empty batch would reach the weight's gradient
    mean = _as_is.summed(x, axes=axes, keepdim=True, average=average, wide=True)
    if not groups.centred:
        mean = mean.detach().zero_()
    return mean, _squared.summed(x, mean, axes=axes, keepdim=True, average=average, wide=True)


def rescaled(
    x: Tensor,
    groups: Groups,
    mean: Tensor,
    variance: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    epsilon: float,
) -> Tensor:
    """``x`` standardised by given statistics, which broadcast against the groups' shape."""
    wide = dtypes.computed_in(x.dtype)
    scale, shift = (
        neutral if given is None else reshaped(given, groups.parameters).astype(wide)
        for given, neutral in ((weight, 1.0), (bias, 0.0))
    )
    gain = _gain(variance.astype(wide), epsilon, scale)
    result = _affine(reshaped(x, groups.shape), mean.astype(wide), gain, shift)
    return reshaped(result.astype(x.dtype), x._layout.shape)


def standardised(
    x: Tensor, groups: Groups, weight: Tensor | None, bias: Tensor | None, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    """``(x - mean) / sqrt(variance + epsilon) * weight + bias``, the mean and the variance."""
    mean, variance = moments(x, groups)
    return rescaled(x, groups, mean, variance, weight, bias, epsilon), mean, variance
