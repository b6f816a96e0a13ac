"""Generating sequences from a cell, step by step."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from numbagrad.backend import dtypes
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int
from numbagrad.nn import functional as F
from numbagrad.nn.layer.rnn import choose_rows
from numbagrad.ops.create.creation import full, zeros_like
from numbagrad.ops.reduce.sorting import topk
from numbagrad.ops.shape.joining import stack
from numbagrad.primitives.counting import positions
from numbagrad.primitives.rows import take_rows
from numbagrad.primitives.views import broadcast_view, reshaped
from numbagrad.utils.nests import flatten, map_structure

_IMPOSSIBLE = -1e9  # finite, so that impossible beams can still be ranked


def _with_beams(x: Tensor, beam_size: int) -> Tensor:
    return broadcast_view(x.unsqueeze(1), (len(x), beam_size, *x.shape[1:])).clone()


def _merged(x: Tensor) -> Tensor:
    return x.flatten(0, 1)


class BeamSearchDecoder:
    """For ``dynamic_decode``: keeps the ``beam_size`` likeliest sequences of each sample.

    ``embedding_fn`` turns tokens into the cell's inputs, and ``output_fn`` its outputs into logits.
    The cell sees batches of ``batch * beam_size``.
    """

    tracks_own_finished = True  # because beams change places

    class OutputWrapper(NamedTuple):
        """What one step chose, each ``[batch, beam_size]``."""

        scores: Tensor
        predicted_ids: Tensor
        parent_ids: Tensor

    class StateWrapper(NamedTuple):
        """The beams between steps."""

        cell_states: Any
        log_probs: Tensor
        finished: Tensor
        lengths: Tensor

    def __init__(
        self,
        cell: Callable[..., Any],
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Callable[..., Any] | None = None,
        output_fn: Callable[..., Any] | None = None,
    ) -> None:
        if as_int("BeamSearchDecoder: beam_size", beam_size) < 1:
            raise ValueError(f"BeamSearchDecoder: beam_size must be positive, got {beam_size}")
        self.cell, self.embedding_fn, self.output_fn = cell, embedding_fn, output_fn
        self.start_token, self.end_token, self.beam_size = start_token, end_token, beam_size

    @staticmethod
    def tile_beam_merge_with_batch(x: Tensor, beam_size: int) -> Tensor:
        """Each sample repeated for each beam, as other tensors that the cell reads must be."""
        return _merged(_with_beams(x, beam_size))

    def _embedded(self, tokens: Tensor) -> Any:
        return tokens if self.embedding_fn is None else self.embedding_fn(tokens)

    def initialize(self, initial_cell_states: Any) -> tuple[Any, StateWrapper, Tensor]:
        """The first inputs, states and finished flags. Only one beam is alive, as all are alike."""
        states = map_structure(lambda x: _with_beams(x, self.beam_size), initial_cell_states)
        like = flatten(states)[0]
        tokens = full(like.shape[:2], self.start_token, "int64").to(like.place)
        log_probs = zeros_like(tokens, dtypes.promote(like.dtype, dtypes.float32))
        log_probs[:, 1:] = _IMPOSSIBLE
        beams = self.StateWrapper(states, log_probs, zeros_like(tokens, "bool"), zeros_like(tokens))
        return self._embedded(tokens), beams, beams.finished

    def step(
        self, time: Tensor, inputs: Any, states: StateWrapper, **kwargs: Any
    ) -> tuple[OutputWrapper, StateWrapper, Any, Tensor]:
        """The step's choices, and the next states, inputs and finished flags."""
        batch, beams = states.finished.shape
        merged = map_structure(_merged, (inputs, states.cell_states))
        outputs, cell_states = self.cell(*merged, **kwargs)
        outputs = map_structure(lambda x: reshaped(x, (batch, beams, *x.shape[1:])), outputs)
        logits = outputs if self.output_fn is None else self.output_fn(outputs)
        words = logits.shape[-1]
        if not 0 <= self.end_token < words:
            raise ValueError(f"BeamSearchDecoder: end_token {self.end_token} is not below {words}")

        # A finished beam can only repeat the end token, at no cost.
        ending = (positions(logits, (words,)) != self.end_token) * _IMPOSSIBLE
        gains = F.log_softmax(logits, dtype=states.log_probs.dtype)
        totals = choose_rows(states.finished, ending.astype(gains.dtype).expand_as(gains), gains)
        scores, best = topk((totals + states.log_probs.unsqueeze(2)).flatten(1), beams)
        parents, tokens = best // words, best % words
        rows = parents + beams * positions(parents, (batch, 1))
        ended, lengths = (take_rows(_merged(x), rows) for x in (states.finished, states.lengths))
        finished = ended | (tokens == self.end_token)
        cell_states = map_structure(lambda x: take_rows(x, rows), cell_states)
        following = self.StateWrapper(cell_states, scores, finished, lengths + ~ended)
        choices = self.OutputWrapper(scores, tokens, parents)
        return choices, following, self._embedded(tokens), finished

    def finalize(
        self, outputs: OutputWrapper, final_states: StateWrapper, sequence_lengths: Tensor
    ) -> tuple[Tensor, StateWrapper]:
        """The tokens of the final beams, ``[steps, batch, beam_size]``, and their states."""
        return F.gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states


def dynamic_decode(
    decoder: Any,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Step ``decoder`` until all its sequences have finished, or ``max_step_num + 1`` times.

    It gives the stacked outputs and the final states, and with ``return_length`` the lengths.
    ``decoder`` has the methods of ``BeamSearchDecoder``, of which ``finalize`` is optional. Unless
    it ``tracks_own_finished``, a sequence stays finished, its length leaves out the step that ended
    it, and with ``impute_finished`` so do its states. ``is_test`` is a hint that changes nothing.
    """
    inputs, states, finished = decoder.initialize(inits)
    lengths, outputs = zeros_like(finished, "int64"), list[Any]()
    for count in itertools.count():
        if finished.all() or (outputs and max_step_num is not None and count > max_step_num):
            break
        time = full([1], count, "int64").to(finished.place)
        output, following, inputs, ended = decoder.step(time, inputs, states, **kwargs)
        outputs.append(output)
        if getattr(decoder, "tracks_own_finished", False):
            finished, lengths = ended, getattr(following, "lengths", lengths)
        else:
            finished = finished | ended
            lengths = lengths + ~finished
            if impute_finished:
                keep = functools.partial(choose_rows, finished)
                following = map_structure(keep, states, following)
        states = following
    if not outputs:
        raise ValueError("dynamic_decode: every sequence was finished before the first step")

    result = map_structure(lambda *steps: stack(steps), *outputs)
    if hasattr(decoder, "finalize"):
        result, states = decoder.finalize(result, states, lengths)
    if not output_time_major:
        result = map_structure(lambda x: x.moveaxis(0, 1), result)
    return (result, states, lengths) if return_length else (result, states)
