"""Losses that sum over all alignments of a label sequence with a longer input.

Each is its forward recursion on logarithms, for the whole batch at once.
"""

from __future__ import annotations

from numbagrad.backend import dtypes
from numbagrad.backend.expr import Expr, cast, where, with_gradient
from numbagrad.backend.layout import Shape
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real, check_floating, one_of
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.registry import op
from numbagrad.ops.index.gathering import take_along_axis
from numbagrad.ops.nn.losses.elementwise import REDUCTIONS, reduce_samples
from numbagrad.ops.nn.softmax import log_softmax
from numbagrad.primitives.counting import positions
from numbagrad.primitives.index_checks import check_integers, checked_labels
from numbagrad.primitives.nn.ctc_lattice import MARGIN, NEVER, either, final_chances
from numbagrad.primitives.nn.padding import surrounded
from numbagrad.primitives.nn.recurrence import each_step
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.views import reshaped


@with_gradient(lambda grad, out, x, factor: (grad * factor, None))
def _boosted(x: Expr, factor: Expr) -> Expr:
    return x


_sum_of_chances = Pointwise("logaddexp", either)
_scale_gradient = Pointwise("scale_gradient", lambda f, x: _boosted(x, cast(f, x.dtype)), raw=1)


def _lengths(what: str, given: Tensor, like: Tensor, batch: int, span: range) -> Tensor:
    """As a checked int64 column, on the place of ``like``."""
    check_integers(what, given)
    if given.shape not in ([batch], [batch, 1]):
        raise ValueError(f"{what} must have shape [{batch}], got {given.shape}")
    for length in (int(given.min()), int(given.max())) if batch else ():
        if length not in span:
            raise ValueError(f"{what} must be from {span[0]} to {span[-1]}, got {length}")
    return given.astype(dtypes.int64).to(like.place).reshape([batch, 1])


def _padded_labels(labels: Tensor, lengths: Tensor, width: int, blank: int, classes: int) -> Tensor:
    """``width`` labels for each sample, checked up to its length, and blank beyond."""
    check_integers("labels", labels)
    if not 0 <= as_int("blank", blank) < classes:
        raise ValueError(f"blank must be from 0 to {classes - 1}, got {blank}")
    labels = surrounded(labels.astype(dtypes.int64), ((0, 0), (0, width - labels.shape[1])))
    labels = (positions(lengths, (width,)) < lengths).where(labels.to(lengths.place), blank)
    return checked_labels(labels, classes)


def _start(like: Tensor, shape: Shape, first: int = 0) -> Tensor:
    """Certainly in the first state."""
    chances = filled(like._layout.dense(shape), NEVER)
    chances[:, first] = 0
    return chances


@op("nn.functional.loss", autocast=FLOAT32)
def ctc_loss(
    log_probs: Tensor,
    labels: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
    zero_infinity: bool = False,
) -> Tensor:
    """Connectionist temporal classification: ``[steps, batch, classes]`` and ``[batch, length]``.

    ``log_probs`` goes through ``log_softmax``, so it may hold logits. The mean first divides each
    loss by the number of its labels. ``norm_by_times`` divides a sample's gradient, but not its
    loss, by its steps. A sample with too few steps for its labels counts as 0, and with
    ``zero_infinity`` so does any other whose loss is infinite.
    """
    one_of("reduction", reduction, REDUCTIONS)
    check_floating(log_probs)
    if log_probs.ndim != 3 or labels.ndim != 2 or len(labels) != log_probs.shape[1]:
        shapes = f"{log_probs.shape} and {labels.shape}"
        raise ValueError(f"expected shapes [T, N, C] and [N, L], got {shapes}")
    (steps, batch, classes), room = log_probs.shape, labels.shape[1]
    times = _lengths("input_lengths", input_lengths, log_probs, batch, range(steps + 1))
    counts = _lengths("label_lengths", label_lengths, log_probs, batch, range(room + 1))
    longest = int(counts.max()) if batch else 0
    labels = _padded_labels(labels, counts, longest, blank, classes)

    # The states are the labels, with a blank before, between and after them.
    width = 2 * longest + 1 + 2 * MARGIN
    states = filled(labels._layout.dense((batch, width)), int(blank))
    states[:, MARGIN + 1 : -MARGIN : 2] = labels
    skips = states != surrounded(states, ((0, 0), (2, 0)))[:, :-2]
    live, column = positions(times, (steps, 1, 1)) < times, positions(times, (width,))
    logs = log_softmax(live.where(log_probs, 0), dtype=dtypes.computed_in(log_probs.dtype))
    live = live & ((column >= MARGIN) & (column < width - MARGIN))
    emitted, start = take_along_axis(logs, states[None], 2), _start(logs, (batch, width), MARGIN)
    chances = final_chances(live.flatten(1), skips.flatten(), start.flatten(), emitted.flatten(1))

    last_two = 2 * counts + column[MARGIN - 1 : MARGIN + 1]
    ends = take_along_axis(reshaped(chances, (batch, width)), last_two, 1)
    losses = -_sum_of_chances(ends[:, 1:], ends[:, :1])
    if norm_by_times:
        losses = _scale_gradient(1 / times.clip(1).astype(losses.dtype), losses)
    repeats = (labels[:, 1:] == labels[:, :-1]) & (positions(counts, (longest,))[1:] < counts)
    hopeless = counts + repeats.sum(1, keepdim=True) > times  # a repeat needs a blank before it
    losses = (hopeless | losses.isinf() if zero_infinity else hopeless).where(0, losses)
    if reduction == "mean":
        losses = losses / counts.clip(1)
    return reduce_samples(losses.squeeze(1), reduction).astype(log_probs.dtype)


_unless_outside = Pointwise("rnnt_loss", lambda inside, x: where(inside, x, NEVER), raw=1)
_advance_transducer = Pointwise(
    "rnnt_loss",
    lambda live, own, wait, last, emit: where(live, either(own + wait, last + emit), own),
    raw=1,
)


@op("nn.functional.loss", autocast=FLOAT32)
def rnnt_loss(
    input: Tensor,
    label: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    fastemit_lambda: float = 0.001,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """The transducer loss, of log-probabilities ``[batch, steps, length + 1, classes]``.

    ``label`` is ``[batch, length]``. FastEmit scales the gradient of the labels' log-probabilities,
    but not the loss, by ``1 + fastemit_lambda``.
    """
    one_of("reduction", reduction, REDUCTIONS)
    check_floating(input)
    if input.ndim != 4 or label.ndim != 2 or len(label) != len(input) or 0 in input.shape[1:]:
        shapes = f"{input.shape} and {label.shape}"
        raise ValueError(f"expected shapes [N, T, L + 1, C] and [N, L], got {shapes}")
    batch, steps, width, classes = input.shape
    room = min(width - 1, label.shape[1])
    times = _lengths("input_lengths", input_lengths, input, batch, range(1, steps + 1))
    counts = _lengths("label_lengths", label_lengths, input, batch, range(room + 1))
    labels = _padded_labels(label, counts, width, blank, classes)

    # A point of the lattice depends only on the diagonal before its own.
    diagonals, written = positions(times, (steps + width - 1, 1, 1)), positions(times, (width,))
    samples, time = positions(times, (batch, 1)), diagonals - written
    inside = (time >= 0) & (time < times)

    def along_diagonals(tokens: Tensor | int, allowed: Tensor) -> Tensor:
        logs: Tensor = input[samples, time.clip(0, steps - 1), written, tokens]
        logs = logs.astype(dtypes.computed_in(input.dtype))
        return _unless_outside(inside & allowed, logs)

    waits, emits = (
        along_diagonals(blank, written <= counts),
        along_diagonals(labels, written < counts),
    )
    emits = _scale_gradient(1 + as_real("fastemit_lambda", fastemit_lambda), emits)
    emits = surrounded(emits, ((0, 0), (0, 0), (1, -1)), NEVER)
    live, chances = diagonals < times + counts, _start(waits, (batch, width))
    for at, (wait, emit) in enumerate(zip(each_step(waits), each_step(emits), strict=True)):
        shifted = surrounded(chances, ((0, 0), (1, -1)), NEVER)
        chances = _advance_transducer(live[at], chances, wait, shifted, emit)
    losses = -take_along_axis(chances, counts, 1).squeeze(1)
    return reduce_samples(losses, reduction).astype(input.dtype)
