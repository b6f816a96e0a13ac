"""Batch normalisation layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from numbagrad.backend.dtypes import computed_in
from numbagrad.core.dtype import DTypeLike, dtype_or_default
from numbagrad.core.modules import publish
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import one_of
from numbagrad.nn import functional as F
from numbagrad.nn.initializer import Constant
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.parameter import AttrLike, ParamAttr, Parameter
from numbagrad.primitives.nn.data_format import ANY_RANK

# An ``act`` may be the name of one of Paddle's kernels.
_KERNELS = {"hard_sigmoid": "hardsigmoid", "hard_swish": "hardswish", "logsigmoid": "log_sigmoid"}


class _RunningNorm(Layer):
    """The parameters of a batch norm, which are float32 in place of a half type."""

    _state_parameters = ("_mean", "_variance")

    def __init__(
        self,
        size: int,
        weight_attr: AttrLike,
        bias_attr: AttrLike,
        running_names: Sequence[str | None],
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(dtype=computed_in(dtype_or_default(dtype)))
        self._num_features = size
        self.weight, self.bias = scale_and_shift(self, size, weight_attr, bias_attr)
        self._mean, self._variance = (
            self.create_parameter([size], ParamAttr(name, Constant(start), trainable=False))
            for name, start in zip(running_names, (0.0, 1.0), strict=True)
        )
        self._freeze_state_parameters()


class _BatchNormBase(_RunningNorm):
    _ranks: ClassVar[Sequence[int]] = ()  # any

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        names = [name and f"{name}_{statistic}" for statistic in ("mean", "variance")]
        super().__init__(num_features, weight_attr, bias_attr, names)
        self._momentum, self._epsilon, self._name = momentum, epsilon, name
        self._data_format = one_of(f"{type(self).__name__}: data_format", data_format, ANY_RANK)
        self._use_global_stats = use_global_stats

    def forward(self, input: Tensor) -> Tensor:
        check_rank(self, input, self._ranks)
        return F.batch_norm(
            *(input, self._mean, self._variance, self.weight, self.bias, self.training),
            *(self._momentum, self._epsilon, self._data_format, self._use_global_stats),
        )

    def extra_repr(self) -> str:
        text = f"num_features={self._num_features}, momentum={self._momentum}"
        return f"{text}, epsilon={self._epsilon}, data_format={self._data_format}"


class BatchNorm1D(_BatchNormBase):
    """``BatchNorm2D`` for ``[N, C]`` or sequences."""

    _ranks = (2, 3)

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCL",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_attr, bias_attr
        super().__init__(
            num_features, momentum, epsilon, *attrs, data_format, use_global_stats, name
        )


class BatchNorm2D(_BatchNormBase):
    """``functional.batch_norm`` of images, with a ``weight`` and ``bias`` of its own.

    The running statistics are the parameters ``_mean`` and ``_variance``, which stay frozen.
    """

    _ranks = (4,)


class BatchNorm3D(_BatchNormBase):
    """``BatchNorm2D`` for volumes."""

    _ranks = (5,)

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCDHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_attr, bias_attr
        super().__init__(
            num_features, momentum, epsilon, *attrs, data_format, use_global_stats, name
        )


class BatchNorm(_RunningNorm):
    """Batch norm of any rank under Paddle's older signature, then the function named ``act``.

    ``trainable_statistics`` uses the batch's statistics even when not training. ``in_place`` and
    ``do_model_average_for_mean_and_var`` are hints with no effect on any result.
    """

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        dtype: DTypeLike = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        names = moving_mean_name, moving_variance_name
        super().__init__(num_channels, param_attr, bias_attr, names, dtype)
        if act is not None and not callable(getattr(F, _KERNELS.get(act, act), None)):
            raise ValueError(f"BatchNorm: act must name a function of nn.functional, got {act!r}")
        self._act, self._momentum, self._epsilon = act, momentum, epsilon
        self._data_layout = one_of("BatchNorm: data_layout", data_layout, ANY_RANK)
        self._use_global_stats, self._trainable_statistics = use_global_stats, trainable_statistics
        self.training = not is_test

    def forward(self, input: Tensor) -> Tensor:
        learns = (self.training or self._trainable_statistics) and not self._use_global_stats
        result = F.batch_norm(
            *(input, self._mean, self._variance, self.weight, self.bias, learns),
            *(self._momentum, self._epsilon, self._data_layout),
        )
        act = self._act
        return result if act is None else getattr(F, _KERNELS.get(act, act))(result)


def scale_and_shift(
    layer: Layer, size: int, weight_attr: AttrLike, bias_attr: AttrLike
) -> tuple[Parameter, Parameter]:
    """A weight of ones and a bias of zeros, unless the attributes say otherwise."""
    layer._weight_attr, layer._bias_attr = weight_attr, bias_attr
    weight = layer.create_parameter([size], weight_attr, default_initializer=Constant(1.0))
    return weight, layer.create_parameter([size], bias_attr, is_bias=True)


def check_rank(layer: Layer, x: Tensor, ranks: Sequence[int]) -> None:
    if ranks and isinstance(x, Tensor) and x.ndim not in ranks:
        expected = " or ".join(map(str, ranks))
        raise ValueError(f"{type(layer).__name__}: expected {expected} axes, got shape {x.shape}")


publish("numbagrad.nn", BatchNorm1D, BatchNorm2D, BatchNorm3D, BatchNorm)
