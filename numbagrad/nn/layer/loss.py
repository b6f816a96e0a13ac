"""The losses as layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import one_of
from numbagrad.nn import functional as F
from numbagrad.nn.layer.adaptive_softmax import (
    AdaptiveLogSoftmaxWithLoss as AdaptiveLogSoftmaxWithLoss,
)
from numbagrad.nn.layer.function_layer import FunctionLayer
from numbagrad.nn.layer.lookup import HSigmoidLoss as HSigmoidLoss
from numbagrad.ops.nn.losses.elementwise import KL_REDUCTIONS, REDUCTIONS


class _LossLayer(FunctionLayer):
    """It refuses a bad ``reduction`` when that is set, not at the first batch."""

    reduction: str
    _reductions: ClassVar[Sequence[str]] = REDUCTIONS

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "reduction":
            one_of(f"{type(self).__name__}: reduction", value, self._reductions)
        super().__setattr__(name, value)


class BCELoss(_LossLayer, of=F.binary_cross_entropy, inputs=2):
    """``functional.binary_cross_entropy`` as a layer."""


class BCEWithLogitsLoss(_LossLayer, of=F.binary_cross_entropy_with_logits, inputs=2):
    """``functional.binary_cross_entropy_with_logits`` as a layer."""


class NLLLoss(_LossLayer, of=F.nll_loss, inputs=2):
    """``functional.nll_loss`` as a layer."""


class CrossEntropyLoss(_LossLayer, of=F.cross_entropy, inputs=2):
    """``functional.cross_entropy`` as a layer."""


class KLDivLoss(_LossLayer, of=F.kl_div, inputs=2):
    """``functional.kl_div`` as a layer."""

    _reductions = KL_REDUCTIONS


class L1Loss(_LossLayer, of=F.l1_loss, inputs=2):
    """``functional.l1_loss`` as a layer."""


class MSELoss(_LossLayer, of=F.mse_loss, inputs=2):
    """``functional.mse_loss`` as a layer."""


class SmoothL1Loss(_LossLayer, of=F.smooth_l1_loss, inputs=2):
    """``functional.smooth_l1_loss`` as a layer."""


HuberLoss = SmoothL1Loss


class CosineEmbeddingLoss(_LossLayer, of=F.cosine_embedding_loss, inputs=3):
    """``functional.cosine_embedding_loss`` as a layer."""


class GaussianNLLLoss(_LossLayer, of=F.gaussian_nll_loss, inputs=3):
    """``functional.gaussian_nll_loss`` as a layer."""


class HingeEmbeddingLoss(_LossLayer, of=F.hinge_embedding_loss, inputs=2):
    """``functional.hinge_embedding_loss`` as a layer."""


class MarginRankingLoss(_LossLayer, of=F.margin_ranking_loss, inputs=3):
    """``functional.margin_ranking_loss`` as a layer."""


class MultiLabelMarginLoss(_LossLayer, of=F.multi_label_margin_loss, inputs=2):
    """``functional.multi_label_margin_loss`` as a layer."""


class MultiLabelSoftMarginLoss(_LossLayer, of=F.multi_label_soft_margin_loss, inputs=2):
    """``functional.multi_label_soft_margin_loss`` as a layer."""


class MultiMarginLoss(_LossLayer, of=F.multi_margin_loss, inputs=2):
    """``functional.multi_margin_loss`` as a layer."""


class PoissonNLLLoss(_LossLayer, of=F.poisson_nll_loss, inputs=2):
    """``functional.poisson_nll_loss`` as a layer."""


class RNNTLoss(_LossLayer, of=F.rnnt_loss, inputs=4):
    """``functional.rnnt_loss`` as a layer."""


class SoftMarginLoss(_LossLayer, of=F.soft_margin_loss, inputs=2):
    """``functional.soft_margin_loss`` as a layer."""


class TripletMarginLoss(_LossLayer, of=F.triplet_margin_loss, inputs=3):
    """``functional.triplet_margin_loss`` as a layer."""


class TripletMarginWithDistanceLoss(_LossLayer, of=F.triplet_margin_with_distance_loss, inputs=3):
    """``functional.triplet_margin_with_distance_loss`` as a layer."""


class CTCLoss(_LossLayer, of=F.ctc_loss, inputs=4, omitted="norm_by_times"):
    """``functional.ctc_loss`` as a layer; ``norm_by_times`` is given with each call."""

    def forward(self, *inputs: Any, **named: Any) -> Tensor:
        if len(inputs) == 5:
            named["norm_by_times"] = inputs[4]
            inputs = inputs[:4]
        return super().forward(*inputs, **named)
