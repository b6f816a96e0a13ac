"""Normalisation layers that keep no running statistics of their inputs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from numbagrad.core.dtype import DTypeLike
from numbagrad.core.place import PlaceLike
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_axis, as_int, as_ints, as_shape, one_of
from numbagrad.dispatch.keywords import also_takes
from numbagrad.nn import functional as F
from numbagrad.nn.initializer import Normal
from numbagrad.nn.layer.batch_norm import (
    BatchNorm as BatchNorm,
    BatchNorm1D as BatchNorm1D,
    BatchNorm2D as BatchNorm2D,
    BatchNorm3D as BatchNorm3D,
    _BatchNormBase as _BatchNormBase,
    check_rank,
    scale_and_shift,
)
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.layer.sync_batch_norm import SyncBatchNorm as SyncBatchNorm
from numbagrad.nn.parameter import AttrLike, ParamAttr
from numbagrad.primitives.nn.data_format import ANY_RANK


class LayerNorm(Layer):
    """``functional.layer_norm`` with a flat ``weight`` and ``bias`` of its own."""

    @also_takes(eps="epsilon")
    def __init__(
        self,
        normalized_shape: Ints,
        epsilon: float = 1e-5,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self._normalized_shape = list(as_ints("LayerNorm: normalized_shape", normalized_shape))
        self._epsilon = epsilon
        self.weight, self.bias = scale_and_shift(
            self,
            math.prod(self._normalized_shape),
            weight_attr if elementwise_affine else False,
            bias_attr if elementwise_affine and bias else False,
        )
        if device is not None:
            self.to(device)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return f"normalized_shape={self._normalized_shape}, epsilon={self._epsilon}"


class GroupNorm(Layer):
    """``functional.group_norm`` with a ``weight`` and ``bias`` of its own."""

    @also_takes(eps="epsilon")
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-5,
        *,
        affine: bool = True,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self._num_groups, self._num_channels, self._epsilon = num_groups, num_channels, epsilon
        self._data_format = one_of("GroupNorm: data_format", data_format, ANY_RANK)
        attrs = (weight_attr, bias_attr) if affine else (False, False)
        self.weight, self.bias = scale_and_shift(self, num_channels, *attrs)
        if device is not None:
            self.to(device)

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(
            input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format
        )

    def extra_repr(self) -> str:
        sizes = f"num_groups={self._num_groups}, num_channels={self._num_channels}"
        return f"{sizes}, epsilon={self._epsilon}"


class _InstanceNormBase(Layer):
    _ranks: ClassVar[Sequence[int]]

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._num_features, self._epsilon, self._momentum = num_features, epsilon, momentum
        self._data_format = one_of(f"{type(self).__name__}: data_format", data_format, ANY_RANK)
        self.scale, self.bias = scale_and_shift(self, num_features, weight_attr, bias_attr)

    def forward(self, input: Tensor) -> Tensor:
        check_rank(self, input, self._ranks)
        return F.instance_norm(
            input,
            None,
            None,
            self.scale,
            self.bias,
            eps=self._epsilon,
            data_format=self._data_format,
        )

    def extra_repr(self) -> str:
        return f"num_features={self._num_features}, epsilon={self._epsilon}"


class InstanceNorm1D(_InstanceNormBase):
    """``functional.instance_norm`` of sequences, with a ``scale`` and ``bias`` of its own."""

    _ranks = (2, 3)

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, momentum, weight_attr, bias_attr, data_format)


class InstanceNorm2D(_InstanceNormBase):
    """``functional.instance_norm`` of images, with a ``scale`` and ``bias`` of its own."""

    _ranks = (4,)


class InstanceNorm3D(_InstanceNormBase):
    """``functional.instance_norm`` of volumes, with a ``scale`` and ``bias`` of its own."""

    _ranks = (5,)

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, momentum, weight_attr, bias_attr, data_format)


class LocalResponseNorm(Layer):
    """``functional.local_response_norm`` as a layer."""

    def __init__(
        self,
        size: int,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 1.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.size, self.alpha, self.beta, self.k = size, alpha, beta, k
        self.data_format, self.name = data_format, name

    def forward(self, input: Tensor) -> Tensor:
        return F.local_response_norm(
            input, self.size, self.alpha, self.beta, self.k, self.data_format
        )

    def extra_repr(self) -> str:
        return f"size={self.size}, alpha={self.alpha}, beta={self.beta}, k={self.k}"


class SpectralNorm(Layer):
    """Divides a weight by its largest singular value, as a matrix with rows along ``dim``.

    Each call estimates that by ``power_iters`` steps from ``weight_u`` and ``weight_v``, which it
    leaves as they are. ``nn.utils.spectral_norm`` improves its estimate from call to call.
    """

    _state_parameters = ("weight_u", "weight_v")

    def __init__(
        self,
        weight_shape: Ints,
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._weight_shape = shape = list(as_shape(weight_shape))
        self._power_iters, self._eps = as_int("SpectralNorm: power_iters", power_iters), eps
        if not shape or 0 in shape or self._power_iters < 0:
            found = f"{shape} and {power_iters}"
            raise ValueError(f"SpectralNorm: expected positive sizes and power_iters, got {found}")
        self._dim = as_axis(dim, len(shape))
        self.weight_u, self.weight_v = (
            self.create_parameter([size], ParamAttr(initializer=Normal(), trainable=False))
            for size in (shape[self._dim], math.prod(shape) // shape[self._dim])
        )
        self._freeze_state_parameters()

    def forward(self, x: Tensor) -> Tensor:
        if x.shape != self._weight_shape:
            raise ValueError(f"SpectralNorm: expected shape {self._weight_shape}, got {x.shape}")
        matrix = x.moveaxis(self._dim, 0).reshape([x.shape[self._dim], -1])
        constant, u, v = matrix.detach(), self.weight_u, self.weight_v
        for _ in range(self._power_iters):
            v = self._unit(u @ constant)
            u = self._unit(constant @ v)
        return x / matrix.mv(v).dot(u)

    def _unit(self, x: Tensor) -> Tensor:
        return x / (x.dot(x).sqrt() + self._eps)
