# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""The functions that layers are made of, in the modules where Paddle has them."""

from numbagrad.nn.functional import (activation as activation, common as common, conv as conv,
    distance as distance, extension as extension, flash_attention as flash_attention,
    input as input, loss as loss, norm as norm, pooling as pooling, vision as vision)  # fmt: skip
from numbagrad.ops.linalg.matmul import (linear as linear)  # fmt: skip
from numbagrad.ops.nn.activation import (celu as celu, elu as elu, gelu as gelu,
    hardshrink as hardshrink, hardsigmoid as hardsigmoid, hardtanh as hardtanh,
    leaky_relu as leaky_relu, selu as selu, silu as silu, softplus as softplus,
    softshrink as softshrink, swish as swish, thresholded_relu as thresholded_relu)  # fmt: skip
from numbagrad.ops.nn.activation_gates import (glu as glu, gumbel_softmax as gumbel_softmax,
    maxout as maxout, prelu as prelu, rrelu as rrelu, swiglu as swiglu)  # fmt: skip
from numbagrad.ops.nn.adaptive_pooling import (adaptive_avg_pool1d as adaptive_avg_pool1d,
    adaptive_avg_pool2d as adaptive_avg_pool2d, adaptive_avg_pool3d as adaptive_avg_pool3d,
    adaptive_max_pool1d as adaptive_max_pool1d, adaptive_max_pool2d as adaptive_max_pool2d,
    adaptive_max_pool3d as adaptive_max_pool3d, fractional_max_pool2d as fractional_max_pool2d,
    fractional_max_pool3d as fractional_max_pool3d)  # fmt: skip
from numbagrad.ops.nn.attention import (scaled_dot_product_attention as scaled_dot_product_attention)  # fmt: skip
from numbagrad.ops.nn.attention_masks import (sparse_attention as sparse_attention)  # fmt: skip
from numbagrad.ops.nn.beam_search import (gather_tree as gather_tree)  # fmt: skip
from numbagrad.ops.nn.channel_shuffles import (channel_shuffle as channel_shuffle,
    pixel_shuffle as pixel_shuffle, pixel_unshuffle as pixel_unshuffle,
    temporal_shift as temporal_shift)  # fmt: skip
from numbagrad.ops.nn.convolution import (conv1d as conv1d, conv1d_transpose as conv1d_transpose,
    conv2d as conv2d, conv2d_transpose as conv2d_transpose, conv3d as conv3d,
    conv3d_transpose as conv3d_transpose)  # fmt: skip
from numbagrad.ops.nn.dropout import (alpha_dropout as alpha_dropout, dropout as dropout,
    dropout1d as dropout1d, dropout2d as dropout2d, dropout3d as dropout3d,
    feature_alpha_dropout as feature_alpha_dropout)  # fmt: skip
from numbagrad.ops.nn.embedding import (embedding as embedding)  # fmt: skip
from numbagrad.ops.nn.flash_attention import (flash_attention_v3_varlen as flash_attention_v3_varlen,
    flash_attn_qkvpacked as flash_attn_qkvpacked,
    flash_attn_varlen_qkvpacked as flash_attn_varlen_qkvpacked,
    flashmask_attention as flashmask_attention)  # fmt: skip
from numbagrad.ops.nn.grid_sampling import (affine_grid as affine_grid, grid_sample as grid_sample)  # fmt: skip
from numbagrad.ops.nn.interpolation import (interpolate as interpolate, upsample as upsample)  # fmt: skip
from numbagrad.ops.nn.labels import (label_smooth as label_smooth, one_hot as one_hot,
    sequence_mask as sequence_mask)  # fmt: skip
from numbagrad.ops.nn.losses.alignment import (ctc_loss as ctc_loss, rnnt_loss as rnnt_loss)  # fmt: skip
from numbagrad.ops.nn.losses.classes import (dice_loss as dice_loss,
    multi_label_margin_loss as multi_label_margin_loss, multi_margin_loss as multi_margin_loss,
    nll_loss as nll_loss, softmax_with_cross_entropy as softmax_with_cross_entropy)  # fmt: skip
from numbagrad.ops.nn.losses.cross_entropy import (cross_entropy as cross_entropy)  # fmt: skip
from numbagrad.ops.nn.losses.elementwise import (binary_cross_entropy as binary_cross_entropy,
    binary_cross_entropy_with_logits as binary_cross_entropy_with_logits, kl_div as kl_div,
    l1_loss as l1_loss, mse_loss as mse_loss, smooth_l1_loss as smooth_l1_loss,
    square_error_cost as square_error_cost)  # fmt: skip
from numbagrad.ops.nn.losses.hsigmoid import (hsigmoid_loss as hsigmoid_loss)  # fmt: skip
from numbagrad.ops.nn.losses.likelihood import (gaussian_nll_loss as gaussian_nll_loss,
    poisson_nll_loss as poisson_nll_loss)  # fmt: skip
from numbagrad.ops.nn.losses.many_classes import (adaptive_log_softmax_with_loss as adaptive_log_softmax_with_loss,
    class_center_sample as class_center_sample, margin_cross_entropy as margin_cross_entropy)  # fmt: skip
from numbagrad.ops.nn.losses.margins import (hinge_embedding_loss as hinge_embedding_loss,
    log_loss as log_loss, margin_ranking_loss as margin_ranking_loss,
    multi_label_soft_margin_loss as multi_label_soft_margin_loss,
    sigmoid_focal_loss as sigmoid_focal_loss, soft_margin_loss as soft_margin_loss)  # fmt: skip
from numbagrad.ops.nn.losses.similarity import (bilinear as bilinear,
    cosine_embedding_loss as cosine_embedding_loss, cosine_similarity as cosine_similarity,
    npair_loss as npair_loss, pairwise_distance as pairwise_distance,
    triplet_margin_loss as triplet_margin_loss,
    triplet_margin_with_distance_loss as triplet_margin_with_distance_loss)  # fmt: skip
from numbagrad.ops.nn.norms import (batch_norm as batch_norm, group_norm as group_norm,
    instance_norm as instance_norm, layer_norm as layer_norm,
    local_response_norm as local_response_norm, normalize as normalize, rms_norm as rms_norm)  # fmt: skip
from numbagrad.ops.nn.padding import (pad as pad)  # fmt: skip
from numbagrad.ops.nn.patches import (fold as fold, unfold as unfold)  # fmt: skip
from numbagrad.ops.nn.pooling import (avg_pool1d as avg_pool1d, avg_pool2d as avg_pool2d,
    avg_pool3d as avg_pool3d, lp_pool1d as lp_pool1d, lp_pool2d as lp_pool2d,
    max_pool1d as max_pool1d, max_pool2d as max_pool2d, max_pool3d as max_pool3d)  # fmt: skip
from numbagrad.ops.nn.softmax import (log_softmax as log_softmax, softmax as softmax)  # fmt: skip
from numbagrad.ops.nn.unpooling import (max_unpool1d as max_unpool1d, max_unpool2d as max_unpool2d,
    max_unpool3d as max_unpool3d)  # fmt: skip
from numbagrad.tensor import (diag_embed as diag_embed, sigmoid as sigmoid, tanh as tanh,
    tanh_ as tanh_)  # fmt: skip
from numbagrad.core.tensor import Tensor
from numbagrad.core.dtype import DTypeLike

def elu_(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """``elu`` in place; returns the tensor that it changed."""

def hardswish(x: Tensor, name: str | None = None) -> Tensor:
    """``x * relu6(x + 3) / 6``"""

def hardtanh_(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """``hardtanh`` in place; returns the tensor that it changed."""

def leaky_relu_(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """``leaky_relu`` in place; returns the tensor that it changed."""

def log_sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    """``log(sigmoid(x))``, accurate for large ``|x|``."""

def logsigmoid(x: Tensor, name: str | None = None) -> Tensor:
    """``log(sigmoid(x))``, accurate for large ``|x|``."""

def mish(x: Tensor, name: str | None = None) -> Tensor:
    """``x * tanh(softplus(x))``"""

def relu(x: Tensor, name: str | None = None) -> Tensor:
    """``max(x, 0)``"""

def relu6(x: Tensor, name: str | None = None) -> Tensor:
    """``min(max(x, 0), 6)``"""

def relu_(x: Tensor, name: str | None = None) -> Tensor:
    """``relu`` in place; returns the tensor that it changed."""

def softmax_(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """``softmax`` in place; returns the tensor that it changed."""

def softsign(x: Tensor, name: str | None = None) -> Tensor:
    """``x / (1 + |x|)``"""

def tanhshrink(x: Tensor, name: str | None = None) -> Tensor:
    """``x - tanh(x)``"""

def thresholded_relu_(
    x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None
) -> Tensor:
    """``thresholded_relu`` in place; returns the tensor that it changed."""
