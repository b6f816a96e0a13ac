"""The functions that layers are made of, in the modules where Paddle has them."""

# ruff: noqa: F401
from numbagrad import ops as _declared
from numbagrad.dispatch.registry import export as _export
from numbagrad.nn.functional import (
    activation,
    common,
    conv,
    distance,
    extension,
    flash_attention,
    input,
    loss,
    norm,
    pooling,
    vision,
)
from numbagrad.tensor import diag_embed, sigmoid, tanh, tanh_

# Here `flash_attention` is the module, as in Paddle.
_export(
    globals(),
    "nn.functional",
    without=["flash_attention", "flash_attn_unpadded", "flash_attn_varlen_func"],
)
