"""Keeping nothing for backward, which calls a function again for the tensors that it needs.

The graph is that of the first call, so the gradients are right if the second saves the same values.
A journal puts back what it knows to have changed, and fingerprints show whether that was all.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from numbagrad.autograd.journal import Journal, current_journal, journalling
from numbagrad.backend.layout import Layout
from numbagrad.core.exposure import is_exposed, safe_to_save
from numbagrad.core.fingerprint import fingerprint
from numbagrad.core.maps import copy_of
from numbagrad.core.random_state import Draws, default_generator
from numbagrad.core.tensor import Tensor, base_of
from numbagrad.dispatch.grad_mode import GradMode, is_recording
from numbagrad.dispatch.interceptors import Rewriter, intercepting, rewriters
from numbagrad.dispatch.nodes import Saver, laid_out, saving_with
from numbagrad.dispatch.primitive import Op

R = TypeVar("R")
Restore = Callable[[], Tensor]

_LARGEST_ARRAY = 1 << 20  # bytes of an argument that is worth a copy; others are only checked


def _as_it_is_now(given: Any, journal: Journal) -> Callable[[], Any]:
    """The function that gives an argument back, whatever happens to it in the meantime."""
    if type(given) in (list, tuple):
        kind, items = type(given), [_as_it_is_now(item, journal) for item in given]
        return lambda: kind([item() for item in items])
    if type(given) is dict:
        entries = {key: _as_it_is_now(item, journal) for key, item in given.items()}
        return lambda: {key: item() for key, item in entries.items()}
    if type(given) is np.ndarray and given.flags.writeable and given.nbytes <= _LARGEST_ARRAY:
        return functools.partial(np.copy, np.copy(given))
    if isinstance(given, Tensor) and not given.persistable and is_exposed(given._storage):
        kept, layout, is_tracked = safe_to_save(given), given._layout, not given.stop_gradient
        return lambda: laid_out(copy_of(kept), layout).requires_grad_(is_tracked)
    journal.before_draws(given)
    return lambda: given


class _Saved(NamedTuple):
    """What is known of a tensor that an op saved."""

    op: str
    layout: Layout
    fingerprint: Tensor | None  # None for a parameter, which is kept as usual


class _SecondJournal(Journal):
    def __init__(self, first: Journal) -> None:
        super().__init__()
        self.first = first

    def before_write(self, target: Tensor) -> None:
        key = id(target._storage)
        is_old = key in self.first.overwritten or self.first.rejoined.get(key) is not None
        if is_old and is_recording() and base_of(target)._edge is not None:
            raise RuntimeError(
                "recompute: the function writes in place to a tensor from outside it that gets "
                "gradients, which cannot be done twice; write to a clone"
            )
        super().before_write(target)


class _Collector(Saver):
    """Keeps what a second call saves, in order."""

    def __init__(self, expected: list[_Saved], journal: Journal) -> None:
        self.expected, self.journal = expected, journal
        self.trace: list[_Saved] = []
        self.found: dict[int, Restore] = {}

    def save(self, op: Op, x: Tensor) -> Restore:
        position = len(self.trace)
        if position >= len(self.expected) or self.expected[position].fingerprint is None:
            self.trace.append(_Saved(op.name, x._layout, None))
            return super().save(op, x)
        self.trace.append(_Saved(op.name, x._layout, fingerprint(x, is_exposed(x._storage))))
        will_be_rewound = id(x._storage) in self.journal.overwritten
        self.found[position] = super().save(op, copy_of(x) if will_be_rewound else x)
        return self.found[position]

    def difference(self, in_values: bool) -> str | None:
        """How this call differed from the first."""
        if [each[:2] for each in self.trace] != [each[:2] for each in self.expected]:
            return "its function ran other ops"
        for (op, layout, first), (_, _, second) in zip(self.expected, self.trace, strict=True):
            if in_values and first is not None and first.item() != second.item():  # type: ignore[union-attr]
                return (
                    f"the {layout.dtype.name} {list(layout.shape)} that {op} needs had other values"
                )
        return None


class _Checkpoint(Saver):
    """Keeps nothing. When backward asks for one saved tensor, a second call refills them all."""

    def __init__(self, function: Callable[..., Any], keeps_draws: bool) -> None:
        self.function, self.keeps_draws = function, keeps_draws
        self.journal, self.draws = Journal(current_journal()), Draws()
        self.rewriters = rewriters(Rewriter)
        self.trace: list[_Saved] = []
        self.refilled: dict[int, Restore] = {}
        self.draws_afresh = False

    def first_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        journal = self.journal
        self.arguments = _as_it_is_now((args, kwargs), journal)
        journal.before_global_draws()
        with default_generator._noting(self.draws), journalling(journal), saving_with(self):
            result = self.function(*args, **kwargs)
        journal.close()
        if not self.keeps_draws:
            self.draws_afresh, journal.sources = bool(self.draws.made or journal.sources), {}
        return result

    def save(self, op: Op, x: Tensor) -> Restore:
        if base_of(x).persistable:
            self.trace.append(_Saved(op.name, x._layout, None))
            return super().save(op, x)
        position = len(self.trace)
        self.trace.append(_Saved(op.name, x._layout, fingerprint(x, is_exposed(x._storage))))
        return functools.partial(self._restore, position)

    def _restore(self, position: int) -> Tensor:
        restore = self.refilled.pop(position, None)
        if restore is None:
            found = self._refill()
            restore, self.refilled = found.pop(position), found
        return restore()

    def _refill(self) -> dict[int, Restore]:
        # A write that only a first call makes, as to fill a cache, must not be taken back.
        for rewinds_tensors in (True, False) if self.journal.overwritten else (True,):
            collector = self._second_call(rewinds_tensors)
            difference = collector.difference(in_values=not self.draws_afresh)
            if difference is None:
                return collector.found
        raise RuntimeError(
            f"backward: recompute saved nothing, and on the second call {difference}; something "
            "that it reads has changed, such as a tensor, a variable or a generator's state"
        )

    def _second_call(self, rewinds_tensors: bool) -> _Collector:
        journal = _SecondJournal(self.journal)
        collector = _Collector(self.trace, journal)
        try:
            self.journal.rewind(journal, rewinds_tensors)
            args, kwargs = self.arguments()
            with (
                default_generator._repeating(self.draws if self.keeps_draws else None),
                GradMode(True),
                intercepting(*self.rewriters, without=Rewriter),
                journalling(journal),
                saving_with(collector),
            ):
                self.function(*args, **kwargs)
        finally:
            journal.rewind()
        return collector


def recompute(
    function: Callable[..., R],
    *args: Any,
    preserve_rng_state: bool = True,
    use_reentrant: bool = True,
    **kwargs: Any,
) -> R:
    """``function(*args, **kwargs)``, keeping no activations: backward calls it again for them.

    The gradients have the same bits as without it, or backward raises RuntimeError. Buffers are
    updated once. The second call sees the same random numbers, NumPy's and Python's too, unless
    ``preserve_rng_state`` is false. ``use_reentrant`` is a hint that changes no result.
    """
    if not is_recording():
        return function(*args, **kwargs)
    result: R = _Checkpoint(function, preserve_rng_state).first_call(args, kwargs)
    return result
