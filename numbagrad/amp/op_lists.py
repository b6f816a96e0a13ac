"""Which ops autocast runs in half precision and which in float32, by the names of our functions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from numbagrad.ops.einsum import contracts


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ATTENTION = _names("scaled_dot_product_attention flash_attention attend attend_with_weights")

WHITE = _ATTENTION | _names(
    "conv1d conv2d einsum flash_attn_qkvpacked inner linear matmul mm tensordot"
)


def _einsum_contracts(equation: Any = None, *operands: Any, **_: Any) -> bool:
    try:
        return contracts(equation, *[x._layout.shape for x in operands])
    except (AttributeError, TypeError, ValueError):  # which the op itself will explain
        return True


def _tensordot_contracts(x: Any = None, y: Any = None, axes: Any = 2, *_: Any, **__: Any) -> bool:
    return not (isinstance(axes, int) and axes == 0)


# A call of these that sums no products is unlisted, as `outer` is: half precision would gain it
# nothing, and would round operands such as the positions in a rotary embedding.
CONTRACTS: dict[str, Callable[..., bool]] = {
    "einsum": _einsum_contracts,
    "tensordot": _tensordot_contracts,
}
BLACK_IN_O2 = _names("embedding interpolate scatter upsample")
# Every function whose name ends in "_loss" is on this list too.
BLACK = BLACK_IN_O2 | _names(
    """
    acos asin atanh binary_cross_entropy binary_cross_entropy_with_logits cosh cosine_similarity
    cross_entropy cumprod cumsum dist erfinv exp expm1 group_norm kl_div layer_norm log log10 log2
    log_softmax margin_cross_entropy matrix_norm mean nanmean nansum norm normalize pow prod
    reciprocal renorm rsqrt sinh softmax softmax_with_cross_entropy softmin softplus square
    square_error_cost std sum tan tanhshrink var vector_norm
    """
)

# Only so many leading arguments are cast. Statistics are updated in place, a norm's parameters
# may stay float32, and a mask's large negative numbers would overflow.
LEADING = {
    **dict.fromkeys(_names("batch_norm group_norm instance_norm layer_norm rms_norm"), 1),
    **dict.fromkeys(_ATTENTION, 3),
}
# Casting the result gives the same values, does not copy the table, and keeps its gradient sparse.
CAST_AFTER = _names("embedding")

# These convert, make, inspect or write tensors, so a cast would change their meaning.
UNTOUCHED_FAMILIES = _names(
    "conversion copying creation dlpack engine_methods indexing inplace random"
)
UNTOUCHED = re.compile(
    r".*_|(is|new|set)_.*|.*(_as|_like|Tensor)|as_(strided|tensor)|asarray|assign|increment|numel"
    r"|rank|shape|stride|tolist|view"
)
# These call a function of the user's, whose ops are cast as usual.
CALL_BACK = _names("apply triplet_margin_with_distance_loss")

_FROM_PADDLE = {
    "bicubic_interp_v2": "interpolate upsample",
    "bilinear_interp_v2": "interpolate upsample",
    "conv2d": "conv1d",
    "conv2d_transpose": "conv1d_transpose",
    "cross_entropy2": "cross_entropy",
    "depthwise_conv2d": "conv1d conv2d",
    "elementwise_add": "add",
    "elementwise_div": "divide",
    "elementwise_floordiv": "floor_divide",
    "elementwise_max": "maximum",
    "elementwise_min": "minimum",
    "elementwise_mod": "remainder",
    "elementwise_mul": "multiply",
    "elementwise_pow": "pow",
    "elementwise_sub": "subtract",
    "flash_attn": " ".join(_ATTENTION),
    "frobenius_norm": "norm matrix_norm",
    "huber_loss": "smooth_l1_loss",
    "kldiv_loss": "kl_div",
    "linear_interp_v2": "interpolate upsample",
    "linear_v2": "linear",
    "lookup_table": "embedding",
    "lookup_table_v2": "embedding",
    "matmul": "mm",
    "matmul_v2": "linear matmul mm",
    "nearest_interp_v2": "interpolate upsample",
    "p_norm": "norm vector_norm",
    "pnorm": "norm vector_norm",
    "pool2d": "adaptive_avg_pool2d avg_pool1d avg_pool2d max_pool1d max_pool2d",
    "reduce_max": "max",
    "reduce_mean": "mean",
    "reduce_min": "min",
    "reduce_prod": "prod",
    "reduce_sum": "sum",
    "reshape2": "reshape",
    "scaled_dot_product_attention": " ".join(_ATTENTION),
    "sigmoid_cross_entropy_with_logits": "binary_cross_entropy_with_logits",
    "softmax_with_cross_entropy": "cross_entropy",
    "tanh_shrink": "tanhshrink",
    "transpose2": "transpose",
    "trilinear_interp_v2": "interpolate upsample",
}


def with_our_names(names: Iterable[str]) -> frozenset[str]:
    """``names``, and our functions for those that are the names of Paddle's kernels."""
    return frozenset(x for name in names for x in (name, *_FROM_PADDLE.get(name, "").split()))
