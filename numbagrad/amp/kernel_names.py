"""The names of Paddle's kernels, which custom lists for autocast may hold, as names of our ops."""

from __future__ import annotations

from collections.abc import Iterable

_ATTENTION = "scaled_dot_product_attention flash_attention attend attend_with_weights"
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
    "flash_attn": _ATTENTION,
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
    "scaled_dot_product_attention": _ATTENTION,
    "sigmoid_cross_entropy_with_logits": "binary_cross_entropy_with_logits",
    "softmax_with_cross_entropy": "cross_entropy",
    "tanh_shrink": "tanhshrink",
    "transpose2": "transpose",
    "trilinear_interp_v2": "interpolate upsample",
}


def with_our_names(names: Iterable[str]) -> frozenset[str]:
    """``names``, and our functions for those that are the names of Paddle's kernels."""
    return frozenset(x for name in names for x in (name, *_FROM_PADDLE.get(name, "").split()))
