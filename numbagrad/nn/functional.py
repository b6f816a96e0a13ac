"""The functions that layers are made of."""

# ruff: noqa: F403
import sys as _sys

from numbagrad.core.modules import add_paths as _add_paths
from numbagrad.ops import flash_attention as flash_attention
from numbagrad.ops.activation import *
from numbagrad.ops.activation_gates import *
from numbagrad.ops.activation_twins import *
from numbagrad.ops.adaptive_pooling import *
from numbagrad.ops.alignment_losses import *
from numbagrad.ops.attention import *
from numbagrad.ops.attention_masks import *
from numbagrad.ops.beam_search import *
from numbagrad.ops.channel_shuffles import *
from numbagrad.ops.class_losses import *
from numbagrad.ops.convolution import *
from numbagrad.ops.cross_entropy import *
from numbagrad.ops.diagonals import diag_embed as diag_embed
from numbagrad.ops.dropout import *
from numbagrad.ops.elementary import sigmoid as sigmoid
from numbagrad.ops.elementary import tanh as tanh
from numbagrad.ops.embedding import *
from numbagrad.ops.flash_attention import flash_attention_v3_varlen as flash_attention_v3_varlen
from numbagrad.ops.flash_attention import flash_attn_qkvpacked as flash_attn_qkvpacked
from numbagrad.ops.flash_attention import flash_attn_varlen_qkvpacked as flash_attn_varlen_qkvpacked
from numbagrad.ops.flash_attention import flashmask_attention as flashmask_attention
from numbagrad.ops.grid_sampling import *
from numbagrad.ops.hsigmoid import *
from numbagrad.ops.interpolation import *
from numbagrad.ops.labels import *
from numbagrad.ops.likelihood_losses import *
from numbagrad.ops.losses import *
from numbagrad.ops.many_class_losses import *
from numbagrad.ops.margin_losses import *
from numbagrad.ops.matmul import linear as linear
from numbagrad.ops.norms import *
from numbagrad.ops.padding import *
from numbagrad.ops.patches import *
from numbagrad.ops.pooling import *
from numbagrad.ops.similarity import *
from numbagrad.ops.unpooling import *

# Paddle has a module of this name, from which programs import.
_sys.modules[f"{__name__}.flash_attention"] = flash_attention

_add_paths(__name__, "activation common conv distance extension input loss norm pooling vision")
