"""The distance between vectors, as a layer."""

from __future__ import annotations

from numbagrad.nn import functional as F
from numbagrad.nn.layer.function_layer import FunctionLayer


class PairwiseDistance(FunctionLayer, of=F.pairwise_distance, inputs=2):
    """``functional.pairwise_distance`` as a layer."""
