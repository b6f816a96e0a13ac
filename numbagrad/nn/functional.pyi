# Written by tools/generate_stubs.py; run that after adding a public name or changing a layer.
# mypy: disable-error-code="override"
"""The functions that layers are made of."""

from numbagrad.core.dtype import DTypeLike
from numbagrad.core.tensor import Tensor
from numbagrad.ops import flash_attention as flash_attention
from numbagrad.ops.activation import celu as celu
from numbagrad.ops.activation import elu as elu
from numbagrad.ops.activation import gelu as gelu
from numbagrad.ops.activation import hardshrink as hardshrink
from numbagrad.ops.activation import hardsigmoid as hardsigmoid
from numbagrad.ops.activation import hardtanh as hardtanh
from numbagrad.ops.activation import leaky_relu as leaky_relu
from numbagrad.ops.activation import log_softmax as log_softmax
from numbagrad.ops.activation import selu as selu
from numbagrad.ops.activation import silu as silu
from numbagrad.ops.activation import softmax as softmax
from numbagrad.ops.activation import softplus as softplus
from numbagrad.ops.activation import softshrink as softshrink
from numbagrad.ops.activation import swish as swish
from numbagrad.ops.activation import thresholded_relu as thresholded_relu
from numbagrad.ops.activation_gates import glu as glu
from numbagrad.ops.activation_gates import gumbel_softmax as gumbel_softmax
from numbagrad.ops.activation_gates import maxout as maxout
from numbagrad.ops.activation_gates import prelu as prelu
from numbagrad.ops.activation_gates import rrelu as rrelu
from numbagrad.ops.activation_gates import swiglu as swiglu
from numbagrad.ops.adaptive_pooling import adaptive_avg_pool1d as adaptive_avg_pool1d
from numbagrad.ops.adaptive_pooling import adaptive_avg_pool2d as adaptive_avg_pool2d
from numbagrad.ops.adaptive_pooling import adaptive_avg_pool3d as adaptive_avg_pool3d
from numbagrad.ops.adaptive_pooling import adaptive_max_pool1d as adaptive_max_pool1d
from numbagrad.ops.adaptive_pooling import adaptive_max_pool2d as adaptive_max_pool2d
from numbagrad.ops.adaptive_pooling import adaptive_max_pool3d as adaptive_max_pool3d
from numbagrad.ops.adaptive_pooling import fractional_max_pool2d as fractional_max_pool2d
from numbagrad.ops.adaptive_pooling import fractional_max_pool3d as fractional_max_pool3d
from numbagrad.ops.alignment_losses import ctc_loss as ctc_loss
from numbagrad.ops.alignment_losses import rnnt_loss as rnnt_loss
from numbagrad.ops.attention import scaled_dot_product_attention as scaled_dot_product_attention
from numbagrad.ops.attention_masks import sparse_attention as sparse_attention
from numbagrad.ops.beam_search import gather_tree as gather_tree
from numbagrad.ops.channel_shuffles import channel_shuffle as channel_shuffle
from numbagrad.ops.channel_shuffles import pixel_shuffle as pixel_shuffle
from numbagrad.ops.channel_shuffles import pixel_unshuffle as pixel_unshuffle
from numbagrad.ops.channel_shuffles import temporal_shift as temporal_shift
from numbagrad.ops.class_losses import dice_loss as dice_loss
from numbagrad.ops.class_losses import multi_label_margin_loss as multi_label_margin_loss
from numbagrad.ops.class_losses import multi_margin_loss as multi_margin_loss
from numbagrad.ops.class_losses import nll_loss as nll_loss
from numbagrad.ops.class_losses import softmax_with_cross_entropy as softmax_with_cross_entropy
from numbagrad.ops.convolution import conv1d as conv1d
from numbagrad.ops.convolution import conv1d_transpose as conv1d_transpose
from numbagrad.ops.convolution import conv2d as conv2d
from numbagrad.ops.convolution import conv2d_transpose as conv2d_transpose
from numbagrad.ops.convolution import conv3d as conv3d
from numbagrad.ops.convolution import conv3d_transpose as conv3d_transpose
from numbagrad.ops.cross_entropy import cross_entropy as cross_entropy
from numbagrad.ops.diagonals import diag_embed as diag_embed
from numbagrad.ops.dropout import alpha_dropout as alpha_dropout
from numbagrad.ops.dropout import dropout as dropout
from numbagrad.ops.dropout import dropout1d as dropout1d
from numbagrad.ops.dropout import dropout2d as dropout2d
from numbagrad.ops.dropout import dropout3d as dropout3d
from numbagrad.ops.dropout import feature_alpha_dropout as feature_alpha_dropout
from numbagrad.ops.embedding import embedding as embedding
from numbagrad.ops.flash_attention import flash_attention_v3_varlen as flash_attention_v3_varlen
from numbagrad.ops.flash_attention import flash_attn_qkvpacked as flash_attn_qkvpacked
from numbagrad.ops.flash_attention import flash_attn_varlen_qkvpacked as flash_attn_varlen_qkvpacked
from numbagrad.ops.flash_attention import flashmask_attention as flashmask_attention
from numbagrad.ops.grid_sampling import affine_grid as affine_grid
from numbagrad.ops.grid_sampling import grid_sample as grid_sample
from numbagrad.ops.hsigmoid import hsigmoid_loss as hsigmoid_loss
from numbagrad.ops.interpolation import interpolate as interpolate
from numbagrad.ops.interpolation import upsample as upsample
from numbagrad.ops.labels import label_smooth as label_smooth
from numbagrad.ops.labels import one_hot as one_hot
from numbagrad.ops.labels import sequence_mask as sequence_mask
from numbagrad.ops.likelihood_losses import gaussian_nll_loss as gaussian_nll_loss
from numbagrad.ops.likelihood_losses import poisson_nll_loss as poisson_nll_loss
from numbagrad.ops.losses import binary_cross_entropy as binary_cross_entropy
from numbagrad.ops.losses import (
    binary_cross_entropy_with_logits as binary_cross_entropy_with_logits,
)
from numbagrad.ops.losses import kl_div as kl_div
from numbagrad.ops.losses import l1_loss as l1_loss
from numbagrad.ops.losses import mse_loss as mse_loss
from numbagrad.ops.losses import smooth_l1_loss as smooth_l1_loss
from numbagrad.ops.losses import square_error_cost as square_error_cost
from numbagrad.ops.many_class_losses import (
    adaptive_log_softmax_with_loss as adaptive_log_softmax_with_loss,
)
from numbagrad.ops.many_class_losses import class_center_sample as class_center_sample
from numbagrad.ops.many_class_losses import margin_cross_entropy as margin_cross_entropy
from numbagrad.ops.margin_losses import hinge_embedding_loss as hinge_embedding_loss
from numbagrad.ops.margin_losses import log_loss as log_loss
from numbagrad.ops.margin_losses import margin_ranking_loss as margin_ranking_loss
from numbagrad.ops.margin_losses import multi_label_soft_margin_loss as multi_label_soft_margin_loss
from numbagrad.ops.margin_losses import sigmoid_focal_loss as sigmoid_focal_loss
from numbagrad.ops.margin_losses import soft_margin_loss as soft_margin_loss
from numbagrad.ops.matmul import linear as linear
from numbagrad.ops.norms import batch_norm as batch_norm
from numbagrad.ops.norms import group_norm as group_norm
from numbagrad.ops.norms import instance_norm as instance_norm
from numbagrad.ops.norms import layer_norm as layer_norm
from numbagrad.ops.norms import local_response_norm as local_response_norm
from numbagrad.ops.norms import normalize as normalize
from numbagrad.ops.norms import rms_norm as rms_norm
from numbagrad.ops.padding import pad as pad
from numbagrad.ops.patches import fold as fold
from numbagrad.ops.patches import unfold as unfold
from numbagrad.ops.pooling import avg_pool1d as avg_pool1d
from numbagrad.ops.pooling import avg_pool2d as avg_pool2d
from numbagrad.ops.pooling import avg_pool3d as avg_pool3d
from numbagrad.ops.pooling import lp_pool1d as lp_pool1d
from numbagrad.ops.pooling import lp_pool2d as lp_pool2d
from numbagrad.ops.pooling import max_pool1d as max_pool1d
from numbagrad.ops.pooling import max_pool2d as max_pool2d
from numbagrad.ops.pooling import max_pool3d as max_pool3d
from numbagrad.ops.similarity import bilinear as bilinear
from numbagrad.ops.similarity import cosine_embedding_loss as cosine_embedding_loss
from numbagrad.ops.similarity import cosine_similarity as cosine_similarity
from numbagrad.ops.similarity import npair_loss as npair_loss
from numbagrad.ops.similarity import pairwise_distance as pairwise_distance
from numbagrad.ops.similarity import triplet_margin_loss as triplet_margin_loss
from numbagrad.ops.similarity import (
    triplet_margin_with_distance_loss as triplet_margin_with_distance_loss,
)
from numbagrad.ops.unpooling import max_unpool1d as max_unpool1d
from numbagrad.ops.unpooling import max_unpool2d as max_unpool2d
from numbagrad.ops.unpooling import max_unpool3d as max_unpool3d

def hardswish(x: Tensor, name: str | None = None) -> Tensor:
    """``x * relu6(x + 3) / 6``"""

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

def softsign(x: Tensor, name: str | None = None) -> Tensor:
    """``x / (1 + |x|)``"""

def tanhshrink(x: Tensor, name: str | None = None) -> Tensor:
    """``x - tanh(x)``"""

def elu_(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """``elu`` in place; returns the tensor that it changed."""

def hardtanh_(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """``hardtanh`` in place; returns the tensor that it changed."""

def leaky_relu_(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """``leaky_relu`` in place; returns the tensor that it changed."""

def relu_(x: Tensor, name: str | None = None) -> Tensor:
    """``relu`` in place; returns the tensor that it changed."""

def softmax_(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """``softmax`` in place; returns the tensor that it changed."""

def tanh_(x: Tensor, name: str | None = None) -> Tensor:
    """``tanh`` in place; returns the tensor that it changed."""

def thresholded_relu_(
    x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None
) -> Tensor:
    """``thresholded_relu`` in place; returns the tensor that it changed."""

def sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    """``1 / (1 + exp(-x))``"""

def tanh(x: Tensor, name: str | None = None) -> Tensor:
    """The hyperbolic tangent."""
