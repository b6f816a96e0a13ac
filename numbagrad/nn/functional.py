"""The functions that layers are made of."""

from numbagrad.ops.activation import (
    celu,
    elu,
    gelu,
    hardsigmoid,
    hardswish,
    hardtanh,
    leaky_relu,
    log_sigmoid,
    log_softmax,
    mish,
    relu,
    relu6,
    selu,
    silu,
    softmax,
    softplus,
    softsign,
    swish,
)
from numbagrad.ops.cross_entropy import cross_entropy
from numbagrad.ops.elementary import sigmoid, tanh
from numbagrad.ops.embedding import embedding
from numbagrad.ops.hsigmoid import hsigmoid_loss
from numbagrad.ops.losses import binary_cross_entropy, kl_div, l1_loss, mse_loss, smooth_l1_loss
from numbagrad.ops.matmul import linear

__all__ = [
    "binary_cross_entropy",
    "celu",
    "cross_entropy",
    "elu",
    "embedding",
    "gelu",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hsigmoid_loss",
    "kl_div",
    "l1_loss",
    "leaky_relu",
    "linear",
    "log_sigmoid",
    "log_softmax",
    "mish",
    "mse_loss",
    "relu",
    "relu6",
    "selu",
    "sigmoid",
    "silu",
    "smooth_l1_loss",
    "softmax",
    "softplus",
    "softsign",
    "swish",
    "tanh",
]
