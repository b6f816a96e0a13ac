"""Tensors that are made from numbers alone."""

from __future__ import annotations

from collections.abc import Callable

from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.core.maps import check_fill, filling, plan_map
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.running import dispatch


class _Generate(Op):
    """A primitive, though it has no gradient, so that the ops which use it can be replayed."""

    name, moves = "generate", True

    def __init__(self, formula: Formula, output: Layout) -> None:
        self.launches(plan_map(formula, [output], []), [output], 0, len(formula.scalars))


def generated(formula: Formula, layout: Layout, *scalars: complex) -> Tensor:
    """A contiguous tensor, from a formula of scalars and of the position."""
    result: Tensor = dispatch(_Generate, (), formula, layout, scalars=scalars)
    return result


def constant(layout: Layout, value: complex) -> Tensor:
    """A contiguous tensor with one value throughout."""
    check_fill(value, layout.dtype)
    return generated(filling(layout.dtype, type(value)), layout, value)


@memoised
def fill_launcher(layout: Layout) -> Callable[..., Tensor]:
    """``launch((), (n,))`` is ``constant`` of a small integer, in less time and as no primitive."""
    return launcher(plan_map(filling(layout.dtype, int), [layout], []), [layout], 0, 1)
