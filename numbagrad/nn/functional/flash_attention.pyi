# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Attention under the names and layouts of FlashAttention."""

from numbagrad.nn.functional import (flash_attention_v3_varlen as flash_attention_v3_varlen,
    flash_attn_qkvpacked as flash_attn_qkvpacked,
    flash_attn_varlen_qkvpacked as flash_attn_varlen_qkvpacked,
    flashmask_attention as flashmask_attention)  # fmt: skip
from numbagrad.ops.nn.flash_attention import (flash_attention as flash_attention,
    flash_attn_unpadded as flash_attn_unpadded)  # fmt: skip
from numbagrad.core.tensor import Tensor

def flash_attn_varlen_func(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    seqused_q: Tensor | None = None,
    seqused_k: Tensor | None = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    qv: None = None,
    q_descale: None = None,
    k_descale: None = None,
    v_descale: None = None,
    window_size: tuple[int, int] = (-1, -1),
    softcap: float = 0.0,
    num_splits: int = 1,
    pack_gqa: bool | None = None,
    sm_margin: int = 0,
) -> tuple[Tensor, Tensor]:
    """``flash_attn_unpadded``, and the scores' ``logsumexp`` as ``[heads, rows]``.

    The ``seqused`` cut each sequence short. ``window_size`` says how far a query sees back and
    ahead, with -1 for no limit. The last three arguments are hints with no effect on any result."""
