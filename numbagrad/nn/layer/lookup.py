"""Layers that look up rows of a table."""

from __future__ import annotations

from numbagrad.core.dtype import DTypeLike
from numbagrad.core.modules import publish
from numbagrad.core.place import PlaceLike
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.keywords import also_takes
from numbagrad.nn import functional
from numbagrad.nn.layer.function_layer import second_name
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.parameter import AttrLike, Parameter
from numbagrad.ops.nn.embedding import padding_row


class Embedding(Layer):
    """``functional.embedding`` with a ``weight`` of its own, whose padding row starts at 0.

    ``_weight`` is a table to share, in place of a new one, and ``_freeze`` stops its training.
    """

    padding_idx = second_name("_padding_idx")

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        *,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if min(num_embeddings, embedding_dim) < 1:
            raise ValueError(
                f"Embedding: both sizes must be positive, got {num_embeddings} and {embedding_dim}"
            )
        padding = padding_row(padding_idx, num_embeddings)
        self._num_embeddings, self._embedding_dim = shape = [num_embeddings, embedding_dim]
        self._padding_idx, self._max_norm, self._norm_type = padding_idx, max_norm, norm_type
        self._sparse, self._scale_grad_by_freq = sparse, scale_grad_by_freq
        if _weight is None:
            self.weight = self.create_parameter(shape, weight_attr, dtype, device=device)
        elif isinstance(_weight, Tensor) and _weight.shape == shape:
            self.weight = _weight if isinstance(_weight, Parameter) else Parameter(_weight)
        else:
            raise ValueError(f"Embedding: _weight must be a Tensor of shape {shape}")
        if _freeze or _weight is not None:
            self.weight.stop_gradient = _freeze
        if padding is not None:
            self.weight.detach()[padding] = 0

    @also_takes(input="x")
    def forward(self, x: Tensor) -> Tensor:
        settings = self._max_norm, self._norm_type, self._sparse, self._scale_grad_by_freq
        return functional.embedding(x, self.weight, self._padding_idx, *settings)

    def extra_repr(self) -> str:
        return "{}, {}, sparse={}".format(*self.weight.shape, self._sparse)


class HSigmoidLoss(Layer):
    """``functional.hsigmoid_loss`` with a ``weight`` and a ``bias`` for each node of the tree.

    There are ``num_classes - 1`` nodes; with ``is_custom`` there are ``num_classes``, and each call
    brings its paths. ``bias_attr=False`` leaves the bias out.
    """

    def __init__(
        self,
        feature_size: int,
        num_classes: int,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        is_custom: bool = False,
        is_sparse: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        nodes = num_classes if is_custom else num_classes - 1
        if nodes < 1:
            raise ValueError(f"HSigmoidLoss: num_classes={num_classes} leaves the tree no node")
        self._num_classes, self._is_custom, self._is_sparse = num_classes, is_custom, is_sparse
        self.weight = self.create_parameter([nodes, feature_size], weight_attr)
        self.bias = self.create_parameter([nodes, 1], bias_attr, is_bias=True)

    def forward(
        self,
        input: Tensor,
        label: Tensor,
        path_table: Tensor | None = None,
        path_code: Tensor | None = None,
    ) -> Tensor:
        if self._is_custom and path_table is None:
            raise ValueError("HSigmoidLoss: a custom tree needs path_table and path_code")
        return functional.hsigmoid_loss(
            input,
            label,
            self._num_classes,
            self.weight,
            self.bias,
            path_table,
            path_code,
            self._is_sparse,
        )


publish("numbagrad.nn", Embedding, HSigmoidLoss)
