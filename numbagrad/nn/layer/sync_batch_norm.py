"""Batch normalisation over the batches of all ranks."""

from __future__ import annotations

import math
from typing import Any

from numbagrad.autograd.py_layer import PyLayer
from numbagrad.backend.dtypes import computed_in
from numbagrad.core.errors import named_in_errors
from numbagrad.core.modules import publish
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.interceptors import as_written
from numbagrad.nn.layer.batch_norm import _BatchNormBase
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.parameter import AttrLike
from numbagrad.ops.nn.norms import as_epsilon, channel_groups, layouts_of, update_running
from numbagrad.ops.shape.joining import stack
from numbagrad.primitives.lengths import in_double
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.views import reshaped

_widened = Pointwise("sync_batch_norm", in_double)
_squared_distance = Pointwise("sync_batch_norm", lambda x, mean: (x - mean) * (x - mean))
_standardised = Pointwise("sync_batch_norm", lambda x, mean, scale, bias: (x - mean) * scale + bias)


class _SumOverRanks(PyLayer):
    """Every rank's loss depends on every rank's term, so the gradient is such a sum too."""

    @staticmethod
    def forward(ctx: Any, term: Tensor) -> Tensor:
        from numbagrad.communication.collectives import all_reduce

        total = term.clone()
        all_reduce(total)
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return _SumOverRanks.apply(grad)


def _statistics(x: Tensor, rank: int, ranks: int) -> tuple[Tensor, Tensor, Tensor]:
    """The count, mean and variance of each channel of all ranks' ``[N, C, L]``, in one exchange.

    Each rank's squares are taken around its own mean, so that a large mean does not cancel them.
    All are float64.
    """
    count = math.prod(x.shape[::2])
    mean = _widened.summed(x, axes=[0, 2]) / max(count, 1)
    squares = _squared_distance.summed(x, mean.unsqueeze(1), axes=[0, 2])
    own = stack([mean.new_full(mean.shape, count), mean, squares])
    nothing = own.new_zeros(own.shape)
    table = _SumOverRanks.apply(stack([own if at == rank else nothing for at in range(ranks)], 1))
    counts, means = table[0].detach(), table[1]
    total = counts.sum(0)
    shares = counts / total.clip(min=1)
    mean = (shares * means).sum(0)
    variance = table[2].sum(0) / total.clip(min=1) + (shares * _squared_distance(means, mean)).sum(
        0
    )
    return total, mean, variance


class SyncBatchNorm(_BatchNormBase):
    """A batch norm of any rank that, in training, takes all ranks' batches as one.

    Their sizes may differ, and may be 0. Every rank must call it, and run its backward.
    """

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        attrs = weight_attr, bias_attr
        super().__init__(num_features, momentum, epsilon, *attrs, data_format, None, name)

    def forward(self, x: Tensor) -> Tensor:
        from numbagrad.communication.world import main_channel

        frozen = not self.training if self._use_global_stats is None else self._use_global_stats
        channel = None if frozen else main_channel("SyncBatchNorm")
        if channel is None:
            return super().forward(x)
        result: Tensor = as_written(sync_batch_norm, x, self, channel.rank, channel.size)
        return result

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """``layer`` with each ``BatchNorm1D``, ``2D`` and ``3D`` in it replaced by one of these.

        They keep their parameters, so an optimizer goes on with them.
        """
        if not isinstance(layer, Layer):
            raise TypeError(f"convert_sync_batchnorm: expected a Layer, got {type(layer).__name__}")
        for parent in layer.sublayers(include_self=True):
            for name, child in list(parent._sub_layers.items()):
                if child is not None:
                    parent._sub_layers[name] = cls._in_place_of(child)
        return cls._in_place_of(layer)

    @classmethod
    def _in_place_of(cls, layer: Layer) -> Layer:
        if not isinstance(layer, _BatchNormBase) or isinstance(layer, SyncBatchNorm):
            return layer
        converted = object.__new__(cls)
        vars(converted).update(vars(layer))
        return converted


@named_in_errors
def sync_batch_norm(x: Tensor, norm: SyncBatchNorm, rank: int, ranks: int) -> Tensor:
    layouts, running = layouts_of(x, norm.weight, norm.bias), (norm._mean, norm._variance)
    groups = channel_groups(layouts, running[0]._layout, running[1]._layout, norm._data_format)
    epsilon, wide = as_epsilon(norm._epsilon), computed_in(x.dtype)
    values = reshaped(x.astype(wide), groups.shape)
    count, mean, variance = _statistics(values, rank, ranks)
    if x.size or count.any():
        update_running(running[0], mean, norm._momentum)
        update_running(running[1], variance, norm._momentum)
    scale = (variance + epsilon).rsqrt()
    scale = scale if norm.weight is None else scale * norm.weight
    centre = mean.detach().astype(wide)
    shift = (centre - mean) * scale  # makes up for the rounding of the mean
    shift = shift if norm.bias is None else shift + norm.bias
    result = _standardised(values, *(each.astype(wide)[:, None] for each in (centre, scale, shift)))
    return reshaped(result, x._layout.shape).astype(x.dtype)


publish("numbagrad.nn", SyncBatchNorm)
