"""The path of an op: find or make its plan, run it, and record it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from numbagrad.backend.memo import keep as keep
from numbagrad.core.place import Place
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.interceptors import in_use, intercept
from numbagrad.dispatch.nodes import record
from numbagrad.dispatch.primitive import Op, Scalars, Tensors


def run(op: Op, inputs: Tensors, scalars: Scalars = ()) -> Any:
    """Every op passes here, except the gradients that the engine launches by ``Op.shortcuts``."""
    if in_use:
        return intercept("run", _proceed, op, inputs, scalars)
    result = op.forward(inputs, scalars)
    for x in inputs:
        if x._edge is not None:
            if is_recording():
                record(op, inputs, scalars, result)
            break
    return result


def _proceed(op: Op, inputs: Tensors, scalars: Scalars) -> Any:
    """The rest of ``run``, which spells it out to save a call."""
    result = op.forward(inputs, scalars)
    if is_recording() and any(x._edge is not None for x in inputs):
        record(op, inputs, scalars, result)
    return result


Plans = dict[Any, Op]  # by the layouts and settings that they were planned for

_plans: Plans = {}


def dispatch(
    plan: Callable[..., Op], inputs: Tensors, *settings: Hashable, scalars: Scalars = ()
) -> Any:
    """Run the op ``plan(*settings, *layouts of the inputs)``, which is made only once."""
    key: tuple[Any, ...]
    if len(inputs) == 1:
        key = plan, settings, inputs[0]._layout
    elif len(inputs) == 2:
        key = plan, settings, inputs[0]._layout, inputs[1]._layout
    else:
        key = plan, settings, *[x._layout for x in inputs]
    op = _plans.get(key)
    if op is None:
        placed = on_one_place(inputs)
        if placed is not inputs:
            return dispatch(plan, placed, *settings, scalars=scalars)
        op = keep(_plans, key, plan(*settings, *key[2:]))
    return run(op, inputs, scalars)


def different_places(first: Place, second: Place) -> ValueError:
    return ValueError(
        f"the operands are on different places, {first} and {second}; move one with .to(place)"
    )


def goes_anywhere(x: Tensor) -> bool:
    """A 0-d CPU tensor may be an operand on any place."""
    return not x.ndim and x.place.is_cpu_place()


def on_one_place(inputs: Tensors) -> Tensors:
    """``inputs`` itself if all are on one place; a 0-d CPU tensor follows the others."""
    if len(inputs) < 2 or len({x._layout.device for x in inputs}) < 2:
        return inputs
    anchors: list[Tensor] = [x for x in inputs if not goes_anywhere(x)]
    for x in anchors:
        if x.place != anchors[0].place:
            raise different_places(anchors[0].place, x.place)
    return [x.to(anchors[0].place) for x in inputs]
