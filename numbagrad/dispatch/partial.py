"""Gradients that are zero outside a region, such as that of a slice.

Written out, each would cost as much as the whole tensor, so a loop over its rows would be
quadratic. The engine adds them where they belong instead. None leaves a backward pass.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from numbagrad.backend.layout import Layout
from numbagrad.core.maps import copy_of
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import run


class Region(Protocol):
    """Some elements of a contiguous tensor, whatever its dtype."""

    def spread(self, value: Tensor, layout: Layout) -> Tensor:
        """Zeros, with ``value`` here."""

    def add_into(self, total: Tensor, value: Tensor) -> None:
        """In place, and outside the graph."""

    def taken_from(self, whole: Tensor) -> Tensor:
        """The elements that lie here."""


class PartialGrad:
    """The sum of ``start``, if there is one, and of each value in its region.

    An op gives one value and no start. Only a pass that is recorded collects more.
    """

    __slots__ = ("_layout", "pieces", "start")
    _storage = None  # the engine asks a gradient for it, to see who shares memory

    def __init__(
        self, layout: Layout, pieces: list[tuple[Region, Tensor]], start: Tensor | None = None
    ) -> None:
        self._layout, self.pieces, self.start = layout, pieces, start

    def dense(self) -> Tensor:
        """A new tensor."""
        start, pieces = self.start, self.pieces
        if start is None:
            region, value = pieces[0]
            start, pieces = region.spread(value, self._layout), pieces[1:]
            if pieces and not is_recording():
                for region, value in pieces:
                    region.add_into(start, value)
                return start
        if not pieces:
            return start
        regions, values = zip(*pieces, strict=True)
        result: Tensor = run(_AddInRegions(regions), (start, *values))
        return result


class _AddInRegions(Op):
    """Of a tensor, and a value for each region."""

    name = "add"
    shares_grads = True

    def __init__(self, regions: Sequence[Region]) -> None:
        self.regions = regions

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        total = copy_of(inputs[0])
        for region, value in zip(self.regions, inputs[1:], strict=True):
            region.add_into(total, value)
        return total

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        whole, pairs = grad.contiguous(), zip(self.regions, wanted[1:], strict=True)
        return [whole, *(region.taken_from(whole) if needed else None for region, needed in pairs)]
