# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Layers, and the functions and initializers behind them."""

from numbagrad.nn import (clip as clip, decode as decode, functional as functional,
    initializer as initializer, layer as layer, utils as utils)  # fmt: skip
from numbagrad.nn.clip import (ClipGradByGlobalNorm as ClipGradByGlobalNorm,
    ClipGradByNorm as ClipGradByNorm, ClipGradByValue as ClipGradByValue)  # fmt: skip
from numbagrad.nn.decode import (BeamSearchDecoder as BeamSearchDecoder,
    dynamic_decode as dynamic_decode)  # fmt: skip
from numbagrad.nn.layer import (loss as loss)  # fmt: skip
from numbagrad.nn.layer.activation import (PReLU as PReLU, Softmax2D as Softmax2D)  # fmt: skip
from numbagrad.nn.layer.adaptive_softmax import (AdaptiveLogSoftmaxWithLoss as AdaptiveLogSoftmaxWithLoss)  # fmt: skip
from numbagrad.nn.layer.batch_norm import (BatchNorm as BatchNorm, BatchNorm1D as BatchNorm1D,
    BatchNorm2D as BatchNorm2D, BatchNorm3D as BatchNorm3D, _BatchNormBase as _BatchNormBase)  # fmt: skip
from numbagrad.nn.layer.common import (Bilinear as Bilinear, Flatten as Flatten,
    Identity as Identity, Linear as Linear, Unflatten as Unflatten)  # fmt: skip
from numbagrad.nn.layer.container import (LayerDict as LayerDict, LayerList as LayerList,
    ModuleDict as ModuleDict, ModuleList as ModuleList, ParameterDict as ParameterDict,
    ParameterList as ParameterList, Sequential as Sequential)  # fmt: skip
from numbagrad.nn.layer.conv import (Conv1D as Conv1D, Conv1DTranspose as Conv1DTranspose,
    Conv1d as Conv1d, Conv2D as Conv2D, Conv2DTranspose as Conv2DTranspose, Conv2d as Conv2d,
    Conv3D as Conv3D, Conv3DTranspose as Conv3DTranspose, Conv3d as Conv3d, _ConvNd as _ConvNd)  # fmt: skip
from numbagrad.nn.layer.dropout import (AlphaDropout as AlphaDropout, Dropout as Dropout,
    Dropout2D as Dropout2D, Dropout3D as Dropout3D, FeatureAlphaDropout as FeatureAlphaDropout)  # fmt: skip
from numbagrad.nn.layer.layers import (Layer as Layer, Module as Module)  # fmt: skip
from numbagrad.nn.layer.lookup import (Embedding as Embedding, HSigmoidLoss as HSigmoidLoss)  # fmt: skip
from numbagrad.nn.layer.multi_head_attention import (MultiHeadAttention as MultiHeadAttention)  # fmt: skip
from numbagrad.nn.layer.norm import (GroupNorm as GroupNorm, InstanceNorm1D as InstanceNorm1D,
    InstanceNorm2D as InstanceNorm2D, InstanceNorm3D as InstanceNorm3D, LayerNorm as LayerNorm,
    LocalResponseNorm as LocalResponseNorm, SpectralNorm as SpectralNorm)  # fmt: skip
from numbagrad.nn.layer.resizing import (CircularPad1D as CircularPad1D,
    CircularPad1d as CircularPad1d, CircularPad2D as CircularPad2D, CircularPad2d as CircularPad2d,
    CircularPad3D as CircularPad3D, CircularPad3d as CircularPad3d, ConstantPad1D as ConstantPad1D,
    ConstantPad1d as ConstantPad1d, ConstantPad2D as ConstantPad2D, ConstantPad2d as ConstantPad2d,
    ConstantPad3D as ConstantPad3D, ConstantPad3d as ConstantPad3d, Pad1D as Pad1D, Pad2D as Pad2D,
    Pad3D as Pad3D, ReflectionPad1D as ReflectionPad1D, ReflectionPad1d as ReflectionPad1d,
    ReflectionPad2D as ReflectionPad2D, ReflectionPad2d as ReflectionPad2d,
    ReflectionPad3D as ReflectionPad3D, ReflectionPad3d as ReflectionPad3d,
    ReplicationPad1D as ReplicationPad1D, ReplicationPad1d as ReplicationPad1d,
    ReplicationPad2D as ReplicationPad2D, ReplicationPad2d as ReplicationPad2d,
    ReplicationPad3D as ReplicationPad3D, ReplicationPad3d as ReplicationPad3d,
    UpsamplingBilinear2D as UpsamplingBilinear2D, UpsamplingBilinear2d as UpsamplingBilinear2d,
    UpsamplingNearest2D as UpsamplingNearest2D, UpsamplingNearest2d as UpsamplingNearest2d,
    ZeroPad1D as ZeroPad1D, ZeroPad1d as ZeroPad1d, ZeroPad2D as ZeroPad2D, ZeroPad2d as ZeroPad2d,
    ZeroPad3D as ZeroPad3D, ZeroPad3d as ZeroPad3d)  # fmt: skip
from numbagrad.nn.layer.rnn import (BiRNN as BiRNN, GRU as GRU, LSTM as LSTM, RNN as RNN,
    SimpleRNN as SimpleRNN)  # fmt: skip
from numbagrad.nn.layer.rnn_cells import (GRUCell as GRUCell, LSTMCell as LSTMCell,
    RNNCellBase as RNNCellBase, SimpleRNNCell as SimpleRNNCell)  # fmt: skip
from numbagrad.nn.layer.sync_batch_norm import (SyncBatchNorm as SyncBatchNorm)  # fmt: skip
from numbagrad.nn.layer.transformer import (Transformer as Transformer,
    TransformerDecoder as TransformerDecoder, TransformerEncoder as TransformerEncoder)  # fmt: skip
from numbagrad.nn.layer.transformer_layers import (TransformerDecoderLayer as TransformerDecoderLayer,
    TransformerEncoderLayer as TransformerEncoderLayer)  # fmt: skip
from numbagrad.nn.parameter import (Parameter as Parameter)  # fmt: skip
from numbagrad.core.tensor import Tensor
from numbagrad.nn.layer.function_layer import FunctionLayer
from numbagrad.core.tensor import Ints
from numbagrad.nn.layer.loss import _LossLayer
from collections.abc import Callable
from numbagrad.ops.nn.adaptive_pooling import OutputSize
from typing import Any
from numbagrad.primitives.nn.window_arguments import Padding
from numbagrad.ops.nn.interpolation import Scales

class CELU(FunctionLayer):
    """``functional.celu`` as a layer."""

    alpha: float
    name: str | None
    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class ELU(FunctionLayer):
    """``functional.elu`` as a layer."""

    alpha: float
    name: str | None
    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class GELU(FunctionLayer):
    """``functional.gelu`` as a layer."""

    approximate: bool | str
    name: str | None
    def __init__(self, approximate: bool | str = False, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class GLU(FunctionLayer):
    """``functional.glu`` as a layer."""

    axis: int
    name: str | None
    def __init__(self, axis: int = -1, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class SELU(FunctionLayer):
    """``functional.selu`` as a layer."""

    scale: float
    alpha: float
    name: str | None
    def __init__(
        self,
        scale: float = 1.0507009873554805,
        alpha: float = 1.6732632423543772,
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Hardshrink(FunctionLayer):
    """``functional.hardshrink`` as a layer."""

    threshold: float
    name: str | None
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Hardsigmoid(FunctionLayer):
    """``functional.hardsigmoid`` as a layer."""

    name: str | None
    def __init__(self, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Hardswish(FunctionLayer):
    """``functional.hardswish`` as a layer."""

    name: str | None
    def __init__(self, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Hardtanh(FunctionLayer):
    """``functional.hardtanh`` as a layer."""

    min: float
    max: float
    name: str | None
    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class LeakyReLU(FunctionLayer):
    """``functional.leaky_relu`` as a layer."""

    negative_slope: float
    name: str | None
    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class LogSigmoid(FunctionLayer):
    """``functional.log_sigmoid`` as a layer."""

    name: str | None
    def __init__(self, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class LogSoftmax(FunctionLayer):
    """``functional.log_softmax`` as a layer."""

    axis: int
    name: str | None
    def __init__(self, axis: int = -1, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Maxout(FunctionLayer):
    """``functional.maxout`` as a layer."""

    groups: int
    axis: int
    name: str | None
    def __init__(self, groups: int, axis: int = 1, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Mish(FunctionLayer):
    """``functional.mish`` as a layer."""

    name: str | None
    def __init__(self, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class ReLU(FunctionLayer):
    """``functional.relu`` as a layer."""

    name: str | None
    def __init__(self, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class ReLU6(FunctionLayer):
    """``functional.relu6`` as a layer."""

    name: str | None
    def __init__(self, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class RReLU(FunctionLayer):
    """``functional.rrelu`` as a layer, random only in training."""

    lower: float
    upper: float
    name: str | None
    def __init__(
        self, lower: float = 0.125, upper: float = 0.3333333333333333, name: str | None = None
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Sigmoid(FunctionLayer):
    """``functional.sigmoid`` as a layer."""

    name: str | None
    def __init__(self, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Silu(FunctionLayer):
    """``functional.silu`` as a layer."""

    inplace: bool
    name: str | None
    def __init__(self, inplace: bool = False, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Softmax(FunctionLayer):
    """``functional.softmax`` as a layer."""

    axis: int
    name: str | None
    def __init__(self, axis: int = -1, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Softplus(FunctionLayer):
    """``functional.softplus`` as a layer."""

    beta: float
    threshold: float
    name: str | None
    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Softshrink(FunctionLayer):
    """``functional.softshrink`` as a layer."""

    threshold: float
    name: str | None
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Softsign(FunctionLayer):
    """``functional.softsign`` as a layer."""

    name: str | None
    def __init__(self, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Swish(FunctionLayer):
    """``functional.swish`` as a layer."""

    name: str | None
    def __init__(self, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Tanh(FunctionLayer):
    """``functional.tanh`` as a layer."""

    name: str | None
    def __init__(self, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Tanhshrink(FunctionLayer):
    """``functional.tanhshrink`` as a layer."""

    name: str | None
    def __init__(self, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class ThresholdedReLU(FunctionLayer):
    """``functional.thresholded_relu`` as a layer."""

    threshold: float
    value: float
    name: str | None
    def __init__(
        self, threshold: float = 1.0, value: float = 0.0, name: str | None = None
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class CosineSimilarity(FunctionLayer):
    """``functional.cosine_similarity`` as a layer."""

    axis: int
    eps: float
    def __init__(self, axis: int = 1, eps: float = 1e-08) -> None: ...
    def forward(self, x1: Tensor, x2: Tensor) -> Tensor: ...

class Fold(FunctionLayer):
    """``functional.fold`` as a layer, which takes ``dilations`` first and ``strides`` last."""

    output_sizes: Ints
    kernel_sizes: Ints
    dilations: Ints
    paddings: Ints
    strides: Ints
    name: str | None
    def __init__(
        self,
        output_sizes: Ints,
        kernel_sizes: Ints,
        dilations: Ints = 1,
        paddings: Ints = 0,
        strides: Ints = 1,
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class Unfold(FunctionLayer):
    """``functional.unfold`` as a layer, which takes ``dilations`` first and ``strides`` last."""

    kernel_sizes: Ints
    dilations: Ints
    paddings: Ints
    strides: Ints
    name: str | None
    def __init__(
        self,
        kernel_sizes: Ints,
        dilations: Ints = 1,
        paddings: Ints = 0,
        strides: Ints = 1,
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class PairwiseDistance(FunctionLayer):
    """``functional.pairwise_distance`` as a layer."""

    p: float
    epsilon: float
    keepdim: bool
    name: str | None
    def __init__(
        self, p: float = 2.0, epsilon: float = 1e-06, keepdim: bool = False, name: str | None = None
    ) -> None: ...
    def forward(self, x: Tensor, y: Tensor) -> Tensor: ...

class BCELoss(_LossLayer):
    """``functional.binary_cross_entropy`` as a layer."""

    weight: Tensor | None
    reduction: str
    name: str | None
    def __init__(
        self, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None
    ) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class BCEWithLogitsLoss(_LossLayer):
    """``functional.binary_cross_entropy_with_logits`` as a layer."""

    weight: Tensor | None
    reduction: str
    pos_weight: Tensor | None
    name: str | None
    def __init__(
        self,
        weight: Tensor | None = None,
        reduction: str = "mean",
        pos_weight: Tensor | None = None,
        name: str | None = None,
    ) -> None: ...
    def forward(self, logit: Tensor, label: Tensor) -> Tensor: ...

class CosineEmbeddingLoss(_LossLayer):
    """``functional.cosine_embedding_loss`` as a layer."""

    margin: float
    reduction: str
    name: str | None
    def __init__(
        self, margin: float = 0, reduction: str = "mean", name: str | None = None
    ) -> None: ...
    def forward(self, input1: Tensor, input2: Tensor, label: Tensor) -> Tensor: ...

class CrossEntropyLoss(_LossLayer):
    """``functional.cross_entropy`` as a layer."""

    weight: Tensor | None
    ignore_index: int
    reduction: str
    soft_label: bool
    axis: int
    use_softmax: bool
    label_smoothing: float
    name: str | None
    def __init__(
        self,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        soft_label: bool = False,
        axis: int = -1,
        use_softmax: bool = True,
        label_smoothing: float = 0.0,
        name: str | None = None,
    ) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class CTCLoss(_LossLayer):
    """``functional.ctc_loss`` as a layer; ``norm_by_times`` is given with each call."""

    blank: int
    reduction: str
    zero_infinity: bool
    def __init__(
        self, blank: int = 0, reduction: str = "mean", zero_infinity: bool = False
    ) -> None: ...
    def forward(
        self, log_probs: Tensor, labels: Tensor, input_lengths: Tensor, label_lengths: Tensor
    ) -> Tensor: ...

class GaussianNLLLoss(_LossLayer):
    """``functional.gaussian_nll_loss`` as a layer."""

    full: bool
    epsilon: float
    reduction: str
    name: str | None
    def __init__(
        self,
        full: bool = False,
        epsilon: float = 1e-06,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None: ...
    def forward(self, input: Tensor, label: Tensor, variance: Tensor) -> Tensor: ...

class HingeEmbeddingLoss(_LossLayer):
    """``functional.hinge_embedding_loss`` as a layer."""

    margin: float
    reduction: str
    name: str | None
    def __init__(
        self, margin: float = 1.0, reduction: str = "mean", name: str | None = None
    ) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class KLDivLoss(_LossLayer):
    """``functional.kl_div`` as a layer."""

    reduction: str
    log_target: bool
    name: str | None
    def __init__(
        self, reduction: str = "mean", log_target: bool = False, name: str | None = None
    ) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class L1Loss(_LossLayer):
    """``functional.l1_loss`` as a layer."""

    reduction: str
    name: str | None
    def __init__(self, reduction: str = "mean", name: str | None = None) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class MarginRankingLoss(_LossLayer):
    """``functional.margin_ranking_loss`` as a layer."""

    margin: float
    reduction: str
    name: str | None
    def __init__(
        self, margin: float = 0.0, reduction: str = "mean", name: str | None = None
    ) -> None: ...
    def forward(self, input: Tensor, other: Tensor, label: Tensor) -> Tensor: ...

class MSELoss(_LossLayer):
    """``functional.mse_loss`` as a layer."""

    reduction: str
    name: str | None
    def __init__(self, reduction: str = "mean", name: str | None = None) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class MultiLabelMarginLoss(_LossLayer):
    """``functional.multi_label_margin_loss`` as a layer."""

    reduction: str
    name: str | None
    def __init__(self, reduction: str = "mean", name: str | None = None) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class MultiLabelSoftMarginLoss(_LossLayer):
    """``functional.multi_label_soft_margin_loss`` as a layer."""

    weight: Tensor | None
    reduction: str
    name: str | None
    def __init__(
        self, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None
    ) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class MultiMarginLoss(_LossLayer):
    """``functional.multi_margin_loss`` as a layer."""

    p: int
    margin: float
    weight: Tensor | None
    reduction: str
    name: str | None
    def __init__(
        self,
        p: int = 1,
        margin: float = 1.0,
        weight: Tensor | None = None,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class NLLLoss(_LossLayer):
    """``functional.nll_loss`` as a layer."""

    weight: Tensor | None
    ignore_index: int
    reduction: str
    name: str | None
    def __init__(
        self,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class PoissonNLLLoss(_LossLayer):
    """``functional.poisson_nll_loss`` as a layer."""

    log_input: bool
    full: bool
    epsilon: float
    reduction: str
    name: str | None
    def __init__(
        self,
        log_input: bool = True,
        full: bool = False,
        epsilon: float = 1e-08,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class RNNTLoss(_LossLayer):
    """``functional.rnnt_loss`` as a layer."""

    blank: int
    fastemit_lambda: float
    reduction: str
    name: str | None
    def __init__(
        self,
        blank: int = 0,
        fastemit_lambda: float = 0.001,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None: ...
    def forward(
        self, input: Tensor, label: Tensor, input_lengths: Tensor, label_lengths: Tensor
    ) -> Tensor: ...

class SmoothL1Loss(_LossLayer):
    """``functional.smooth_l1_loss`` as a layer."""

    reduction: str
    delta: float
    is_huber: bool
    name: str | None
    def __init__(
        self,
        reduction: str = "mean",
        delta: float = 1.0,
        is_huber: bool = True,
        name: str | None = None,
    ) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class SoftMarginLoss(_LossLayer):
    """``functional.soft_margin_loss`` as a layer."""

    reduction: str
    name: str | None
    def __init__(self, reduction: str = "mean", name: str | None = None) -> None: ...
    def forward(self, input: Tensor, label: Tensor) -> Tensor: ...

class TripletMarginLoss(_LossLayer):
    """``functional.triplet_margin_loss`` as a layer."""

    margin: float
    p: float
    epsilon: float
    swap: bool
    reduction: str
    name: str | None
    def __init__(
        self,
        margin: float = 1.0,
        p: float = 2,
        epsilon: float = 1e-06,
        swap: bool = False,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None: ...
    def forward(self, input: Tensor, positive: Tensor, negative: Tensor) -> Tensor: ...

class TripletMarginWithDistanceLoss(_LossLayer):
    """``functional.triplet_margin_with_distance_loss`` as a layer."""

    distance_function: Callable[[Tensor, Tensor], Tensor] | None
    margin: float
    swap: bool
    reduction: str
    name: str | None
    def __init__(
        self,
        distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
        margin: float = 1.0,
        swap: bool = False,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None: ...
    def forward(self, input: Tensor, positive: Tensor, negative: Tensor) -> Tensor: ...

class AdaptiveAvgPool1D(FunctionLayer):
    """``functional.adaptive_avg_pool1d`` as a layer."""

    output_size: OutputSize
    name: str | None
    def __init__(self, output_size: OutputSize, name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class AdaptiveAvgPool2D(FunctionLayer):
    """``functional.adaptive_avg_pool2d`` as a layer."""

    output_size: OutputSize
    data_format: str
    name: str | None
    def __init__(
        self, output_size: OutputSize, data_format: str = "NCHW", name: str | None = None
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class AdaptiveAvgPool3D(FunctionLayer):
    """``functional.adaptive_avg_pool3d`` as a layer."""

    output_size: OutputSize
    data_format: str
    name: str | None
    def __init__(
        self, output_size: OutputSize, data_format: str = "NCDHW", name: str | None = None
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class AdaptiveMaxPool1D(FunctionLayer):
    """``functional.adaptive_max_pool1d`` as a layer."""

    output_size: OutputSize
    return_mask: bool
    name: str | None
    def __init__(
        self, output_size: OutputSize, return_mask: bool = False, name: str | None = None
    ) -> None: ...
    def forward(self, x: Tensor) -> Any: ...

class AdaptiveMaxPool2D(FunctionLayer):
    """``functional.adaptive_max_pool2d`` as a layer."""

    output_size: OutputSize
    return_mask: bool
    name: str | None
    def __init__(
        self, output_size: OutputSize, return_mask: bool = False, name: str | None = None
    ) -> None: ...
    def forward(self, x: Tensor) -> Any: ...

class AdaptiveMaxPool3D(FunctionLayer):
    """``functional.adaptive_max_pool3d`` as a layer."""

    output_size: OutputSize
    return_mask: bool
    name: str | None
    def __init__(
        self, output_size: OutputSize, return_mask: bool = False, name: str | None = None
    ) -> None: ...
    def forward(self, x: Tensor) -> Any: ...

class AvgPool1D(FunctionLayer):
    """``functional.avg_pool1d`` as a layer."""

    kernel_size: Ints
    stride: Ints | None
    padding: Padding
    exclusive: bool
    ceil_mode: bool
    name: str | None
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        exclusive: bool = True,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class AvgPool2D(FunctionLayer):
    """``functional.avg_pool2d`` as a layer."""

    kernel_size: Ints
    stride: Ints | None
    padding: Padding
    ceil_mode: bool
    exclusive: bool
    divisor_override: float | None
    data_format: str
    name: str | None
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class AvgPool3D(FunctionLayer):
    """``functional.avg_pool3d`` as a layer."""

    kernel_size: Ints
    stride: Ints | None
    padding: Padding
    ceil_mode: bool
    exclusive: bool
    divisor_override: float | None
    data_format: str
    name: str | None
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class FractionalMaxPool2D(FunctionLayer):
    """``functional.fractional_max_pool2d`` as a layer."""

    output_size: OutputSize
    kernel_size: Ints | None
    random_u: float | None
    return_mask: bool
    name: str | None
    def __init__(
        self,
        output_size: OutputSize,
        kernel_size: Ints | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Any: ...

class FractionalMaxPool3D(FunctionLayer):
    """``functional.fractional_max_pool3d`` as a layer."""

    output_size: OutputSize
    kernel_size: Ints | None
    random_u: float | None
    return_mask: bool
    name: str | None
    def __init__(
        self,
        output_size: OutputSize,
        kernel_size: Ints | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Any: ...

class LPPool1D(FunctionLayer):
    """``functional.lp_pool1d`` as a layer."""

    norm_type: float
    kernel_size: Ints
    stride: Ints | None
    padding: Padding
    ceil_mode: bool
    data_format: str
    name: str | None
    def __init__(
        self,
        norm_type: float,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class LPPool2D(FunctionLayer):
    """``functional.lp_pool2d`` as a layer."""

    norm_type: float
    kernel_size: Ints
    stride: Ints | None
    padding: Padding
    ceil_mode: bool
    data_format: str
    name: str | None
    def __init__(
        self,
        norm_type: float,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class MaxPool1D(FunctionLayer):
    """``functional.max_pool1d`` as a layer."""

    kernel_size: Ints
    stride: Ints | None
    padding: Padding
    return_mask: bool
    ceil_mode: bool
    name: str | None
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Any: ...

class MaxPool2D(FunctionLayer):
    """``functional.max_pool2d`` as a layer."""

    kernel_size: Ints
    stride: Ints | None
    padding: Padding
    return_mask: bool
    ceil_mode: bool
    data_format: str
    name: str | None
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Any: ...

class MaxPool3D(FunctionLayer):
    """``functional.max_pool3d`` as a layer."""

    kernel_size: Ints
    stride: Ints | None
    padding: Padding
    return_mask: bool
    ceil_mode: bool
    data_format: str
    name: str | None
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Any: ...

class MaxUnPool1D(FunctionLayer):
    """``functional.max_unpool1d`` as a layer."""

    kernel_size: Ints
    stride: Ints | None
    padding: Ints
    data_format: str
    output_size: Ints | None
    name: str | None
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        data_format: str = "NCL",
        output_size: Ints | None = None,
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor, indices: Tensor) -> Tensor: ...

class MaxUnPool2D(FunctionLayer):
    """``functional.max_unpool2d`` as a layer."""

    kernel_size: Ints
    stride: Ints | None
    padding: Ints
    data_format: str
    output_size: Ints | None
    name: str | None
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        data_format: str = "NCHW",
        output_size: Ints | None = None,
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor, indices: Tensor) -> Tensor: ...

class MaxUnPool3D(FunctionLayer):
    """``functional.max_unpool3d`` as a layer."""

    kernel_size: Ints
    stride: Ints | None
    padding: Ints
    data_format: str
    output_size: Ints | None
    name: str | None
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        data_format: str = "NCDHW",
        output_size: Ints | None = None,
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor, indices: Tensor) -> Tensor: ...

class Upsample(FunctionLayer):
    """``functional.interpolate`` as a layer."""

    size: Ints | None
    scale_factor: Scales | None
    mode: str
    align_corners: bool
    align_mode: int
    data_format: str | None
    recompute_scale_factor: bool | None
    name: str | None
    def __init__(
        self,
        size: Ints | None = None,
        scale_factor: Scales | None = None,
        mode: str = "nearest",
        align_corners: bool = False,
        align_mode: int = 0,
        data_format: str | None = None,
        recompute_scale_factor: bool | None = None,
        name: str | None = None,
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class ChannelShuffle(FunctionLayer):
    """``functional.channel_shuffle`` as a layer."""

    groups: int
    data_format: str
    name: str | None
    def __init__(self, groups: int, data_format: str = "NCHW", name: str | None = None) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class PixelShuffle(FunctionLayer):
    """``functional.pixel_shuffle`` as a layer."""

    upscale_factor: int
    data_format: str
    name: str | None
    def __init__(
        self, upscale_factor: int, data_format: str = "NCHW", name: str | None = None
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

class PixelUnshuffle(FunctionLayer):
    """``functional.pixel_unshuffle`` as a layer."""

    downscale_factor: int
    data_format: str
    name: str | None
    def __init__(
        self, downscale_factor: int, data_format: str = "NCHW", name: str | None = None
    ) -> None: ...
    def forward(self, x: Tensor) -> Tensor: ...

SiLU = Silu
HuberLoss = SmoothL1Loss
AdaptiveAvgPool1d = AdaptiveAvgPool1D
AdaptiveAvgPool2d = AdaptiveAvgPool2D
AdaptiveAvgPool3d = AdaptiveAvgPool3D
AdaptiveMaxPool1d = AdaptiveMaxPool1D
AdaptiveMaxPool2d = AdaptiveMaxPool2D
AdaptiveMaxPool3d = AdaptiveMaxPool3D
LPPool1d = LPPool1D
LPPool2d = LPPool2D
MaxUnpool1d = MaxUnPool1D
MaxUnpool2d = MaxUnPool2D
MaxUnpool3d = MaxUnPool3D
