"""Layers, and the functions and initializers behind them."""

# ruff: noqa: F403
from numbagrad.core.modules import add_paths as _add_paths
from numbagrad.nn import functional as functional
from numbagrad.nn import initializer as initializer
from numbagrad.nn import utils as utils
from numbagrad.nn.activation_layers import *
from numbagrad.nn.adaptive_softmax import *
from numbagrad.nn.batch_norm import *
from numbagrad.nn.batch_norm import _BatchNormBase as _BatchNormBase
from numbagrad.nn.common import *
from numbagrad.nn.containers import *
from numbagrad.nn.convolution import *
from numbagrad.nn.convolution import _ConvNd as _ConvNd
from numbagrad.nn.decoding import *
from numbagrad.nn.dropout import *
from numbagrad.nn.layer import *
from numbagrad.nn.lookup import *
from numbagrad.nn.loss_layers import *
from numbagrad.nn.multi_head_attention import *
from numbagrad.nn.norms import *
from numbagrad.nn.parameter import Parameter as Parameter
from numbagrad.nn.pooling import *
from numbagrad.nn.resizing import *
from numbagrad.nn.rnn import *
from numbagrad.nn.rnn_cells import *
from numbagrad.nn.sync_batch_norm import *
from numbagrad.nn.transformer import *
from numbagrad.nn.transformer_layers import *
from numbagrad.optimizer.clip import *

_add_paths(__name__, "clip decode loss")
_add_paths(
    f"{__name__}.layer",
    "activation common container conv distance layers loss norm pooling rnn transformer vision",
    to=__name__,
)
