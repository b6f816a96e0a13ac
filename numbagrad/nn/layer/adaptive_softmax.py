"""A softmax over many classes that spends little on the rare ones."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from numbagrad.core.modules import publish
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_ints
from numbagrad.nn import functional as F
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.parameter import AttrLike, Parameter
from numbagrad.ops.nn.losses.many_classes import cluster_log_probs
from numbagrad.ops.shape.joining import concat


class AdaptiveLogSoftmaxWithLoss(Layer):
    """``functional.adaptive_log_softmax_with_loss``, for classes numbered from the commonest.

    Each of ``cutoffs`` starts a cluster, which sees ``div_value`` times fewer features than the one
    before it.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        div_value: float = 4.0,
        head_bias: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.cutoffs = [*as_ints("cutoffs", cutoffs), n_classes]
        sizes = [stop - start for start, stop in itertools.pairwise([0, *self.cutoffs])]
        if len(sizes) < 2 or min(sizes) < 1:
            raise ValueError(
                f"{type(self).__name__}: cutoffs must rise from above 0 to below {n_classes}, "
                f"got {cutoffs}"
            )
        self.in_features, self.n_classes, self.div_value = in_features, n_classes, div_value
        self.shortlist_size, self.n_clusters = sizes[0], len(sizes) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head_weight = self.create_parameter([in_features, self.head_size], weight_attr)
        bias_attr = bias_attr if head_bias else False
        self.head_bias = self.create_parameter([self.head_size], bias_attr, is_bias=True)
        for cluster, size in enumerate(sizes[1:]):
            width = int(in_features // div_value ** (cluster + 1))
            for part, shape in enumerate(([in_features, width], [width, size])):
                weight = self.create_parameter(shape, weight_attr)
                self.add_parameter(f"tail_weight_{cluster}_{part}", weight)

    @property
    def tail_weights(self) -> list[list[Parameter]]:
        """The two matrices of each cluster."""
        return [
            [getattr(self, f"tail_weight_{cluster}_{part}") for part in range(2)]
            for cluster in range(self.n_clusters)
        ]

    def forward(self, input: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        return F.adaptive_log_softmax_with_loss(
            input, label, self.head_weight, self.tail_weights, self.cutoffs, self.head_bias
        )

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probabilities of all classes."""
        head = F.log_softmax(F.linear(input, self.head_weight, self.head_bias))
        common, *gates = head.split([self.shortlist_size, *[1] * self.n_clusters], -1)
        pairs = zip(gates, self.tail_weights, strict=True)
        return concat([common, *(gate + cluster_log_probs(input, w) for gate, w in pairs)], -1)

    def predict(self, input: Tensor) -> Tensor:
        """The likeliest class of each row. Clusters are scored only where the head prefers one."""
        best = F.linear(input, self.head_weight, self.head_bias).argmax(-1)
        rare = best >= self.shortlist_size
        if rare.any():
            best[rare] = self.log_prob(input[rare]).argmax(-1)
        return best


publish("numbagrad.nn", AdaptiveLogSoftmaxWithLoss)
