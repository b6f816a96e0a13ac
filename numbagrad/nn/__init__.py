"""Layers, and the functions and initializers behind them."""

from numbagrad.nn import functional, initializer
from numbagrad.nn.common import Flatten, Identity, Linear
from numbagrad.nn.containers import LayerList, Sequential
from numbagrad.nn.functional_layers import (
    CELU,
    ELU,
    GELU,
    SELU,
    CrossEntropyLoss,
    Hardsigmoid,
    Hardswish,
    Hardtanh,
    LeakyReLU,
    LogSigmoid,
    LogSoftmax,
    Mish,
    MSELoss,
    ReLU,
    ReLU6,
    Sigmoid,
    Silu,
    Softmax,
    Softplus,
    Softsign,
    Swish,
    Tanh,
)
from numbagrad.nn.layer import Layer
from numbagrad.nn.lookup import Embedding, HSigmoidLoss
from numbagrad.nn.parameter import Parameter

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "SELU",
    "CrossEntropyLoss",
    "Embedding",
    "Flatten",
    "HSigmoidLoss",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "Identity",
    "Layer",
    "LayerList",
    "LeakyReLU",
    "Linear",
    "LogSigmoid",
    "LogSoftmax",
    "MSELoss",
    "Mish",
    "Parameter",
    "ReLU",
    "ReLU6",
    "Sequential",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softplus",
    "Softsign",
    "Swish",
    "Tanh",
    "functional",
    "initializer",
]
