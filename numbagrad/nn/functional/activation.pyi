# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Activation functions."""

from numbagrad.nn.functional import (celu as celu, elu as elu, elu_ as elu_, gelu as gelu,
    glu as glu, gumbel_softmax as gumbel_softmax, hardshrink as hardshrink,
    hardsigmoid as hardsigmoid, hardswish as hardswish, hardtanh as hardtanh,
    hardtanh_ as hardtanh_, leaky_relu as leaky_relu, leaky_relu_ as leaky_relu_,
    log_sigmoid as log_sigmoid, log_softmax as log_softmax, logsigmoid as logsigmoid,
    maxout as maxout, mish as mish, prelu as prelu, relu as relu, relu6 as relu6, relu_ as relu_,
    rrelu as rrelu, selu as selu, silu as silu, softmax as softmax, softmax_ as softmax_,
    softplus as softplus, softshrink as softshrink, softsign as softsign, swiglu as swiglu,
    swish as swish, tanhshrink as tanhshrink, thresholded_relu as thresholded_relu,
    thresholded_relu_ as thresholded_relu_)  # fmt: skip
from numbagrad.tensor import (sigmoid as sigmoid, tanh as tanh, tanh_ as tanh_)  # fmt: skip
