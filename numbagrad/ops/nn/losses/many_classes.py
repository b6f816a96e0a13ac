"""Losses and sampling for very many classes, as in face recognition and language models."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from numbagrad.backend import dtypes, maths
from numbagrad.backend.expr import Expr, where
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_ints, as_real, as_tensor_list, check_floating
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.registry import op
from numbagrad.ops.create.random import randperm
from numbagrad.ops.index.gathering import take_along_axis
from numbagrad.ops.linalg.matmul import linear
from numbagrad.ops.nn.losses.classes import scores_and_labels
from numbagrad.ops.nn.losses.cross_entropy import cross_entropy
from numbagrad.ops.nn.softmax import log_softmax, softmax
from numbagrad.ops.shape.joining import concat
from numbagrad.primitives.counting import positions
from numbagrad.primitives.index_checks import checked_labels
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.rows import add_rows, put_rows_into, take_rows, true_positions
from numbagrad.primitives.views import reshaped


def _with_margins(own: Expr, x: Expr, times: Expr, plus: Expr, less: Expr, scale: Expr) -> Expr:
    # A cosine may stray beyond 1 by rounding, and at 1 the slope of its angle is infinite.
    angle = where(x >= 1, 0, where(x <= -1, math.pi, maths.acos(x)))
    turned = where((times == 1) & (plus == 0), x, maths.cos(times * angle + plus))
    return scale * where(own, turned - less, x)


_margined = Pointwise("margin_cross_entropy", _with_margins, raw=1)


def _check_one_process(group: Any) -> None:
    if group is not None and group is not False:
        raise ValueError("classes cannot be shared among processes; group must be None or False")


@op("nn.functional.loss", autocast=FLOAT32)
def margin_cross_entropy(
    logits: Tensor,
    label: Tensor,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: bool | None = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> Any:
    """ArcFace and its kin: the cross entropy of ``scale`` times ``[N, C]`` cosines, all held here.

    The label's own ``cos(a)`` first becomes ``cos(margin1 * a + margin2) - margin3``. Unreduced,
    the loss is ``[N, 1]``. With ``return_softmax`` the probabilities follow it.
    """
    _check_one_process(group)
    x, column = scores_and_labels(logits, label)
    settings = [as_real("a margin or scale", each) for each in (margin1, margin2, margin3, scale)]
    x = _margined(column == positions(x, x._layout.shape[1:]), x, *settings)
    loss = cross_entropy(x, column, reduction=reduction or "none").astype(logits.dtype)
    return (loss, softmax(x).astype(logits.dtype)) if return_softmax else loss


@op("nn.functional.common")
def class_center_sample(
    label: Tensor, num_classes: int, num_samples: int, group: bool | None = None
) -> tuple[Tensor, Tensor]:
    """Each label's position in a sample of the classes, and that sample.

    It lists the classes that occur in ``label``, ascending, then random others up to
    ``num_samples`` in all.
    """
    _check_one_process(group)
    classes, count = as_int("num_classes", num_classes), as_int("num_samples", num_samples)
    if not 0 < count <= classes:
        raise ValueError(f"num_samples must be from 1 to {classes}, got {count}")
    if label.ndim != 1:
        raise ValueError(f"label must be a vector, got shape {label.shape}")
    rows, like = checked_labels(label, classes), label._layout
    used = filled(like.dense((classes,), dtypes.bool_), False)
    put_rows_into(used, rows, filled(like.dense((), dtypes.bool_), True))
    present, absent = true_positions(used), true_positions(~used)
    if count > present.size:
        picks = randperm(absent.size, device=label.place)[: count - present.size]
        present = concat([present, take_rows(absent, picks)])
    return take_rows(used.cumsum(0) - 1, rows).astype(like.dtype), present.astype(like.dtype)


def cluster_log_probs(x: Tensor, weights: Sequence[Tensor]) -> Tensor:
    """Within one cluster of an adaptive softmax."""
    narrowing, scoring = weights
    return log_softmax(linear(linear(x, narrowing), scoring))


@op("nn.functional.loss", autocast=FLOAT32)
def adaptive_log_softmax_with_loss(
    input: Tensor,
    label: Tensor,
    head_weight: Tensor,
    tail_weights: Sequence[Sequence[Tensor]],
    cutoffs: Sequence[int],
    head_bias: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Each label's log-probability under an adaptive softmax, and minus their mean.

    The head scores the classes below ``cutoffs[0]``, and then each cluster of rarer ones, which
    ends at the next cutoff. A cluster's pair of ``tail_weights`` sees only the samples in it.
    """
    if input.ndim not in (1, 2) or label.shape != input.shape[:-1]:
        raise ValueError(f"expected shapes [N, D] and [N], got {input.shape} and {label.shape}")
    check_floating(input)
    ends = as_ints("cutoffs", cutoffs)
    if any(len(as_tensor_list("each of tail_weights", pair)) != 2 for pair in tail_weights):
        raise ValueError("each of tail_weights must be a pair of matrices")
    if any(w.ndim != 2 for w in itertools.chain([head_weight], *tail_weights)):
        raise ValueError("head_weight and tail_weights must be matrices")
    sizes = [head_weight.shape[-1] - len(tail_weights), *(w[-1].shape[-1] for w in tail_weights)]
    if list(ends) != (expected := list(itertools.accumulate(sizes))):
        raise ValueError(f"these weights go with cutoffs {expected}, got {list(ends)}")
    x = reshaped(input, (label.size, input.shape[-1]))
    labels = in_head = reshaped(checked_labels(label, ends[-1]), (label.size, 1))
    head, within = log_softmax(linear(x, head_weight, head_bias)), []
    for cluster, (start, stop) in enumerate(itertools.pairwise(ends)):
        inside = (labels >= start) & (labels < stop)
        if (rows := true_positions(inside)).size:
            logs = cluster_log_probs(take_rows(x, rows), tail_weights[cluster])
            within.append((rows, take_along_axis(logs, take_rows(labels, rows) - start, 1)))
            in_head = inside.where(ends[0] + cluster, in_head)
    output = take_along_axis(head, in_head, 1)
    for rows, logs in within:
        output = add_rows(output, rows, logs)
    return reshaped(output, label._layout.shape), -output.mean()
