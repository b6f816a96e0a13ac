# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Losses."""

from numbagrad.nn.functional import (adaptive_log_softmax_with_loss as adaptive_log_softmax_with_loss,
    binary_cross_entropy as binary_cross_entropy,
    binary_cross_entropy_with_logits as binary_cross_entropy_with_logits,
    cosine_embedding_loss as cosine_embedding_loss, cross_entropy as cross_entropy,
    ctc_loss as ctc_loss, dice_loss as dice_loss, gaussian_nll_loss as gaussian_nll_loss,
    hinge_embedding_loss as hinge_embedding_loss, hsigmoid_loss as hsigmoid_loss, kl_div as kl_div,
    l1_loss as l1_loss, log_loss as log_loss, margin_cross_entropy as margin_cross_entropy,
    margin_ranking_loss as margin_ranking_loss, mse_loss as mse_loss,
    multi_label_margin_loss as multi_label_margin_loss,
    multi_label_soft_margin_loss as multi_label_soft_margin_loss,
    multi_margin_loss as multi_margin_loss, nll_loss as nll_loss, npair_loss as npair_loss,
    poisson_nll_loss as poisson_nll_loss, rnnt_loss as rnnt_loss,
    sigmoid_focal_loss as sigmoid_focal_loss, smooth_l1_loss as smooth_l1_loss,
    soft_margin_loss as soft_margin_loss, softmax_with_cross_entropy as softmax_with_cross_entropy,
    square_error_cost as square_error_cost, triplet_margin_loss as triplet_margin_loss,
    triplet_margin_with_distance_loss as triplet_margin_with_distance_loss)  # fmt: skip
