"""From class numbers and lengths to the tensors that stand for them."""

from __future__ import annotations

from numbagrad.backend import dtypes
from numbagrad.backend.expr import cast
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.registry import op
from numbagrad.primitives.counting import positions
from numbagrad.primitives.index_checks import check_integers, checked_index
from numbagrad.primitives.pointwise import FLOATING, Pointwise

_is_class = Pointwise("one_hot", lambda label, column: cast(label == column, dtypes.float32))


@op("nn.functional.input", keywords=INPUT, replays=True)
def one_hot(x: Tensor, num_classes: int = -1, name: str | None = None) -> Tensor:
    """float32 ``x.shape + [num_classes]``: 1 at each class that ``x`` names, and 0 elsewhere.

    By default the largest of ``x`` is the last class.
    """
    check_integers("x", x)
    classes = as_int("num_classes", num_classes)
    if classes == -1 and x.size:
        classes = int(x.max()) + 1
    if classes < 1:
        raise ValueError(f"num_classes must be positive, got {classes}")
    return _is_class(checked_index(x, classes, wrap=False).unsqueeze(-1), positions(x, (classes,)))


_mixed = Pointwise("label_smooth", lambda x, prior, e: (1 - e) * x + e * prior, FLOATING)


@op("nn.functional.common", replays=True)
def label_smooth(
    label: Tensor, prior_dist: Tensor | None = None, epsilon: float = 0.1, name: str | None = None
) -> Tensor:
    """``(1 - epsilon) * label + epsilon * prior_dist``; the default prior is even."""
    share = as_real("epsilon", epsilon)
    if not 0 <= share <= 1:
        raise ValueError(f"epsilon must be from 0 to 1, got {share}")
    if not label.ndim:
        raise ValueError("label must have an axis of classes, got a 0-d tensor")
    classes = label.shape[-1]
    if prior_dist is None:
        return _mixed(label, 1 / max(classes, 1), share)
    if prior_dist.size != classes:
        raise ValueError(f"prior_dist must have {classes} elements, got shape {prior_dist.shape}")
    return _mixed(label, prior_dist.flatten(), share)


@op("nn.functional.extension")
def sequence_mask(
    x: Tensor, maxlen: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> Tensor:
    """``x.shape + [maxlen]``: 1 before each length in ``x``, then 0; by default just so wide."""
    if maxlen is None:
        width = max(int(x.max()), 0) if x.size else 0
    elif (width := as_int("maxlen", maxlen)) < 0:
        raise ValueError(f"maxlen cannot be negative, got {width}")
    return (positions(x, (width,)) < x.unsqueeze(-1)).astype(dtype)
